"""Exact, fast string, tree and graph kernels for scikit-learn.

Data moves one way. `_structures` checks samples and encodes them as flat arrays, `_kernels` picks
an engine for them, `_native` computes, and `_learners` use the matrices and predict through
`_expansions`. `_cli` joins those to `_readers` and `_storage`.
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
