# A label is past the last row. Its address still lies in the table, in the next column.

using CUDACore
using PTXGuard

PTXGuard.enable()

function first_column(out, table, labels)
    i = threadIdx().x
    @inbounds out[i] = table[labels[i], 1]  # FAULT
    return
end

out, table = CuArray(zeros(4)), CuArray(rand(10, 3))
@cuda threads=4 first_column(out, table, CuArray([1, 5, 10, 12]))
println(Array(out))
