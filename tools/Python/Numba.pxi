# Launches whose parameters describe their arrays, as those of Numba do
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


cdef object ctypes_scalar = ctypes.c_int.__base__


cdef class Described:
    cdef Kernel kernel
    cdef vector[Descriptor] descriptors

    def __init__(self, Kernel kernel not None, descriptors):
        self.kernel = kernel
        self.descriptors = [each._asdict() for each in descriptors]

    cdef int submit(
        self, const ptxguard_launch_config *config, void **parameters, Arguments arguments
    ) except -1:
        cdef int64_t data, itemsize
        cdef int64_t *numbers
        cdef size_t axis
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

    def launch(self, grid, block, shared_bytes, stream, is_cooperative, values, pack_other, /):
        cdef ptxguard_launch_config config
        cdef bytes packed
        cdef list others = None
        cdef size_t at
        read_config(&config, grid, block, shared_bytes, stream, is_cooperative)
        arguments = take_arguments()
        for value in values:
            if type(value) is int or type(value) is bool:
                arguments.add_word(PyLong_AsUnsignedLongLongMask(value))
            elif is_instance(value, ctypes_scalar):
                packed = PyBytes_FromObject(value)
                arguments.add_bytes(<const char *>packed, len(packed))
            else:
                others = others or []
                others.append((arguments.starts.size(), pack_other((value,))))
                arguments.add_word(0)
        cdef void **parameters = arguments.parameters()
        if others:
            for at, holder in others:
                parameters[at] = (<void **><uintptr_t>holder.ptr)[0]
        self.submit(&config, parameters, arguments)


# numba-cuda-mlir's launcher is native too, and is given these two in place of the driver's.

ctypedef int (*Launch)(
    void *, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, void *, void **,
    void **) noexcept nogil
ctypedef int (*LaunchEx)(const ptxguard_launch_config *, void *, void **, void **) noexcept nogil

cdef Launch stock_launch
cdef LaunchEx stock_launch_ex
cdef object find_described

cdef extern from *:
    """
    static thread_local PyObject *dispatcher_of_thread;
    static thread_local PyObject *problem_of_thread;
    """
    # That whose kernel is being launched. The reference is borrowed.
    PyObject *dispatcher_of_thread
    # Why that launch has failed, which cannot pass through the native launcher. It is owned.
    PyObject *problem_of_thread


def noting_dispatcher(stock):
    @cython.binding(True)
    def launch(*args):
        global dispatcher_of_thread, problem_of_thread
        cdef PyObject *outer = dispatcher_of_thread
        dispatcher = args[0]._dispatcher
        dispatcher_of_thread = <PyObject *>dispatcher
        try:
            return stock(*args)
        except Exception as own:
            if not problem_of_thread:
                raise
            problem = <object>problem_of_thread
            if isinstance(problem, LaunchError):
                raise own from problem
            raise problem from None
        finally:
            dispatcher_of_thread = outer
            Py_XDECREF(problem_of_thread)
            problem_of_thread = NULL

    return launch


cdef int divert(
    const ptxguard_launch_config *config, void *function, void **parameters
) noexcept with gil:
    """A CUresult, or -1 to leave the launch to the driver."""
    global problem_of_thread
    cdef Described described
    if not dispatcher_of_thread or <object>dispatcher_of_thread is None:
        return -1
    dispatcher = <object>dispatcher_of_thread
    try:
        try:
            described = dispatcher.ptxguard_described[<uintptr_t>function]
        except (AttributeError, KeyError):
            described = find_described(dispatcher, <uintptr_t>function)
        if described is None:
            return -1
        return described.submit(config, parameters, take_arguments())
    except BaseException as problem:
        Py_INCREF(problem)
        Py_XDECREF(problem_of_thread)
        problem_of_thread = <PyObject *>problem
        return isinstance(problem, LaunchError) and problem.code or UNKNOWN_ERROR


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


def divert_launches(uintptr_t launch, uintptr_t launch_ex, find):
    global stock_launch, stock_launch_ex, find_described
    stock_launch, stock_launch_ex = <Launch>launch, <LaunchEx>launch_ex
    find_described = find
    return <uintptr_t>diverted_launch, <uintptr_t>diverted_launch_ex
