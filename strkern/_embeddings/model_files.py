"""Which files make up an encoder, in a folder or on the Hugging Face Hub."""

import json
import os
import posixpath
import re
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager, suppress
from functools import cache, lru_cache
from importlib import import_module
from pathlib import Path, PureWindowsPath
from types import ModuleType
from typing import Any, NamedTuple

DEFAULT_MODEL = "Xenova/all-MiniLM-L6-v2"
_TOKENIZER = "tokenizer.json"
_POOLING = "1_Pooling/config.json"
# The start of an entry "location" in a tensor's external_data, which is protobuf's field 13 ("j").
_LOCATION = re.compile(rb"\n\x08location\x12(?:(?<=j.{12})|(?<=j.{13}))([\x80-\xff]?.)", re.DOTALL)
_PACKAGE = re.compile(r"^sentence_transformers\.(.*\.)?")

Finder = Callable[[str], Path | None]


class ModelFiles(NamedTuple):
    """Digest 1 covers the first four. A large graph keeps its `weights` in files beside it."""

    graph: Path
    tokenizer: Path
    pooling: Path | None
    graph_data: Path | None
    weights: tuple[Path, ...]
    modules: Path | None = None
    transformer: Path | None = None
    tokenizer_config: Path | None = None
    prompts: Path | None = None

    def paths(self) -> list[Path | None]:
        return [*self[:4], *self.weights, *self[5:]]

    def stamps(self) -> Hashable:
        """Return what changes when a file does."""
        return tuple(map(_stamp, filter(None, self.paths())))


def _stamp(path: Path) -> Hashable:
    stat = path.stat()
    return stat.st_size, stat.st_mtime_ns


@contextmanager
def reading(path: Path | None) -> Iterator[None]:
    """Name the file in any error. The libraries' classes derive from Exception alone."""
    try:
        yield
    except Exception as error:
        raise ValueError(f"{path} cannot be read ({error}). Download it again") from error


def read_json(path: Path | None) -> dict[str, Any]:
    """Return a file's object, which is empty if there is no file."""
    with reading(path):
        return {**json.loads(path.read_bytes())} if path else {}


def read_modules(path: Path | None) -> dict[str, str]:
    """Return each module's folder, by the class's name. Another package's has its full name."""
    with reading(path):
        modules = json.loads(path.read_bytes()) if path else []
        if not all(isinstance(each, dict) and {"type", "path"} <= each.keys() for each in modules):
            raise ValueError("it must give each module's type and path")
        return {_PACKAGE.sub("", each["type"]): str(each["path"]) for each in modules}


def find_files(
    model: str, file: str, revision: str | None, with_settings: bool
) -> Iterator[ModelFiles]:
    """Yield the files that `model` may stand for, first those that need no network."""

    def find(name: str) -> Path | None:
        # Links are not resolved: in the Hub's cache they lead away from the graph's weights.
        path = Path(model, name).absolute()
        return path if path.is_file() else None

    if Path(model).is_dir():
        yield _gather(f"The folder {model}", file, find, find, with_settings)
    elif Path(model).is_absolute():
        raise FileNotFoundError(f"The encoder's folder {model} is missing. Put it there")
    else:
        # A digest 1 that matches the cached files shows that no other file was read.
        for cached_only in [False] if with_settings else [True, False]:
            yield _download(model, file, revision, with_settings, cached_only)


@cache
def _download(
    model: str, file: str, revision: str | None, with_settings: bool, cached_only: bool
) -> ModelFiles:
    """With `cached_only`, an optional file that is not in the cache counts as absent."""

    def find(name: str, cached_only: bool = False) -> Path | None:
        nonlocal revision
        path = download(model, name, revision, cached_only)
        if path and name == _TOKENIZER:
            # The snapshot is named by its commit, which the other files must come from too.
            revision = path.parent.name
        return path

    # The default has no optional file, so its graph and tokenizer are enough without a network.
    cached_only |= model == DEFAULT_MODEL and revision is None
    where = f"On the Hugging Face Hub, {model}"
    return _gather(where, file, find, lambda name: find(name, cached_only), with_settings)


