from typing import Any

from numpy.typing import NDArray

class Postings:
    feature_array: NDArray[Any]
    posting_array: NDArray[Any]
    n_features: int
    def __init__(self, n_features: int, n_postings: int) -> None: ...
