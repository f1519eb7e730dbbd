"""From texts to vectors, by an ONNX model or by an object with ``encode``."""

import hashlib
import json
from collections.abc import Hashable
from functools import cached_property, lru_cache
from itertools import groupby
from typing import Any

import numpy as np

from .._core.runtime.job import Job
from .._core.runtime.progress import spans, steps
from .._core.runtime.types import Floats
from .model_files import ModelFiles, import_extra

_TOKENS_PER_BATCH = 512
_TEXTS_PER_CALL = 256
_TOKEN_OUTPUTS = ("last_hidden_state", "token_embeddings")
# Such an operator scales a whole batch by its largest value, so each text would affect the others.
_BATCH_SCALING = b"DynamicQuantize"


class ObjectEncoder:
    """An object of the user's. It has no digest, since it may change unseen between two calls."""

    digest = None

    def __init__(self, model: Any) -> None:
        self.model = model

    def encode(self, texts: list[str], max_tokens: int, job: Job) -> Floats:
        blocks = []
        for block in steps(job, spans(len(texts), _TEXTS_PER_CALL)):
            blocks.append(vectors := np.asarray(self.model.encode(texts[block]), float))
            if (
                vectors.shape != (block.stop - block.start, *blocks[0].shape[1:])
                or vectors.ndim != 2
            ):
                raise ValueError(
                    f"model.encode gave the shape {vectors.shape} for {block.stop - block.start} "
                    "texts; it must give one vector for each, all of one length"
                )
        return np.concatenate(blocks)


class OnnxEncoder:
    """Each batch runs on one thread, so ONNX Runtime starts none, and survives a fork."""

    def __init__(self, files: ModelFiles) -> None:
        self.files = files
        hashed = hashlib.sha256()
        self.scales_batches = False
        for path in files:
            content = b"" if path is None else path.read_bytes()
            hashed.update(hashlib.sha256(content).digest())
            self.scales_batches |= path is files.graph and _BATCH_SCALING in content
        self.digest = hashed.hexdigest()

    @cached_property
    def _parts(self) -> tuple[Any, Any, bool]:
        """The tokenizer, the session, and whether a text's vector is its first token's."""
        tokenizers = import_extra("tokenizers")
        onnxruntime = import_extra("onnxruntime")
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        # Errors are raised, and need not be printed too.
        options.log_severity_level = 4
        path = self.files.tokenizer
        try:
            tokenizer = tokenizers.Tokenizer.from_file(str(path)).compile()
            path = self.files.graph
            session = onnxruntime.InferenceSession(str(path), options, ["CPUExecutionProvider"])
            path = self.files.pooling or path
            pooling = json.loads(path.read_bytes()) if self.files.pooling else {}
            takes_first = (
                pooling.get("pooling_mode_cls_token") or pooling.get("pooling_mode") == "cls"
            )
        # Both libraries raise classes of their own, which derive from Exception alone.
        except Exception as error:
            raise ValueError(f"{path} cannot be read ({error}). Download it again") from error
        return tokenizer, session, bool(takes_first)

    def encode(self, texts: list[str], max_tokens: int, job: Job) -> Floats:
        """Texts of equally many tokens share a batch, which then needs no padding."""
        tokenizer, _, _ = self._parts
        truncation = import_extra("tokenizers").Truncation(max_length=max_tokens)
        # A lone surrogate has no UTF-8.
        clean = (text.encode(errors="replace").decode() for text in texts)
        tokens = [tokenizer.encode(text, padding=None, truncation=truncation).ids for text in clean]
        order = sorted(range(len(texts)), key=lambda i: -len(tokens[i]))
        batches = []
        for length, run in groupby(order, lambda i: len(tokens[i])):
            alike = list(run)
            size = 1 if self.scales_batches else _TOKENS_PER_BATCH // (length + 1) + 1
            batches += [alike[span] for span in spans(len(alike), size)]
        found = job.map(lambda b, _: self._run([tokens[i] for i in batches[b]]), len(batches))
        vectors = np.empty((len(texts), found[0].shape[1]), np.float32)
        vectors[order] = np.concatenate(found)
        return vectors

    def _run(self, tokens: list[Any]) -> Floats:
        _, session, takes_first = self._parts
        # A text of which the tokenizer leaves nothing is run as token 0, and its vector dropped.
        ids = np.array([list(own) or [0] for own in tokens])
        inputs = {
            "input_ids": ids,
            "attention_mask": np.ones_like(ids),
            "token_type_ids": np.zeros_like(ids),
            "position_ids": np.indices(ids.shape)[1],
        }
        feed = {
            each.name: inputs[each.name].astype(np.int32 if "int32" in each.type else np.int64)
            for each in session.get_inputs()
            if each.name in inputs
        }
        names = [each.name for each in session.get_outputs()]
        name = next((name for name in _TOKEN_OUTPUTS if name in names), names[0])
        try:
            [states] = session.run([name], feed)
        except Exception as error:
            raise ValueError(
                f"{self.files.graph} failed on texts of {ids.shape[1]} tokens ({error}). Check "
                "that it is a sentence encoder, or lower max_tokens"
            ) from error
        if states.ndim == 3:
            states = states[:, 0] if takes_first else states.mean(axis=1, dtype=np.float32)
        return np.asarray(states * bool(len(tokens[0])), np.float32)


@lru_cache(maxsize=2)
def open_encoder(files: ModelFiles, _stamps: Hashable) -> OnnxEncoder:
    return OnnxEncoder(files)
