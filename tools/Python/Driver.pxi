# The calls of the CUDA driver that each launch makes
#
# SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

cdef enum:
    INVALID_VALUE = 1
    UNKNOWN_ERROR = 999
    POINTER_DEVICE_POINTER = 3
    LAUNCH_COOPERATIVE = 2


cdef struct LaunchAttribute:
    uint64_t id
    uint64_t value[8]


cdef struct Driver:
    int (*get_context_id)(void *, uint64_t *) noexcept
    int (*get_pointer_attribute)(void *, int, uint64_t) noexcept


cdef Driver loaded


cdef void *find_in_driver(const char *name) except NULL:
    cdef void *library = dlopen("libcuda.so.1", RTLD_NOW)
    cdef void *function = dlsym(library, name) if library else NULL
    if not function:
        raise OSError(f"a driver for CUDA 12.4 or later is needed; found no {name.decode()}")
    return function


cdef inline Driver *driver() except NULL:
    """It is loaded late, since kernels are also compiled on machines that have none."""
    if not loaded.get_pointer_attribute:
        (<void **>&loaded.get_context_id)[0] = find_in_driver("cuCtxGetId")
        (<void **>&loaded.get_pointer_attribute)[0] = find_in_driver("cuPointerGetAttribute")
    return &loaded
