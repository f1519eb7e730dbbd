"""Exact, fast string, tree and graph kernels for scikit-learn.

`_core` is the contract that every kernel keeps. Each family of kernels has a folder that builds on
it: `_strings`, `_kmers`, `_trees`, `_graphs`, `_collections` and `_vectors`. `_learners` fit models
through the contract alone, and `_cli` joins them to `_readers` and `_storage`.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from ._version import __version__ as __version__

if TYPE_CHECKING:
    from ._api import *  # noqa: F403
else:
    # scikit-learn takes a second to import, which `strkern --help` should not wait for.
    def __getattr__(name: str) -> Any:
        if name in ("distributed", "plot"):
            return import_module(f".{name}", __name__)
        if name == "__all__" or not name.startswith("_"):
            api = import_module("._api", __name__)
            globals().update({key: getattr(api, key) for key in ["__all__", *api.__all__]})
        if name not in globals():
            raise AttributeError(f"module 'strkern' has no attribute {name!r}")
        return globals()[name]

    def __dir__() -> list[str]:
        return [*__getattr__("__all__"), "__version__"]
