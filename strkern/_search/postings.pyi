from typing import final

from .._core.runtime import Integers, Job
from .catalog import Catalog
from .encoding import Encoded, Queries
from .selection import Selection

@final
class InvertedIndex:
    def __init__(self, fitted: Encoded, catalog: Catalog, blocks: Integers, job: Job) -> None: ...
    def search(self, queries: Queries, selection: Selection, job: Job) -> None: ...
