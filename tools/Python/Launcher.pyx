# The launch layer of the Python package: ptxguard._launcher
#
# SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
#
# Each front end has a reader here, which turns what its own launcher would be given into Arguments
# and submits them to a Kernel. Whatever a launch seldom needs is left to the package's Python.
# python/ptxguard/_launcher.pyi declares what Python sees.

# cython: language_level=3, auto_pickle=False, binding=False

cimport cython
from cpython.bytes cimport PyBytes_AsString, PyBytes_FromObject
from cpython.exc cimport PyErr_Clear
from cpython.long cimport PyLong_AsUnsignedLongLongMask
from cpython.object cimport PyObject_TypeCheck, PyTypeObject
from cpython.pycapsule cimport PyCapsule_GetPointer, PyCapsule_IsValid
from cpython.ref cimport Py_DECREF, Py_INCREF, Py_XDECREF, PyObject
from cpython.tuple cimport PyTuple_GetItem, PyTuple_Size
from libc.stdint cimport UINT32_MAX, int64_t, uint32_t, uint64_t, uintptr_t
from libc.string cimport memcpy, memset
from libcpp.unordered_map cimport unordered_map
from libcpp.vector cimport vector
from posix.dlfcn cimport RTLD_NOW, dlopen, dlsym

import ctypes
import os
import struct
import weakref

from ptxguard import _driver, _faults, _places
from ptxguard._errors import LaunchError


cdef extern from "Python.h":
    # Before Python 3.12, these are the stable ABI's only calls that build no tuple.
    object PyObject_CallMethodObjArgs(object owner, object name, ...)
    object PyObject_CallNoArgs(object function)


cdef extern from "ptxguard/ptxguard.h" nogil:
    ctypedef struct ptxguard_kernel

    ctypedef struct ptxguard_launch_config:
        unsigned grid[3]
        unsigned block[3]
        unsigned shared_bytes
        void *stream
        const void *attributes
        unsigned attribute_count

    ctypedef struct ptxguard_array:
        size_t struct_size
        uint32_t parameter, rank
        uint64_t data, element_size
        const int64_t *shape
        const int64_t *strides

    ctypedef struct ptxguard_frame

    const ptxguard_frame *ptxguard_launch_site(const char *file, unsigned line)
    int ptxguard_launch_from(
        const ptxguard_frame *site, ptxguard_kernel *kernel, const ptxguard_launch_config *config,
        void **parameters, const ptxguard_array *arrays, size_t array_count, int *lost_checks)


cdef inline object call(object owner, str method):
    return PyObject_CallMethodObjArgs(owner, method, NULL)


cdef inline bint is_instance(object value, object kind) noexcept:
    """Unlike isinstance, it does not ask an object that is none for its `__class__`."""
    return PyObject_TypeCheck(value, <PyTypeObject *>kind)


include "Driver.pxi"
include "Arguments.pxi"
include "Sites.pxi"
include "Kernel.pxi"
include "DLPack.pxi"
include "Formats.pxi"
include "Numba.pxi"
include "CuPy.pxi"
include "PyCUDA.pxi"
