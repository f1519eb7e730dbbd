"""What a user has told: the answers of a review, and the groups of an earlier call."""

from collections.abc import Mapping
from numbers import Integral
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from .._core.runtime.types import Integers
from .._core.samples.containers import Samples
from .records import Pairs


class Answers(NamedTuple):
    """Pairs of positions, and whether each is one thing."""

    rows: Pairs
    is_same: NDArray[np.bool_]

    @classmethod
    def read(cls, reviewed: Any, n_left: int, n_right: int) -> Self:
        reviewed = {} if reviewed is None else reviewed
        if not isinstance(reviewed, Mapping):
            raise TypeError(
                f"reviewed is a {type(reviewed).__name__}; expected a dict such as {{(0, 3): True}}"
            )
        for pair, answer in reviewed.items():
            if not (isinstance(pair, tuple) and len(pair) == 2 and all(map(_is_whole, pair))):
                raise TypeError(f"reviewed has the key {pair!r}; expected two positions, as (0, 3)")
            for position, n_rows in zip(pair, (n_left, n_right), strict=True):
                if not 0 <= position < n_rows:
                    raise ValueError(
                        f"reviewed has the pair {_show(pair)}, but row {position} is not among its "
                        f"table's {n_rows:,}. Name rows by position, from 0"
                    )
            if not isinstance(answer, Integral | np.bool_) or answer not in (0, 1):
                raise TypeError(f"reviewed[{_show(pair)}] is {answer!r}; expected True or False")
        rows = np.array(list(reviewed), np.int64).reshape(-1, 2)
        return cls(Pairs(rows[:, 0], rows[:, 1]), np.array(list(reviewed.values()), bool))

    def show(self, index: int) -> str:
        return _show((self.rows.first[index], self.rows.second[index]))


def _is_whole(value: Any) -> bool:
    return isinstance(value, Integral) and not isinstance(value, bool)


def _show(pair: tuple[Any, Any]) -> str:
    return f"({pair[0]}, {pair[1]})"


def read_known(known: Any, n_rows: int) -> Integers:
    """Return each row's known leader, or -1."""
    leaders = np.asarray([] if known is None else Samples.of(known, "known").data)
    hint = "Pass the leader of an earlier call on this table's first rows"
    if leaders.size and (leaders.ndim != 1 or leaders.dtype.kind not in "iu"):
        raise TypeError(f"known must be a list of positions. {hint}")
    if len(leaders) > n_rows:
        raise ValueError(f"known has {len(leaders):,} rows, and the table {n_rows:,}. {hint}")
    leaders = leaders.astype(np.int64)
    is_earlier = (leaders >= 0) & (leaders <= np.arange(len(leaders)))
    is_right = is_earlier & (leaders[leaders * is_earlier] == leaders)
    if not is_right.all():
        row = int(is_right.argmin())
        raise ValueError(f"known[{row}] is {leaders[row]}, which leads no group there. {hint}")
    return np.concatenate([leaders, np.full(n_rows - len(leaders), -1)])
