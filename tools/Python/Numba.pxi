# Launches whose parameters are packed already and describe their arrays, as Numba's do
#
# SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

cdef struct Descriptor:
    # As `_arrays.Descriptor`.
    size_t pointer, rank, shape
    Py_ssize_t offset, itemsize_at
    int64_t itemsize, unit


cdef inline int64_t word_at(void **parameters, size_t at) noexcept:
    cdef int64_t word
    memcpy(&word, parameters[at], sizeof(word))
    return word


cdef class Described:
    cdef Kernel kernel
    cdef vector[Descriptor] descriptors

    def __init__(self, Kernel kernel not None, descriptors):
        self.kernel = kernel
        self.descriptors = [each._asdict() for each in descriptors]

    cdef int submit(self, const ptxguard_launch_config *config, void **parameters) except -1:
        cdef int64_t data, itemsize
        cdef int64_t *numbers
        cdef size_t axis
        arguments = take_arguments()
        for each in self.descriptors:
            data, itemsize = word_at(parameters, each.pointer), each.itemsize
            if each.offset >= 0:
                data += each.unit * word_at(parameters, each.offset)
            if each.itemsize_at >= 0:
                itemsize = word_at(parameters, each.itemsize_at)
            numbers = arguments.add_array(each.pointer, data, itemsize, each.rank)
            for axis in range(each.rank):
                numbers[axis] = word_at(parameters, each.shape + axis)
            for axis in range(each.rank, 2 * each.rank):
                numbers[axis] = each.unit * word_at(parameters, each.shape + axis)
        return self.kernel.submit(config, parameters, arguments)

    def launch(self, grid, block, shared_bytes, stream, is_cooperative, uintptr_t parameters, /):
        cdef ptxguard_launch_config config
        read_config(&config, grid, block, shared_bytes, stream, is_cooperative)
        self.submit(&config, <void **>parameters)


# numba-cuda-mlir's launcher is native too, and is given these two in place of the driver's.

ctypedef int (*Launch)(
    void *, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, void *, void **,
    void **) noexcept nogil
ctypedef int (*LaunchEx)(const ptxguard_launch_config *, void *, void **, void **) noexcept nogil

cdef Launch stock_launch
cdef LaunchEx stock_launch_ex
cdef object find_described, code_of_problem


cdef int divert(
    const ptxguard_launch_config *config, void *function, void **parameters
) noexcept with gil:
    """A CUresult, or -1 to leave the launch to the driver."""
    cdef Described described
    try:
        described = find_described(<uintptr_t>function)
        return -1 if described is None else described.submit(config, parameters)
    except BaseException as problem:
        return code_of_problem(problem) or UNKNOWN_ERROR


cdef int diverted_launch(
    void *function, unsigned grid_x, unsigned grid_y, unsigned grid_z, unsigned x, unsigned y,
    unsigned z, unsigned shared_bytes, void *stream, void **parameters, void **extra,
) noexcept nogil:
    cdef ptxguard_launch_config config
    config.grid[0], config.grid[1], config.grid[2] = grid_x, grid_y, grid_z
    config.block[0], config.block[1], config.block[2] = x, y, z
    config.shared_bytes, config.stream = shared_bytes, stream
    config.attributes, config.attribute_count = NULL, 0
    cdef int code = divert(&config, function, parameters)
    if code >= 0:
        return code
    return stock_launch(
        function, grid_x, grid_y, grid_z, x, y, z, shared_bytes, stream, parameters, extra
    )


cdef int diverted_launch_ex(
    const ptxguard_launch_config *config, void *function, void **parameters, void **extra
) noexcept nogil:
    cdef int code = divert(config, function, parameters)
    return code if code >= 0 else stock_launch_ex(config, function, parameters, extra)


def divert_launches(uintptr_t launch, uintptr_t launch_ex, find, code_of):
    global stock_launch, stock_launch_ex, find_described, code_of_problem
    stock_launch, stock_launch_ex = <Launch>launch, <LaunchEx>launch_ex
    find_described, code_of_problem = find, code_of
    return <uintptr_t>diverted_launch, <uintptr_t>diverted_launch_ex
