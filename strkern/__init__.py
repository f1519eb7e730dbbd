"""Exact, fast string, tree and graph kernels for scikit-learn.

`_core` is the contract that every kernel keeps. Each family of kernels has a folder that builds on
it: `_strings`, `_kmers`, `_trees`, `_graphs`, `_collections` and `_vectors`. `_learners` fit models
through the contract alone, and `_cli` joins them to `_readers` and `_storage`.
"""

import ast
from importlib import import_module

from ._version import __version__ as __version__

# scikit-learn takes a second to import, which `strkern --help` and a compact model should not wait
# for. So the stub, which type checkers read too, says where each name is to be imported from.
with open(f"{__path__[0]}/__init__.pyi", "rb") as _stub:
    _imports = [node for node in ast.parse(_stub.read()).body if isinstance(node, ast.ImportFrom)]
_MODULES = {alias.name: node.module for node in _imports for alias in node.names}
__all__ = sorted(_MODULES)


def __getattr__(name: str) -> object:
    if name in ("distributed", "plot"):
        return import_module(f".{name}", __name__)
    if name not in _MODULES:
        raise AttributeError(f"module 'strkern' has no attribute {name!r}")
    globals()[name] = getattr(import_module(f".{_MODULES[name]}", __name__), name)
    return globals()[name]


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
