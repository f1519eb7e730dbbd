"""Digests of kernels and samples, which are the same in every process. A pickle's are not."""

import hashlib
import json
from collections.abc import Callable
from typing import Any

import numpy as np

from .values import Encoder


class Fingerprint(Encoder):
    """`tokenize` is for what a model file could not hold, such as a function."""

    def __init__(self, tokenize: Callable[[Any], str]) -> None:
        super().__init__()
        self.tokenize = tokenize

    def encode_unknown(self, value: Any) -> Any:
        return {"unknown": self.tokenize(value)}

    def _set_aside(self, array: Any) -> Any:
        content = np.ascontiguousarray(array).reshape(-1).view(np.uint8)
        return [str(array.dtype), array.shape, hashlib.sha256(content.data).hexdigest()]

    def of(self, value: Any) -> str:
        return hashlib.sha256(json.dumps(self.encode(value)).encode()).hexdigest()
