# The user's line that is launching a kernel
#
# SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
#
# This is `_places.caller()`, with all that is slow done once for each code object and call in it.

cdef extern from "Python.h":
    ctypedef struct PyFrameObject
    PyFrameObject *PyEval_GetFrame()


cdef extern from *:
    """
    static PyObject *code_of(PyObject *frame) {
      return (PyObject *)PyFrame_GetCode((PyFrameObject *)frame);
    }
    """
    object code_of(object frame)


cdef enum:
    MAX_CODES = 4096

ctypedef const ptxguard_frame *Site


cdef cppclass CodeSites:
    bint is_machinery
    unordered_map[int, Site] by_instruction


# By the address of a code object, which the list keeps from being used again.
cdef unordered_map[uintptr_t, CodeSites] sites_of_code
cdef list known_codes = []


cdef CodeSites *sites_of(frame) except NULL:
    """The result holds until any Python runs."""
    code = code_of(frame)
    cdef uintptr_t address = <uintptr_t><PyObject *>code
    cdef bint is_machinery
    cdef unordered_map[uintptr_t, CodeSites].iterator found = sites_of_code.find(address)
    if found != sites_of_code.end():
        return &cython.operator.dereference(found).second
    if len(known_codes) >= MAX_CODES:
        sites_of_code.clear()
        known_codes.clear()
    is_machinery = _places.is_machinery(frame)
    known_codes.append(code)
    sites_of_code[address].is_machinery = is_machinery
    return &sites_of_code[address]


cdef Site launch_site() except? NULL:
    """Null in a thread that runs none of the user's Python, such as that of PyTorch's autograd."""
    cdef PyFrameObject *innermost = PyEval_GetFrame()
    frame = <object><PyObject *>innermost if innermost else None
    while frame is not None and sites_of(frame).is_machinery:
        frame = frame.f_back
    if frame is None:
        return NULL
    cdef int instruction = frame.f_lasti
    cdef Site site = sites_of(frame).by_instruction[instruction]
    if not site:
        file = os.fsencode(frame.f_code.co_filename)
        site = ptxguard_launch_site(file, frame.f_lineno or 0)
        sites_of(frame).by_instruction[instruction] = site
    return site
