# The layout of a tensor, through DLPack's C exchange API
#
# SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
#
# One call gives what would take three attributes and two tuples. PyTorch has it from 2.10 on.

cdef enum:
    DLPACK_MAJOR = 1


cdef struct DLTensor:
    void *data
    int device_type, device_id, ndim
    unsigned char code, bits
    unsigned short lanes
    int64_t *shape
    int64_t *strides  # In elements.
    uint64_t byte_offset


cdef struct DLPackExchangeAPI:
    uint32_t major, minor
    void *previous
    void *for_managed_tensors[3]
    int (*view_of)(PyObject *, DLTensor *) noexcept


# The type of the last tensor, and its table if it has one that serves.
cdef object exchanging_type
cdef const DLPackExchangeAPI *exchange


cdef int find_exchange(kind) except -1:
    global exchanging_type, exchange
    cdef const char *name = "dlpack_exchange_api"
    cdef const DLPackExchangeAPI *found = NULL
    capsule = getattr(kind, "__dlpack_c_exchange_api__", None)
    if PyCapsule_IsValid(capsule, name):
        found = <DLPackExchangeAPI *>PyCapsule_GetPointer(capsule, name)
    exchange = found if found and found.major == DLPACK_MAJOR and found.view_of else NULL
    exchanging_type = kind
    return 0


cdef bint add_exchanged(Arguments arguments, size_t parameter, uint64_t data, value) except -1:
    """Returns False if DLPack does not describe the value."""
    cdef DLTensor tensor
    cdef int axis
    if type(value) is not exchanging_type:
        find_exchange(type(value))
    if not exchange:
        return False
    if exchange.view_of(<PyObject *>value, &tensor):
        PyErr_Clear()
        return False
    if tensor.ndim and not tensor.strides:
        return False
    cdef int64_t itemsize = (tensor.bits * tensor.lanes + 7) // 8
    cdef int64_t *numbers = arguments.add_array(parameter, data, itemsize, tensor.ndim)
    for axis in range(tensor.ndim):
        numbers[axis] = tensor.shape[axis]
        numbers[tensor.ndim + axis] = itemsize * tensor.strides[axis]
    return True
