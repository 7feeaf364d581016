# Device code that stands in for Julia's indexing in a guarded kernel. It marks each index with its
# extent, and tells ptxguard of an access that one of Julia's own checks is about to refuse.
# docs/front-ends.md describes the two marks.

using Base: @propagate_inbounds
using Base.Experimental: @MethodTable, @consistent_overlay, @overlay
using CUDACore: AS, Const, CuDeviceArray
using Core: LLVMPtr
using StaticArrays: MArray

@MethodTable(OVERLAY)

const Address = LLVMPtr{UInt8,AS.Generic}

const INDEX_MARK = "__ptxguard_index"
const REFUSAL_MARK = "__ptxguard_refused"
const ARRAY_MARK = "__ptxguard_julia_array"

# The flags of an index, and the kinds of a refused access.
const OF_ARRAY, OF_VIEW = Int32.((0, 2))
const READ, WRITE, USE = Int32.((0, 1, 3))

## The marks

"Counts from 0."
@inline mark_index(index::Int, extent::Int, axis::Int, start::Address, flags::Int32)::Int =
    ccall("extern __ptxguard_index", llvmcall, Int, (Int, Int, Int32, Address, Int32),
          index, extent, axis % Int32, start, flags)

@inline mark_refusal(address::Address, bytes::Int, kind::Int32)::Nothing =
    ccall("extern __ptxguard_refused", llvmcall, Cvoid, (Address, Int, Int32), address, bytes, kind)

"Records the size of a shared or local array for reports. `name_objects!` takes it out again."
@inline function mark_array(start::Address, bytes::Int, dims::Dims{N})::Nothing where {N}
    N <= 4 || return
    a, b, c, d = ntuple(axis -> axis <= N ? dims[axis] : 1, Val(4))
    ccall("extern __ptxguard_julia_array", llvmcall, Cvoid, (Address, Int, Int, Int, Int, Int, Int),
          start, bytes, N, a, b, c, d)
    return
end

## The memory behind an array

const DeviceArray = Union{CuDeviceArray,Const}
const Indexed = Union{DeviceArray,MArray}
const View{T,N} = SubArray{T,N,<:Indexed}

@inline address(pointer::LLVMPtr)::Address = LLVM.Interop.addrspacecast(Address, pointer)
@inline address(pointer::Address)::Address = pointer

"Where the memory of an array starts, by which ptxguard names it. Null if it has none."
@inline start_of(array::CuDeviceArray)::Address = address(pointer(array))
@inline start_of(array::Const)::Address = start_of(array.a)
@inline start_of(array::MArray)::Address = reinterpret(Address, pointer_from_objref(array))
@inline function start_of(array::AbstractArray)::Address
    inner = parent(array)
    return inner isa typeof(array) ? reinterpret(Address, C_NULL) : start_of(inner)
end
@inline start_of(::Any)::Address = reinterpret(Address, C_NULL)

@inline element_bytes(array::AbstractArray)::Int = max(CUDACore.aligned_sizeof(eltype(array)), 1)

## Subscripts

"The extents that `count` indices run over. A single index runs over all elements."
@inline extents(array::AbstractArray, ::Val{1})::Dims{1} = (length(array) % Int,)
@inline extents(array::AbstractArray, count::Val)::Dims =
    ntuple(axis -> size(array, axis) % Int, count)

@inline from_zero(indices::Tuple)::Dims = map(index -> index % Int - 1, indices)

"The `indices` of `array` from 0, each of them marked."
@inline function marked(array::AbstractArray, indices::NTuple{N,Integer})::Dims{N} where {N}
    start, limits, offsets = start_of(array), extents(array, Val(N)), from_zero(indices)
    flags, is_linear = array isa Indexed ? OF_ARRAY : OF_VIEW, N == 1 && ndims(array) != 1
    array isa MArray && mark_array(start, element_bytes(array), size(array))
    return ntuple(Val(N)) do axis
        @inline
        mark_index(offsets[axis], limits[axis], is_linear ? -1 : axis - 1, start, flags)
    end
end

@inline flatten(::Tuple{}, ::Tuple{})::Int = 0
@inline flatten(offsets::Dims, limits::Dims)::Int =
    offsets[1] + limits[1] * flatten(Base.tail(offsets), Base.tail(limits))
@inline flatten(array::AbstractArray, offsets::Dims{N}) where {N} =
    flatten(offsets, extents(array, Val(N)))

## Julia's own checks

@inline function mark_refusal(array::AbstractArray, indices::Tuple{Vararg{Integer}},
                              kind::Int32)::Nothing
    bytes = element_bytes(array)
    mark_refusal(start_of(array) + bytes * flatten(array, marked(array, indices)), bytes, kind)
end

"ptxguard stops the thread at the mark. Where it has no check, CUDA.jl's exception follows."
@inline function refuse(array::AbstractArray, indices::Tuple, kind::Int32)
    mark_refusal(array, indices, kind)
    CUDACore.throw_boundserror()
end

# A range of indices leaves its axis with one of its ends, unless it is empty.
const Subscript = Union{Integer,CartesianIndex,AbstractRange{<:Integer},Colon}
@inline ends(pick::Function, index::Integer)::Tuple = (index,)
@inline ends(pick::Function, index::CartesianIndex)::Tuple = Tuple(index)
@inline ends(pick::Function, index::AbstractRange)::Tuple = (isempty(index) ? 1 : pick(index) % Int,)
@inline ends(pick::Function, ::Colon)::Tuple = (1,)
@inline all_ends(pick::Function)::Tuple = ()
@inline all_ends(pick::Function, index, rest...)::Tuple =
    (ends(pick, index)..., all_ends(pick, rest...)...)

