from typing import final

from .._core.runtime import Floats, Integers, Job
from .records import Records

@final
class KeyIndex:
    def __init__(self, records: Records, rarities: Floats, job: Job) -> None: ...
    def search(self, is_link: bool, k: int, window: int, job: Job) -> Integers: ...
