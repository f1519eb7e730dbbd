"""The rules that hold for every flag."""

import argparse
from typing import Any


class _Once(argparse.Action):
    """Stores a value, or `const` for a flag that takes none. A second one is an error."""

    def __call__(
        self,
        parser: argparse.ArgumentParser,
        namespace: argparse.Namespace,
        values: Any,
        option_string: str | None = None,
    ) -> None:
        given = vars(namespace).setdefault("given", {})
        if self.dest in given:
            raise argparse.ArgumentError(self, f"{given[self.dest]} is given already. Drop one")
        given[self.dest] = option_string
        setattr(namespace, self.dest, self.const if self.nargs == 0 else values)


class _Switch(_Once):
    def __init__(self, *, const: bool = True, default: bool | None = False, **options: Any) -> None:
        super().__init__(nargs=0, const=const, default=default, **options)


class Parser(argparse.ArgumentParser):
    """Its flags, and its subcommands', are spelled in full, and come once unless they are lists."""

    def __init__(self, **options: Any) -> None:
        super().__init__(allow_abbrev=False, **options)
        self.register("action", None, _Once)
        self.register("action", "store_true", _Switch)
        self.register("action", "store_const", _Switch)
