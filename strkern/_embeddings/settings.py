"""What a model's files ask for, as sentence-transformers reads them, and its tokenizer."""

import json
import sys
import warnings
from collections.abc import Callable
from itertools import pairwise, takewhile
from operator import eq
from pathlib import Path
from typing import Any

import numpy as np

from .._core.runtime import Floats
from .model_files import ModelFiles, import_extra, read_json, read_modules, reading

PASS_AN_OBJECT = "Pass a SentenceTransformer as model="
# Each takes the states (text, token, dimension) and the tokens' positions, counted from 1.
POOLINGS: dict[str, Callable[[Floats, Floats], Any]] = {
    "cls": lambda states, _: states[:, 0],
    "max": lambda states, _: states.max(axis=1),
    "mean": lambda states, _: states.mean(axis=1, dtype=np.float32),
    "mean_sqrt_len_tokens": lambda states, _: states.sum(1, np.float32) / states.shape[1] ** 0.5,
    "weightedmean": lambda states, positions: np.average(states, axis=1, weights=positions),
    "lasttoken": lambda states, _: states[:, -1],
}
# The other spelling has a flag for each, and joins the vectors in this order.
_FLAGS = "cls_token max_tokens mean_tokens mean_sqrt_len_tokens weightedmean_tokens lasttoken"
_KNOWN_MODULES = {"Transformer", "StaticEmbedding", "Pooling", "Normalize", "Dropout"}
# A tokenizer with no limit is saved with a huge one.
_NO_LIMIT = 10**9
# For a model that states no length. The default encoder is published with this one.
_DEFAULT_WINDOW = 256
# Attention's memory grows with the square of the length.
_MAX_WINDOW = 2048


class Settings:
    """`other_modules` are those that only the graph itself can apply."""

    def __init__(self, files: ModelFiles, with_settings: bool) -> None:
        pooling = read_json(files.pooling)
        if not with_settings:
            # A model with digest 1 was fitted on the first token's vector, or else on the mean.
            is_first = pooling.get("pooling_mode_cls_token") or pooling.get("pooling_mode") == "cls"
            pooling = {"pooling_mode": "cls" if is_first else "mean"}
        modules = read_modules(files.modules)
        transformer, general = read_json(files.transformer), read_json(files.prompts)
        limit = transformer.get("max_seq_length")
        limit = limit or read_json(files.tokenizer_config).get("model_max_length")
        self.poolings = _poolings(pooling)
        if unknown := sorted(set(self.poolings) - set(POOLINGS)):
            problem = f"asks for the pooling {unknown[0]!r}, which strkern does not have"
            raise ValueError(f"{files.pooling} {problem}. {PASS_AN_OBJECT}")
        self.include_prompt: bool = pooling.get("include_prompt", True)
        self.prompt = (general.get("prompts") or {}).get(general.get("default_prompt_name")) or ""
        self.lowercase: bool = transformer.get("do_lower_case", False)
        self.max_seq_length = int(limit) if limit and float(limit) < _NO_LIMIT else None
        self.truncate_dim: int | None = general.get("truncate_dim")
        self.is_static = "StaticEmbedding" in modules
        self.other_modules = [name for name in modules if name not in _KNOWN_MODULES]


def _poolings(pooling: dict[str, Any]) -> list[str]:
    flags = dict(zip((f"pooling_mode_{flag}" for flag in _FLAGS.split()), POOLINGS, strict=True))
    flags |= {key: key for key in pooling if key.startswith("pooling_mode_") and key not in flags}
    flagged = [mode for flag, mode in flags.items() if pooling.get(flag)]
    modes = pooling.get("pooling_mode") or flagged or "mean"
    return list(map(str, modes if isinstance(modes, list) else [modes]))


class Tokenizer:
    """It cuts and frames the tokens itself, since tokenizers 0.23 and 1 do so by other calls."""

    def __init__(self, path: Path, settings: Settings, is_static: bool) -> None:
        tokenizers = import_extra("tokenizers")
        config = read_json(path) | {"truncation": None, "padding": None}
        if settings.lowercase:
            normalizers = [{"type": "Lowercase"}, *filter(None, [config.get("normalizer")])]
            config["normalizer"] = {"type": "Sequence", "normalizers": normalizers}
        with reading(path):
            tokenizer = tokenizers.Tokenizer.from_str(json.dumps(config))
            self._tokenizer = tokenizer.compile() if hasattr(tokenizer, "compile") else tokenizer
            special = [] if is_static else self._tokenizer.encode("").ids
            n_before = _n_shared(special, self._tokenizer.encode("a 1").ids) if special else 0
        self.before, self.after = special[:n_before], special[n_before:]
        self._limit = None if is_static else settings.max_seq_length
        window = min(self._limit or _DEFAULT_WINDOW, _MAX_WINDOW)
        self._window = sys.maxsize if is_static else window

    def ids(self, text: str) -> list[int]:
        # A lone surrogate has no UTF-8.
        clean = text.encode(errors="replace").decode()
        return list(self._tokenizer.encode(clean, add_special_tokens=False).ids)

    def windows(self, text: str, prompt: str, max_tokens: int | None) -> list[list[int]]:
        """Return windows of about equal length, each with the prompt; or the first `max_tokens`."""
        ids = self.ids(prompt + text)
        size = min(max_tokens, self._limit or max_tokens) if max_tokens else self._window
        room = max(size - len(self.before) - len(self.after), 1)
        if len(ids) > room and max_tokens:
            problem = f"The encoder reads only the first {size} tokens of longer texts"
            warnings.warn(f"{problem}. To read them whole, fit with max_tokens=None", stacklevel=1)
        if len(ids) <= room or max_tokens:
            return [[*self.before, *ids[:room], *self.after]]
        if self._limit:
            problem = f"Texts of over {size} tokens are read in windows, whose vectors are averaged"
            cure = f"To cut them as the model's files do, pass max_tokens={self._limit}"
            warnings.warn(f"{problem}. {cure}", stacklevel=1)
        n_prompt = min(_n_shared(self.ids(prompt), ids), room - 1)
        n_text = len(ids) - n_prompt
        n_windows = -(-n_text // (room - n_prompt))
        edges = [n_prompt + n_text * i // n_windows for i in range(n_windows + 1)]
        start = [*self.before, *ids[:n_prompt]]
        return [[*start, *ids[i:j], *self.after] for i, j in pairwise(edges)]


def _n_shared(first: list[int], second: list[int]) -> int:
    """Return the length of the common start."""
    return sum(takewhile(bool, map(eq, first, second)))
