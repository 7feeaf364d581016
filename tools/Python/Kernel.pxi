# The one way by which a launch from Python reaches the C library
#
# SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

cdef object acquire = _faults.lock.acquire, release = _faults.lock.release
cdef dict needs_rearming = _faults._needs_rearming
cdef set launched = _faults.launched


cdef class Kernel:
    """`_launch.Kernel` derives from this, and has the methods that it calls."""

    cdef object __weakref__
    cdef object reference  # A weak one.
    # The context of the last launch, also as a Python object, and the kernel's handle in that.
    cdef uint64_t context_id
    cdef object context
    cdef ptxguard_kernel *handle

    def __cinit__(self):
        self.reference = weakref.ref(self)

    cdef int ensure_context(self) except -1:
        """For a thread that has not used CUDA yet."""
        cdef uint64_t current
        if driver().get_context_id(NULL, &current):
            call(self, "_make_context_current")
        return 0

    cdef int open(self) except -1:
        cdef uint64_t current = 0
        if driver().get_context_id(NULL, &current) or current != self.context_id or not self.handle:
            context = _driver.context_id()
            self.handle = <ptxguard_kernel *><uintptr_t>self._handle(context).value
            self.context, self.context_id = context, current
        return 0

    cdef int submit(
        self, const ptxguard_launch_config *config, void **parameters, Arguments arguments
    ) except -1:
        """This is the last use of `arguments`."""
        global spare
        cdef const ptxguard_array *arrays = arguments.described()
        cdef size_t count = arguments.arrays.size()
        cdef const ptxguard_frame *site = launch_site()
        cdef int code, lost_checks = 0
        PyObject_CallNoArgs(acquire)
        try:
            self.open()
            if needs_rearming.get(self.context) is not False:
                _faults.prepare_launch(self.context, <uintptr_t>config.stream)
            launched.add(self.reference)
            # A launch blocks while the device's queue is full.
            with nogil:
                code = ptxguard_launch_from(
                    site, self.handle, config, parameters, arrays, count, &lost_checks
                )
        finally:
            PyObject_CallNoArgs(release)
        spare = arguments
        if code or lost_checks:
            self._complain(code, lost_checks)
        return 0
