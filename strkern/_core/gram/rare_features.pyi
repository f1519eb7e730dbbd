from typing import final

from ..runtime.job import Job
from .postings import Postings

class RareFeatures:
    def __init__(
        self, lists: Postings, shape: object, minimum: bool, peaks: object, job: Job
    ) -> None: ...

@final
class RowEntries(RareFeatures): ...

@final
class SummedLists(RareFeatures): ...
