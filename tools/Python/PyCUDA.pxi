# Launches from the buffer that PyCUDA packs, and the arguments that it made it of
#
# SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

cdef object address_of(gpu_array):
    data = gpu_array.gpudata
    return 0 if data is None else int(data)


cdef class PyCUDACall:
    """Reads a GPUArray itself, and asks `read_other` for whatever else may be an array."""

    cdef Kernel kernel
    cdef vector[size_t] starts  # Of the parameters, in the buffer.
    cdef size_t needed
    cdef object gpu_array, allocation, numpy_number, numpy_address, read_other, passed

    def __init__(self, Kernel kernel not None, parameters, kinds, read_other, passed):
        self.kernel, self.read_other, self.passed = kernel, read_other, passed
        self.starts = [each.start for each in parameters]
        self.needed = parameters[-1].stop if parameters else 0
        self.gpu_array, self.allocation, self.numpy_number, self.numpy_address = kinds

    cdef inline bint is_number(self, value) noexcept:
        return isinstance(value, (int, float)) or is_instance(value, self.numpy_number)

    cdef object owner_of(self, value, passed):
        """Views that start at one address each have an object of their own for it."""
        owner = None
        for each in passed:
            if not self.is_number(each) and getattr(each, "gpudata", None) is value:
                if owner is None or getattr(each, "nbytes", 0) > getattr(owner, "nbytes", 0):
                    owner = each
        return value if owner is None else owner

    cdef int add(self, Arguments arguments, size_t at, value, bytes packed) except -1:
        cdef uint64_t pointer = 0
        cdef size_t size
        if type(value) is self.gpu_array:
            size = min(sizeof(pointer), len(packed) - self.starts[at])
            memcpy(&pointer, <char *>packed + self.starts[at], size)
            arguments.add_strided(at, pointer, value.dtype.itemsize, value.shape, value.strides)
        elif not (value is None or self.is_number(value) or type(value) is self.allocation):
            arguments.add_described(self.read_other(at, value))
        return 0

    def with_addresses(self, tuple values):
        """PyCUDA packs a number several times as fast as a GPUArray."""
        return [
            self.numpy_address(address_of(each)) if type(each) is self.gpu_array else each
            for each in values
        ]

    cpdef launch(self, grid, block, bytes packed, shared_bytes, stream, tuple values):
        cdef ptxguard_launch_config config
        cdef size_t at
        read_config(&config, grid, block, shared_bytes, stream.handle if stream else 0, False)
        if <size_t>len(packed) < self.needed:
            message = f"the kernel takes {self.needed} bytes of arguments, and got {len(packed)}"
            raise _driver.error(message, INVALID_VALUE)
        arguments = take_arguments()
        # A struct may be given field by field, and then arguments and parameters do not pair up.
        if <size_t>len(values) == self.starts.size():
            passed = self.passed.values
            for at in range(self.starts.size()):
                value = values[at]
                if passed and value is not None:
                    value = self.owner_of(value, passed)
                self.add(arguments, at, value, packed)
        for at in self.starts:
            arguments.pointers.push_back(<char *>packed + at)
        self.kernel.submit(&config, arguments.pointers.data(), arguments)


cdef class PyCUDAStandIn:
    """What PyCUDA's own methods take for a function. It knows the arguments that they pack."""

    cdef object function
    cdef PyCUDACall call
    cdef tuple values

    def __cinit__(self, function, PyCUDACall call not None, tuple values not None):
        self.function, self.call, self.values = function, call, values

    def __getattr__(self, name):
        return getattr(self.function, name)

    def _set_block_shape(self, *extents):
        """The launch gives it again."""

    def _launch_kernel(self, grid, block, packed, shared_bytes, stream, /):
        self.call.launch(grid, block, packed, shared_bytes, stream, self.values)
