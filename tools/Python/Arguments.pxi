# What one launch passes: its configuration, its parameters, and the arrays among them
#
# SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

cdef LaunchAttribute cooperative
cooperative.id, cooperative.value[0] = LAUNCH_COOPERATIVE, 1


cdef int read_extents(object extents, unsigned *out, int64_t least) except -1:
    """Takes the first three, and 1 for those that are missing."""
    cdef int64_t extent
    cdef Py_ssize_t axis, count
    if not isinstance(extents, tuple):
        extents = tuple(extents)
    count = PyTuple_Size(extents)
    for axis in range(3):
        extent = int(<object>PyTuple_GetItem(extents, axis)) if axis < count else 1
        if not 0 <= max(extent, least) <= UINT32_MAX:
            raise _driver.error(f"cannot launch with the extents {extents[:3]}", INVALID_VALUE)
        out[axis] = max(extent, least)
    return 0


cdef int read_config(
    ptxguard_launch_config *out, grid, block, int64_t shared_bytes, uintptr_t stream,
    bint is_cooperative, int64_t least=-1,
) except -1:
    """An extent below `least` is raised to it."""
    read_extents(grid, out.grid, least)
    read_extents(block, out.block, least)
    if not 0 <= shared_bytes <= UINT32_MAX:
        raise _driver.error(f"cannot launch with {shared_bytes} shared bytes", INVALID_VALUE)
    out.shared_bytes, out.stream = shared_bytes, <void *>stream
    out.attributes, out.attribute_count = &cooperative, is_cooperative
    return 0


cdef class Arguments:
    """Reading a value may run any Python, so each launch under way has one of these to itself."""

    cdef vector[uint64_t] words  # The bytes of the parameters.
    cdef vector[size_t] starts  # In `words`, that of each.
    cdef vector[void *] pointers
    cdef vector[ptxguard_array] arrays
    cdef vector[int64_t] numbers  # The shape of each array, then its strides.

    cdef inline int add_word(self, uint64_t word) except -1:
        """Every CUDA host is little-endian, so this also serves a narrower parameter."""
        self.starts.push_back(self.words.size())
        self.words.push_back(word)
        return 0

    cdef int add_bytes(self, const void *data, size_t size) except -1:
        self.starts.push_back(self.words.size())
        self.words.resize(self.words.size() + size // 8 + 1)
        memcpy(&self.words[self.starts.back()], data, size)
        return 0

    cdef inline int pad_to(self, size_t size) except -1:
        """Makes the last parameter at least this large."""
        if 8 * (self.words.size() - self.starts.back()) < size:
            self.words.resize(self.starts.back() + size // 8 + 1)
        return 0

    cdef void **parameters(self) except? NULL:
        for start in self.starts:
            self.pointers.push_back(&self.words[start])
        return self.pointers.data()

    cdef int64_t *add_array(
        self, size_t parameter, uint64_t data, uint64_t itemsize, size_t rank
    ) except? NULL:
        """Returns the place for its shape and strides, which holds until the next one is added."""
        cdef ptxguard_array array
        memset(&array, 0, sizeof(array))
        array.struct_size, array.parameter, array.rank = sizeof(array), parameter, rank
        array.data, array.element_size = data, itemsize
        self.numbers.resize(self.numbers.size() + 2 * rank)
        self.arrays.push_back(array)
        return self.numbers.data() + self.numbers.size() - 2 * rank

    cdef int add_strided(
        self, size_t parameter, uint64_t data, uint64_t itemsize, shape, strides, int64_t unit=1
    ) except -1:
        """A stride of 1 is `unit` bytes. If this raises, no array has been added."""
        if not (isinstance(shape, tuple) and isinstance(strides, tuple)):
            shape, strides = tuple(shape), tuple(strides)
        cdef Py_ssize_t axis, rank = PyTuple_Size(shape)
        if PyTuple_Size(strides) != rank:
            raise ValueError(f"an array has the shape {shape} and the strides {strides}")
        cdef int64_t *numbers = self.add_array(parameter, data, itemsize, rank)
        try:
            for axis in range(rank):
                numbers[axis] = <object>PyTuple_GetItem(shape, axis)
                numbers[rank + axis] = unit * <int64_t><object>PyTuple_GetItem(strides, axis)
        except BaseException:
            self.drop_array()
            raise
        return 0

    cdef int add_contiguous(
        self, size_t parameter, uint64_t data, uint64_t itemsize, tuple shape
    ) except -1:
        cdef Py_ssize_t axis, rank = len(shape)
        cdef int64_t *numbers = self.add_array(parameter, data, itemsize, rank)
        cdef uint64_t step = itemsize
        for axis in reversed(range(rank)):
            numbers[axis], numbers[rank + axis] = <object>PyTuple_GetItem(shape, axis), step
            step *= max(numbers[axis], 1)
        return 0

    cdef int add_described(self, array) except -1:
        """Takes an `_arrays.Argument`, or None."""
        if array is not None:
            parameter, pointer, (shape, strides, itemsize) = array
            self.add_strided(parameter, pointer, itemsize, shape, strides)
        return 0

    cdef int drop_array(self) except -1:
        self.numbers.resize(self.numbers.size() - 2 * self.arrays.back().rank)
        self.arrays.pop_back()
        return 0

    cdef const ptxguard_array *described(self) noexcept:
        cdef const int64_t *numbers = self.numbers.data()
        for at in range(self.arrays.size()):
            self.arrays[at].shape = numbers
            self.arrays[at].strides = numbers + self.arrays[at].rank
            numbers += 2 * self.arrays[at].rank
        return self.arrays.data()


# That of the last launch, whose vectors have their memory already.
cdef Arguments spare


cdef Arguments take_arguments():
    global spare
    cdef Arguments taken = spare
    if taken is None:
        return Arguments.__new__(Arguments)
    spare = None
    taken.words.clear()
    taken.starts.clear()
    taken.pointers.clear()
    taken.arrays.clear()
    taken.numbers.clear()
    return taken
