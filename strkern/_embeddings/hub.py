"""Files from the Hugging Face Hub, which is asked only for what its cache does not know."""

import os
from contextlib import suppress
from importlib import import_module
from pathlib import Path
from types import ModuleType


def import_extra(name: str) -> ModuleType:
    # Both libraries report their use by default, and read these variables on import.
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    try:
        return import_module(name)
    except ImportError as error:
        raise ImportError(
            f"EmbeddingKernel needs {name}, from the extra 'semantic'. In a clone of strkern, run: "
            'pip install ".[semantic]"'
        ) from error


def download(model: str, name: str, revision: str | None, cached_only: bool) -> Path | None:
    """Return a model's file, or None if it has none. Raise if the Hub cannot say which."""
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
            _remember_absence(model, name, revision)
            return None
        raise FileNotFoundError(
            f"Cannot look up {name} of {model}: the Hugging Face Hub cannot be reached. Check the "
            "network and model=; or copy the model's folder here, and give it as model="
        ) from error
    except errors.EntryNotFoundError:
        return None
    except (errors.HfHubHTTPError, errors.HFValidationError) as error:
        raise FileNotFoundError(
            f"{model} is no folder, and no model that the Hugging Face Hub gives you. Check "
            f"model= and revision= ({str(error).splitlines()[0]})"
        ) from error


def _remember_absence(model: str, name: str, revision: str | None) -> None:
    """Note a mirror's plain 404 in the cache, where the library notes the Hub's own."""
    hub = import_extra("huggingface_hub")
    tokenizer = hub.try_to_load_from_cache(model, "tokenizer.json", revision=revision)
    if isinstance(tokenizer, str):
        snapshot = Path(tokenizer).parent
        note = snapshot.parents[1] / ".no_exist" / snapshot.name / name
        # The cache may be read-only.
        with suppress(OSError):
            note.parent.mkdir(parents=True, exist_ok=True)
            note.touch()
