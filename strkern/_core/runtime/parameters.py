"""Checks of arguments, each with a message that gives the valid range."""

import math
from collections.abc import Collection
from numbers import Integral, Real

import numpy as np

COUNTINGS = ("count", "presence", "intersection")


def check_whole(name: str, value: object, minimum: int) -> int:
    message = f"{name} must be a whole number of at least {minimum}; got {value!r}"
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < minimum:
        raise (ValueError if isinstance(value, Real) else TypeError)(message)
    return int(value)


def check_real(
    name: str, value: object, *, at_most: float = math.inf, allow_zero: bool = False
) -> float:
    bounds = "of at least 0" if allow_zero else "above 0"
    if at_most < math.inf:
        bounds += f" and at most {at_most:g}"
    message = f"{name} must be a finite number {bounds}; got {value!r}"
    if isinstance(value, bool) or not isinstance(value, Real):
        raise TypeError(message)
    number = math.inf if isinstance(value, int) and value.bit_length() > 1023 else float(value)
    if not (math.isfinite(number) and 0 <= number <= at_most and (number or allow_zero)):
        raise ValueError(message)
    return number


def check_choice(name: str, value: object, choices: Collection[str]) -> str:
    if not isinstance(value, str) or value not in choices:
        raise ValueError(f"{name} must be one of {', '.join(map(repr, choices))}; got {value!r}")
    return value


def check_flag(name: str, value: object) -> bool:
    if not isinstance(value, bool | np.bool_):
        raise TypeError(f"{name} must be True or False; got {value!r}")
    return bool(value)


def check_lengths(min_length: object, max_length: object) -> None:
    shortest = check_whole("min_length", min_length, 1)
    if max_length is not None and check_whole("max_length", max_length, 1) < shortest:
        raise ValueError(f"max_length={max_length} is below min_length={min_length}")
