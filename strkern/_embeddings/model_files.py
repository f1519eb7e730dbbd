"""Where an encoder's files are: in a folder, or on the Hugging Face Hub."""

import warnings
from functools import cache
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import NamedTuple

_TOKENIZER = "tokenizer.json"
_POOLING = "1_Pooling/config.json"


class ModelFiles(NamedTuple):
    """A large graph keeps its `weights` in a file beside it."""

    graph: Path
    tokenizer: Path
    pooling: Path | None
    weights: Path | None

    def stamps(self) -> tuple[tuple[int, int], ...]:
        """Return what changes when a file does."""
        stats = [path.stat() for path in self if path is not None]
        return tuple((stat.st_size, stat.st_mtime_ns) for stat in stats)


def import_extra(name: str) -> ModuleType:
    try:
        return import_module(name)
    except ImportError as error:
        raise ImportError(
            f"EmbeddingKernel needs {name}, from the extra 'semantic'. In a clone of strkern, run: "
            'pip install ".[semantic]"'
        ) from error


def find_files(model: str, file: str, revision: str | None) -> ModelFiles:
    if not Path(model).is_dir():
        return _download(model, file, revision)
    graph, tokenizer, pooling, weights = (
        Path(model, name).resolve() for name in (file, _TOKENIZER, _POOLING, f"{file}_data")
    )
    for name, path in (file, graph), (_TOKENIZER, tokenizer):
        if not path.is_file():
            raise FileNotFoundError(
                f"The folder {model} has no {name}. An encoder needs {_TOKENIZER} and an ONNX "
                "file, which file= names"
            )
    return ModelFiles(graph, tokenizer, *(p if p.is_file() else None for p in (pooling, weights)))


@cache
def _download(model: str, file: str, revision: str | None) -> ModelFiles:
    hub = import_extra("huggingface_hub")

    def optional(name: str) -> Path | None:
        try:
            return Path(hub.hf_hub_download(model, name, revision=revision))
        except hub.errors.LocalEntryNotFoundError as error:
            # A mirror's plain 404 comes as this error too. The Hub's own 404 is remembered.
            response = getattr(error.__cause__, "response", None)
            is_remembered = hub.try_to_load_from_cache(model, name, revision=revision) is not None
            is_absent = is_remembered or getattr(response, "status_code", None) == 404
            if name == _POOLING and not is_absent:
                warnings.warn(
                    f"Cannot reach the Hugging Face Hub to see whether {model} has {name}, so its "
                    "tokens' vectors are averaged. To work offline, give its folder as model=",
                    stacklevel=1,
                )
            return None
        except hub.errors.EntryNotFoundError:
            return None

    def required(name: str) -> Path:
        try:
            return Path(hub.hf_hub_download(model, name, revision=revision))
        except hub.errors.LocalEntryNotFoundError as error:
            raise FileNotFoundError(
                f"Cannot download {name} of {model}: the Hugging Face Hub cannot be reached, or "
                "has no such model or file. Check the network, model= and file=; or copy the "
                "model's folder here, and give it as model="
            ) from error
        except hub.errors.EntryNotFoundError as error:
            raise FileNotFoundError(
                f"{model} has no {name} on the Hugging Face Hub. An encoder needs {_TOKENIZER} and "
                "an ONNX file, which file= names"
            ) from error
        except (hub.errors.HfHubHTTPError, hub.errors.HFValidationError) as error:
            raise FileNotFoundError(
                f"{model} is no folder, and no model that the Hugging Face Hub gives you. Check "
                f"model= and revision= ({str(error).splitlines()[0]})"
            ) from error

    tokenizer = required(_TOKENIZER)
    return ModelFiles(required(file), tokenizer, optional(_POOLING), optional(f"{file}_data"))