def _gather(
    where: str, file: str, find: Finder, optional: Finder, with_settings: bool
) -> ModelFiles:
    def required(name: str) -> Path:
        if (path := find(name)) is None:
            needs = f"{_TOKENIZER}, and the ONNX file that file= names with its weights"
            raise FileNotFoundError(f"{where} has no {name}. An encoder needs {needs}")
        return path

    def inside(folder: str, name: str) -> str:
        joined = posixpath.normpath(posixpath.join(folder, name))
        if PureWindowsPath(joined).anchor or ".." in PureWindowsPath(joined).parts:
            raise ValueError(f"{where} names the file {joined}, which lies outside it")
        return joined

    tokenizer = required(_TOKENIZER)
    graph = required(file)
    names = [inside("", name) for name in _external_weights(graph, _stamp(graph))]
    weights = tuple(required(posixpath.join(posixpath.dirname(file), name)) for name in names)
    if not with_settings:
        return ModelFiles(graph, tokenizer, optional(_POOLING), optional(f"{file}_data"), weights)
    modules = optional("modules.json")
    folders = read_modules(modules)
    pooling = required(inside(folders["Pooling"], "config.json")) if "Pooling" in folders else None
    pooling = pooling or optional(_POOLING)
    folder = folders.get("Transformer", "")
    settings = (
        optional(inside(folder, "sentence_bert_config.json")),
        modules and optional(inside(folder, "tokenizer_config.json")),
        optional("config_sentence_transformers.json"),
    )
    return ModelFiles(graph, tokenizer, pooling, None, weights, modules, *settings)


@lru_cache(maxsize=8)
def _external_weights(graph: Path, _stamp: Hashable) -> list[str]:
    """Return the names of a graph's other files. ONNX Runtime has no call that lists them."""
    content = graph.read_bytes()
    names = set()
    for match in _LOCATION.finditer(content):
        length = sum((byte & 127) << 7 * i for i, byte in enumerate(match[1]))
        names.add(content[match.end() : match.end() + length].decode(errors="replace"))
    return sorted(names)


def import_extra(name: str) -> ModuleType:
    # Both libraries report their use by default, and read these variables on import.
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    try:
        return import_module(name)
    except ImportError as error:
        cure = 'For the extra "semantic", run in a clone of strkern: pip install ".[semantic]"'
        raise ImportError(f"EmbeddingKernel needs {name}. {cure}") from error


def download(model: str, name: str, revision: str | None, cached_only: bool) -> Path | None:
    """Return a model's file, or None if it has none. Raise if the Hub cannot say which.

    The Hub is asked only for what its cache does not know.
    """
    hub = import_extra("huggingface_hub")
    errors = import_extra("huggingface_hub.errors")
    try:
        with suppress(errors.LocalEntryNotFoundError):
            return Path(hub.hf_hub_download(model, name, revision=revision, local_files_only=True))
        if cached_only or hub.try_to_load_from_cache(model, name, revision=revision) is not None:
            return None
        return Path(hub.hf_hub_download(model, name, revision=revision))
    except errors.LocalEntryNotFoundError as error:
        if getattr(getattr(error.__cause__, "response", None), "status_code", None) == 404:
            # Note a mirror's plain 404 in the cache, if writable, as the library does the Hub's.
            tokenizer = hub.try_to_load_from_cache(model, _TOKENIZER, revision=revision)
            if isinstance(tokenizer, str):
                snapshot = Path(tokenizer).parent
                note = snapshot.parents[1] / ".no_exist" / snapshot.name / name
                with suppress(OSError):
                    note.parent.mkdir(parents=True, exist_ok=True)
                    note.touch()
            return None
        raise FileNotFoundError(
            f"Cannot look up {name} of {model}: the Hugging Face Hub cannot be reached. Check the "
            "network and model=; or copy the model's folder here, and give it as model="
        ) from error
    except errors.EntryNotFoundError:
        return None
    except (errors.HfHubHTTPError, errors.HFValidationError) as error:
        problem = f"{model} is no folder, and no model that the Hugging Face Hub gives you"
        reason = str(error).splitlines()[0]
        raise FileNotFoundError(f"{problem}. Check model= and revision= ({reason})") from error
