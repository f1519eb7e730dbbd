"""Exact, fast string, tree and graph kernels for scikit-learn.

`_core` is the contract that every kernel keeps. Each family of kernels has a folder that builds on
it: `_strings`, `_kmers`, `_trees`, `_graphs`, `_collections` and `_vectors`. `_learners` fit models
through the contract alone, and `_cli` joins them to `_readers` and `_storage`.
"""

import dis
from functools import cache
from importlib import import_module
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

from ._version import __version__ as __version__

if TYPE_CHECKING:
    from ._api import *  # noqa: F403
else:
    # scikit-learn takes a second to import, which `strkern --help` and a compact model should not
    # wait for. So `_api` is read but never run, and each name is imported at its first use.
    @cache
    def _modules() -> dict[str, str]:
        """Return the module that `_api` imports each name from. Its source may not be installed."""
        api = find_spec("._api", __name__)
        modules = {}
        for instruction in dis.get_instructions(api.loader.get_code(api.name)):
            if instruction.opname == "IMPORT_NAME":
                module = f".{instruction.argval}"
            elif instruction.opname == "IMPORT_FROM":
                modules[instruction.argval] = module
        return modules

    def __getattr__(name: str) -> Any:
        if name in ("distributed", "plot"):
            return import_module(f".{name}", __name__)
        if name == "__all__":
            globals()[name] = sorted(_modules())
        elif not name.startswith("_") and name in _modules():
            globals()[name] = getattr(import_module(_modules()[name], __name__), name)
        else:
            raise AttributeError(f"module 'strkern' has no attribute {name!r}")
        return globals()[name]

    def __dir__() -> list[str]:
        return [*_modules(), "__version__"]
