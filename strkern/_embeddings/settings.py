"""What a model's files ask for, as sentence-transformers reads them."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from .._core.runtime.types import Floats
from .model_files import ModelFiles, read_json, read_modules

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
        self.poolings = _poolings(pooling, files.pooling)
        self.include_prompt: bool = pooling.get("include_prompt", True)
        self.prompt = (general.get("prompts") or {}).get(general.get("default_prompt_name")) or ""
        self.lowercase: bool = transformer.get("do_lower_case", False)
        self.max_seq_length = int(limit) if limit and float(limit) < _NO_LIMIT else None
        self.truncate_dim: int | None = general.get("truncate_dim")
        self.is_static = "StaticEmbedding" in modules
        self.other_modules = [name for name in modules if name not in _KNOWN_MODULES]


def _poolings(pooling: dict[str, Any], path: Path | None) -> list[str]:
    flags = dict(zip((f"pooling_mode_{flag}" for flag in _FLAGS.split()), POOLINGS, strict=True))
    flags |= {key: key for key in pooling if key.startswith("pooling_mode_") and key not in flags}
    flagged = [mode for flag, mode in flags.items() if pooling.get(flag)]
    modes = pooling.get("pooling_mode") or flagged or "mean"
    poolings = list(map(str, modes if isinstance(modes, list) else [modes]))
    if unknown := sorted(set(poolings) - set(POOLINGS)):
        problem = f"asks for the pooling {unknown[0]!r}, which strkern does not have"
        raise ValueError(f"{path} {problem}. {PASS_AN_OBJECT}")
    return poolings
