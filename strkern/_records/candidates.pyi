from typing import final

from .._core.runtime.job import Job
from .._core.runtime.types import Floats, Integers
from .records import Records

@final
class KeyIndex:
    def __init__(self, records: Records, rarities: Floats, job: Job) -> None: ...
    def search(self, is_link: bool, k: int, window: int, job: Job) -> Integers: ...
