"""Gram matrices: `matrix` computes rows on request, and `output` writes a whole one.

`builder` asks an `Engine` for raw rows, then scales and stores them. An index is shared and
read-only; an engine is one thread's scratch space over it. `postings` lists features, which
`shared_features` multiplies out, and `vectors` does so for real numbers.
"""

from .builder import Engine, SelfValues
from .matrix import BAND_CELLS, EngineMatrix, Matrix, check_finite
from .output import diagonal, kernel_rows
from .vectors import combine_rows, squared_norms, zero_matrix