@consistent_overlay OVERLAY @inline function Base.throw_boundserror(
        array::AbstractArray, given::Union{Subscript,Tuple{Vararg{Subscript}}})
    indices = given isa Tuple ? given : (given,)
    # A report counts from 1.
    if !Base.has_offset_axes(array)
        mark_refusal(array, all_ends(first, indices...), USE)
        indices isa Tuple{Vararg{Integer}} || mark_refusal(array, all_ends(last, indices...), USE)
    end
    CUDACore.throw_boundserror()
end

@overlay OVERLAY @inline function CUDACore.CuDynamicSharedArray(
        ::Type{T}, dims::Tuple, offset) where {T}
    start = CUDACore.emit_shmem(T) + offset
    array = CuDeviceArray{T,length(dims),AS.Shared}(start, dims)
    @boundscheck begin
        # A union has a byte for the type of each element.
        bytes = length(array) * (sizeof(T) + !isbitstype(T))
        if offset + bytes > CUDACore.dynamic_smem_size()
            mark_refusal(address(start), bytes, USE)
            CUDACore.throw_boundserror()
        end
    end
    return array
end

@overlay OVERLAY @inline function CuDeviceArray{T,N,AS.Shared}(
        start::LLVMPtr{T,AS.Shared}, dims::Tuple) where {T,N}
    bytes = CUDACore.aligned_sizeof(T)
    mark_array(address(start), bytes, map(Int, dims))
    return CuDeviceArray{T,N,AS.Shared}(start, dims, prod(dims) * bytes)
end

## Reading and writing

"The linear index, from 1. Julia's check is of that alone, as it is in CUDA.jl."
@inline function checked_index(array::DeviceArray, indices::Tuple, kind::Int32)::Int
    @boundscheck flatten(array, from_zero(indices)) % UInt < length(array) % UInt ||
        refuse(array, indices, kind)
    return flatten(array, marked(array, indices)) + 1
end

const Scalar = Union{Integer,CartesianIndex}

@overlay OVERLAY @propagate_inbounds function Base.getindex(array::CuDeviceArray, indices::Scalar...)
    index = checked_index(array, to_indices(array, indices), READ)
    return @inbounds CUDACore.arrayref(array, index)
end

@overlay OVERLAY @propagate_inbounds function Base.getindex(array::Const, indices::Scalar...)
    index = checked_index(array, to_indices(array.a, indices), READ)
    return @inbounds CUDACore.const_arrayref(array.a, index)
end

@overlay OVERLAY @propagate_inbounds function Base.setindex!(
        array::CuDeviceArray{T}, value, indices::Scalar...) where {T}
    converted = convert(T, value)::T
    index = checked_index(array, to_indices(array, indices), WRITE)
    return @inbounds CUDACore.arrayset(array, converted, index)
end

# Atomic operations find their element by this. So does `pointer(array, i)`, which may lie outside.
@overlay OVERLAY @inline Base._to_linear_index(array::CuDeviceArray, i::Integer, j::Integer,
                                               rest::Integer...) =
    flatten(array, marked(array, (i, j, rest...))) + 1

@inline function checked_indices(array::AbstractArray, indices::Dims{N}, kind::Int32) where {N}
    # A report counts from 1. The parent's own axes are still checked.
    if Base.has_offset_axes(array)
        @boundscheck checkbounds(array, indices...)
        return indices
    end
    @boundscheck checkbounds(Bool, array, indices...) || refuse(array, indices, kind)
    return map(offset -> offset + 1, marked(array, indices))
end

"An index for each axis of the parent, where that takes no division."
@inline in_parent(view::View, indices::Dims{N}) where {N} =
    N == ndims(view) ? (@inbounds Base.reindex(view.indices, indices)) :
                       (Base._reindexlinear(view, indices[1]),)

for signature in (:((view::View{T,N}, indices::Vararg{Int,N}) where {T,N}),
                  :((view::SubArray{T,N,<:Indexed,<:Any,true}, indices::Vararg{Int,1}) where {T,N}),
                  :((view::SubArray{T,1,<:Indexed,<:Any,true}, indices::Vararg{Int,1}) where {T}))
    (view, indices), variables = signature.args[1].args, signature.args[2:end]
    @eval @overlay OVERLAY @propagate_inbounds function Base.getindex(
            $view, $indices) where {$(variables...)}
        inner = in_parent(view, checked_indices(view, indices, READ))
        return @inbounds parent(view)[inner...]
    end
    @eval @overlay OVERLAY @propagate_inbounds function Base.setindex!(
            $view, value, $indices) where {$(variables...)}
        inner = in_parent(view, checked_indices(view, indices, WRITE))
        @inbounds parent(view)[inner...] = value
        return view
    end
end

@inline linear(array::MArray, indices::Dims)::Int =
    flatten(array, map(index -> index - 1, indices)) + 1
@inline elements(array::MArray{S,T}) where {S,T} = Ptr{T}(pointer_from_objref(array))

@overlay OVERLAY @propagate_inbounds function Base.getindex(array::MArray, indices::Int...)
    GC.@preserve array begin
        index = linear(array, checked_indices(array, indices, READ))
        isbitstype(eltype(array)) ? unsafe_load(elements(array), index) : Tuple(array)[index]
    end
end

@overlay OVERLAY @propagate_inbounds function Base.setindex!(
        array::MArray{S,T}, value, indices::Int...) where {S,T}
    isbitstype(T) || error("an MArray whose elements are not bits cannot be changed")
    GC.@preserve array begin
        index = linear(array, checked_indices(array, indices, WRITE))
        unsafe_store!(elements(array), convert(T, value), index)
    end
    return array
end
