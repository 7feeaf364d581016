"""Guards the kernels of numba-cuda."""

import numpy
from numba.cuda.core import config

from ptxguard._errors import UnguardableError

if config.ENABLE_CUDASIM:
    raise UnguardableError("its simulator is on")

# numba-cuda 0.30 cannot load its compiler without this alias, which NumPy 2.5 dropped. A script
# may supply it only after its imports, and by then the hooks have to be in place.
vars(numpy).setdefault("row_stack", numpy.vstack)
