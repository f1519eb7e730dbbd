"""From a text to windows of tokens, each short enough for the encoder."""

import json
import sys
import warnings
from itertools import pairwise, takewhile
from operator import eq
from pathlib import Path

from .model_files import import_extra, read_json, reading
from .settings import Settings

# For a model that states no length. The default encoder is published with this one.
_DEFAULT_WINDOW = 256
# Attention's memory grows with the square of the length.
_MAX_WINDOW = 2048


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
