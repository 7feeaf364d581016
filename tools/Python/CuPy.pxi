# Launches from the arguments that CuPy's Function takes
#
# SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

class TooFewArgumentsError(TypeError):
    """CuPy's own launcher would crash."""


cdef class CuPyCall:
    """Packs the common kinds of argument as CuPy does, and asks `read_other` for the rest."""

    cdef Kernel kernel
    cdef vector[size_t] sizes  # Of the parameters.
    cdef object ndarray, indexer, c_pointer, numpy_number, read_other

    def __init__(self, Kernel kernel not None, sizes, kinds, read_other):
        self.kernel, self.sizes, self.read_other = kernel, sizes, read_other
        self.ndarray, self.indexer, self.c_pointer, self.numpy_number = kinds

    cdef int check_struct(self, Arguments arguments, size_t size) except -1:
        """In a generated kernel, another size shows that CuPy has changed its layout."""
        cdef size_t packed = 8 * (arguments.words.size() - arguments.starts.back())
        if size != packed and size != sizeof(void *):
            raise ValueError(f"a parameter has {size} bytes, not {packed}")
        return 0

    cdef int add_ndarray(self, Arguments arguments, size_t at, value) except -1:
        cdef uint64_t pointer = value.data.ptr
        cdef int64_t count = 1
        cdef size_t first = arguments.numbers.size(), number
        arguments.add_word(pointer)
        # A kernel takes either a pointer, or the CArray that starts with it.
        if self.sizes[at] <= sizeof(void *) and value._c_contiguous:
            return arguments.add_contiguous(at, pointer, value.itemsize, value.shape)
        arguments.add_strided(at, pointer, value.itemsize, value.shape, value.strides)
        if self.sizes[at] > sizeof(void *):
            for number in range(first, first + arguments.arrays.back().rank):
                count *= arguments.numbers[number]
            arguments.words.push_back(count)
            for number in range(first, arguments.numbers.size()):
                arguments.words.push_back(arguments.numbers[number])
        return 0

    cdef int add_indexer(self, Arguments arguments, value) except -1:
        shape = value.shape
        arguments.add_word(value.size)
        for extent in shape:
            arguments.words.push_back(extent)
        arguments.words.resize(arguments.words.size() + len(shape))
        return 0

    cdef int add(self, Arguments arguments, size_t at, value, bint is_generated) except -1:
        cdef size_t size = self.sizes[at]
        cdef bytes packed
        if is_instance(value, self.ndarray):
            self.add_ndarray(arguments, at, value)
            if is_generated:
                self.check_struct(arguments, size)
        elif is_instance(value, self.indexer):
            self.add_indexer(arguments, value)
            if is_generated:
                self.check_struct(arguments, size)
        elif is_instance(value, self.c_pointer):
            # It has one field, which CuPy 13 does not show to Python.
            arguments.add_bytes((<void **>(<PyObject *>value + 1))[0], size)
        elif type(value) is int and -2**63 <= value < 2**63:
            arguments.add_word(PyLong_AsUnsignedLongLongMask(value))
        elif type(value) is float:
            arguments.add_word(double_bits(value))
        else:
            if is_instance(value, self.numpy_number):
                packed = PyBytes_FromObject(value)
            else:
                packed, array = self.read_other(at, value)
                arguments.add_described(array)
            arguments.add_bytes(<const char *>packed, len(packed))
        return arguments.pad_to(size)

    cpdef launch(self, grid, block, values, shared_bytes, stream, is_cooperative, is_generated):
        cdef ptxguard_launch_config config
        cdef size_t at
        if type(values) is not list and type(values) is not tuple:
            values = list(values)
        if <size_t>len(values) < self.sizes.size():
            raise TooFewArgumentsError(
                f"the kernel takes {self.sizes.size()} arguments, and got {len(values)}"
            )
        arguments = take_arguments()
        read_config(&config, grid, block, shared_bytes, stream, is_cooperative, 1)
        for at in range(self.sizes.size()):
            self.add(arguments, at, values[at], is_generated)
        self.kernel.ensure_context()
        self.kernel.submit(&config, arguments.parameters(), arguments)


cdef enum:
    MAX_BLOCKS = 0x7FFFFFFF

cdef tuple cupy_problems = (AttributeError, LaunchError, OverflowError, TypeError, ValueError)


cdef object try_cupy_launch(
    function, grid, block, values, shared_bytes, stream, is_cooperative, bint has_more, is_generated
):
    """Returns the exception that has kept the kernel from starting, if any."""
    try:
        if has_more:
            raise TypeError("it is launched with an option that ptxguard does not know")
        if is_cooperative:
            grid = function._fit_on_device(grid, block, shared_bytes)
        handle = (call(function, "_current_stream") if stream is None else stream).ptr
        (<CuPyCall?>function._call).launch(
            grid, block, values, shared_bytes, handle, is_cooperative, is_generated
        )
    except cupy_problems as problem:
        return problem


# The two methods by which CuPy starts a Function.

@cython.binding(True)
def cupy_call(
    function, grid, block, args, shared_mem=0, stream=None, enable_cooperative_groups=False,
    *more, **unknown,
):
    problem = try_cupy_launch(
        function, grid, block, args, shared_mem, stream, enable_cooperative_groups,
        more or unknown, False,
    )
    if problem is not None:
        given = (grid, block, args, shared_mem, stream, enable_cooperative_groups, *more)
        function._recover(problem, "__call__", given, unknown)


@cython.binding(True)
def cupy_linear_launch(
    function, size_t size, args, shared_mem=0, size_t block_max_size=128, stream=None,
    enable_cooperative_groups=False, *more, **unknown,
):
    cdef size_t blocks = min((size + block_max_size - 1) // block_max_size, <size_t>MAX_BLOCKS)
    problem = try_cupy_launch(
        function, (blocks,), (min(size, block_max_size),), args, shared_mem, stream,
        enable_cooperative_groups, more or unknown, True,
    )
    if problem is not None:
        given = (size, args, shared_mem, block_max_size, stream, enable_cooperative_groups, *more)
        function._recover(problem, "linear_launch", given, unknown)
