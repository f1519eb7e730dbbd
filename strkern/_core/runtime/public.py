from typing import TypeVar

Class = TypeVar("Class", bound=type)


def public(cls: Class) -> Class:
    """Make pickles name ``strkern.Name``, so that they outlive any move of a private module."""
    cls.__module__ = "strkern"
    return cls
