import os
from typing import Any, TypeAlias, TypeVar

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.floating[Any]]
Integers: TypeAlias = NDArray[np.signedinteger[Any]]
PathLike: TypeAlias = str | os.PathLike[str]
Class = TypeVar("Class", bound=type)


def public(cls: Class) -> Class:
    """Make pickles name ``strkern.Name``, so that they outlive any move of a private module."""
    cls.__module__ = "strkern"
    return cls
