from typing import Any, final

from ..runtime import Job
from .builder import Engine
from .postings import Postings

@final
class FeatureIndex:
    def __init__(
        self, lists: Postings, n_samples: int, n_columns: int, counting: int, job: Job
    ) -> None: ...

@final
class SharedFeatures(Engine):
    def __init__(self, index: FeatureIndex) -> None: ...

class SparseRows(Engine):
    def __init__(self, by_sample: Any, by_feature: Any, minimum: bool) -> None: ...
