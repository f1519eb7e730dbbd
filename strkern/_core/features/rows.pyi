from ..runtime import Floats, Integers, Job

class Rows:
    starts: Integers
    features: Integers
    value_starts: Integers
    values: Floats
    n_samples: int
    def __init__(
        self, starts: Integers, features: Integers, value_starts: Integers, values: Floats
    ) -> None: ...
    def all_values(self) -> Floats: ...
    def frequencies(self, n_features: int, job: Job) -> Integers: ...
    def weighted_sums(
        self, weights: Floats, later_weights: Floats, squared: bool = False, job: Job | None = None
    ) -> Floats: ...

def count_rows(features: Integers, offsets: Integers, presence: bool, job: Job) -> Rows: ...
def export_rows(
    terms: list[tuple[Rows, Integers, Floats, Floats, bool]], n_samples: int, job: Job
) -> tuple[Floats, Integers, Integers]: ...
