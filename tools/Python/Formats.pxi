# Launches from values and their formats, as Triton and Inductor describe a kernel
#
# SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

cdef enum:
    TENSOR_MAP_BYTES = 128

cdef object pack_half = struct.Struct("e").pack


cdef uint64_t half_bits(double value) except? 0:
    try:
        packed = pack_half(value)
    except OverflowError:
        packed = pack_half(value * float("inf"))
    return (<unsigned short *>PyBytes_AsString(packed))[0]


cdef inline uint32_t float_bits(float value) noexcept:
    cdef uint32_t bits
    memcpy(&bits, &value, sizeof(bits))
    return bits


cdef inline uint64_t double_bits(double value) noexcept:
    cdef uint64_t bits
    memcpy(&bits, &value, sizeof(bits))
    return bits


cdef uint64_t address_on_device(uint64_t address, Py_ssize_t at) except? 0:
    """Host memory that is registered may have another address there."""
    cdef uint64_t reached = 0
    cdef int code = driver().get_pointer_attribute(&reached, POINTER_DEVICE_POINTER, address)
    if code == INVALID_VALUE:
        raise ValueError(f"Pointer argument (at {at}) cannot be accessed from Triton (cpu tensor?)")
    if code:
        raise _driver.error("cuPointerGetAttribute failed", code)
    return reached


cdef bint spans(Arguments arguments, uint64_t size) noexcept:
    """Whether the last array reaches exactly this far."""
    cdef size_t axis, rank = arguments.arrays.back().rank
    cdef const int64_t *shape = arguments.numbers.data() + arguments.numbers.size() - 2 * rank
    cdef uint64_t reach = arguments.arrays.back().element_size
    for axis in range(rank):
        if not shape[axis]:
            return size == 0
        reach += (shape[axis] - 1) * shape[rank + axis]
    return reach == size


cdef uint64_t data_ptr_of(value) except? 0:
    try:
        return call(value, "data_ptr")
    except AttributeError:
        raise TypeError("Pointer argument must be either uint64 or have data_ptr method") from None


cdef bint add_by_methods(Arguments arguments, size_t parameter, uint64_t data, value) except -1:
    """Returns False if the value has no layout, or a ragged one."""
    cdef uint64_t itemsize
    try:
        itemsize = call(value, "element_size")
        strides = call(value, "stride")
        arguments.add_strided(parameter, data, itemsize, value.shape, strides, itemsize)
    except (AttributeError, RuntimeError, TypeError, ValueError):
        return False
    return True


cdef int widen_to_storage(Arguments arguments, uint64_t address, value) except -1:
    """The last array is that of `value`, which the host has at `address`."""
    cdef ptxguard_array view = arguments.arrays.back()
    cdef uint64_t start, size
    try:
        storage = call(value, "untyped_storage")
        start, size = call(storage, "data_ptr"), call(storage, "nbytes")
    except (AttributeError, RuntimeError, TypeError, ValueError):
        return arguments.drop_array()
    if start != address or not spans(arguments, size):
        arguments.drop_array()
        # An empty view has no address, so nothing can be reached from it.
        size = size if address else 0
        arguments.add_array(view.parameter, start + (view.data - address), size, 0)
    return 0


cdef int add_tensor(Arguments arguments, value, Py_ssize_t at, bint is_storage) except -1:
    """One that cannot be described gets the bounds of its allocation."""
    cdef size_t parameter = arguments.starts.size()
    cdef uint64_t address = data_ptr_of(value)
    cdef uint64_t reached = address_on_device(address, at) if address else 0
    arguments.add_word(reached)
    if (
        add_exchanged(arguments, parameter, reached, value)
        or add_by_methods(arguments, parameter, reached, value)
    ) and is_storage:
        widen_to_storage(arguments, address, value)
    return 0


cdef class Bound:
    """What `_launch.Kernel.bind` returns."""

    cdef Kernel kernel
    cdef vector[char] formats
    cdef Py_ssize_t count  # Of the values.
    cdef vector[LaunchAttribute] attributes
    cdef ptxguard_launch_config config

    def __init__(
        self, Kernel kernel not None, str formats, threads, shared_bytes, bytes attributes
    ):
        if unknown := set(formats) - set("bBhHiIqQfdeE-TPS0"):
            raise ValueError(f"'{min(unknown)}' is not the format of a parameter")
        if len(attributes) % sizeof(LaunchAttribute):
            raise ValueError(f"{len(attributes)} bytes are not an array of CUlaunchAttribute")
        self.kernel, self.formats = kernel, formats.encode()
        self.count = len(formats) - formats.count("0")
        self.attributes.resize(len(attributes) // sizeof(LaunchAttribute))
        if attributes:
            memcpy(self.attributes.data(), <const char *>attributes, len(attributes))
        read_config(&self.config, (), (threads,), shared_bytes, 0, False)
        self.config.attributes = self.attributes.data()
        self.config.attribute_count = self.attributes.size()

    def __call__(self, *given):
        cdef ptxguard_launch_config config = self.config
        cdef Py_ssize_t at = 0
        cdef char code
        if len(given) != 4 + self.count:
            raise TypeError(f"the kernel takes {self.count} arguments, and got {len(given) - 4}")
        read_extents(given, config.grid, 0)
        if not (config.grid[0] and config.grid[1] and config.grid[2]):
            return
        config.stream = <void *><uintptr_t>given[3]
        self.kernel.ensure_context()

        arguments = take_arguments()
        for code in self.formats:
            if code == b"0":
                arguments.add_word(0)
                continue
            value = <object>PyTuple_GetItem(given, 4 + at)
            if code == b"P" or code == b"S":
                if value is None:
                    arguments.add_word(0)
                elif isinstance(value, int):
                    arguments.add_word(PyLong_AsUnsignedLongLongMask(value))
                else:
                    add_tensor(arguments, value, at, code == b"S")
            elif code == b"f":
                arguments.add_word(float_bits(value))
            elif code == b"d":
                arguments.add_word(double_bits(value))
            elif code == b"e":
                arguments.add_word(half_bits(value))
            elif code == b"E":
                arguments.add_word(float_bits(value) >> 16)
            elif code == b"T":
                if not value:
                    raise ValueError(f"the tensor map (at {at}) has no address")
                arguments.add_bytes(<void *><uintptr_t>value, TENSOR_MAP_BYTES)
            elif code != b"-":
                arguments.add_word(PyLong_AsUnsignedLongLongMask(value))
            at += 1
        self.kernel.submit(&config, arguments.parameters(), arguments)
