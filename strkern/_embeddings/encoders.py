"""From texts to vectors, by an ONNX model or an object with ``encode``, and their cache."""

import hashlib
import sys
from collections import OrderedDict
from collections.abc import Hashable
from functools import cached_property, lru_cache
from itertools import groupby
from typing import Any

import numpy as np

from .._core.runtime import Floats, Job, spans, steps
from .._core.runtime.machine import ProcessLock
from .model_files import ModelFiles, import_extra, reading
from .settings import PASS_AN_OBJECT, POOLINGS, Settings, Tokenizer

_TOKENS_PER_BATCH = 512
_TEXTS_PER_CALL = 256
# Digest 1, which has no such mark, stands for no settings but the pooling, on the tokens' output.
DIGEST_MARK = "2:"
_TEXT_OUTPUT = "sentence_embedding"
_TOKEN_OUTPUTS = ("last_hidden_state", "token_embeddings")
# Such an operator scales a whole batch by its largest value, so each text would affect the others.
_BATCH_SCALING = b"DynamicQuantize"
# About 120,000 short texts of 384 numbers.
_MAX_CACHE_BYTES = 256 << 20
_BYTES_PER_ENTRY = 300


class ObjectEncoder:
    """An object of the user's. It has no digest, since it may change unseen between two calls."""

    digest = key = None

    def __init__(self, model: Any) -> None:
        self.model = model

    def encode(self, texts: list[str], prefix: str, max_tokens: int | None, job: Job) -> Floats:
        blocks = []
        for span in steps(job, spans(len(texts), _TEXTS_PER_CALL)):
            block = [prefix + text for text in texts[span]]
            blocks.append(vectors := np.asarray(self.model.encode(block), float))
            if vectors.ndim != 2 or vectors.shape != (len(block), blocks[0].shape[1]):
                problem = f"model.encode gave the shape {vectors.shape} for {len(block)} texts"
                raise ValueError(f"{problem}; it must give one vector for each, all of one length")
        return np.concatenate(blocks)


class OnnxEncoder:
    """Each batch runs on one thread, so ONNX Runtime starts none, and survives a fork.

    A fitted model keeps the `digest`. The `key` of cached vectors covers every file in any case.
    """

    def __init__(self, files: ModelFiles, with_settings: bool, _stamps: Hashable) -> None:
        self.files, self.settings = files, Settings(files, with_settings)
        self._outputs = (_TEXT_OUTPUT, *_TOKEN_OUTPUTS) if with_settings else _TOKEN_OUTPUTS
        self.scales_batches = False
        hashes = []
        for path in files.paths():
            content = b"" if path is None else path.read_bytes()
            hashes.append(hashlib.sha256(content).digest())
            self.scales_batches |= path is files.graph and _BATCH_SCALING in content
        covered = b"".join(hashes if with_settings else hashes[:4])
        self.digest = DIGEST_MARK * with_settings + hashlib.sha256(covered).hexdigest()
        self.key = self.digest, *hashes

    @cached_property
    def _parts(self) -> tuple[Tokenizer, Any, str]:
        """The tokenizer, the session, and the name of its output."""
        onnxruntime = import_extra("onnxruntime")
        # Windows' own tracing does not read the variable that `import_extra` sets.
        onnxruntime.disable_telemetry_events()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        # Errors are raised, and need not be printed too.
        options.log_severity_level = 4
        with reading(path := self.files.graph):
            session = onnxruntime.InferenceSession(str(path), options, ["CPUExecutionProvider"])
        names = [each.name for each in session.get_outputs()]
        output = next((name for name in self._outputs if name in names), names[0])
        if self.settings.other_modules and output != _TEXT_OUTPUT:
            modules = ", ".join(self.settings.other_modules)
            cure = f"{PASS_AN_OBJECT}, or as file= a graph with the output {_TEXT_OUTPUT}"
            raise ValueError(f"{self.files.modules} lists {modules}, which strkern lacks. {cure}")
        # A static model may take all texts' tokens in one row, with their offsets.
        is_static = self.settings.is_static or "offsets" in [i.name for i in session.get_inputs()]
        return Tokenizer(self.files.tokenizer, self.settings, is_static), session, output

    def encode(self, texts: list[str], prefix: str, max_tokens: int | None, job: Job) -> Floats:
        """Return each text's vector, which is the sum of its windows'."""
        tokenizer, _, _ = self._parts
        prompt = prefix or self.settings.prompt
        skips_prompt = prompt and not self.settings.include_prompt
        n_skipped = len(tokenizer.before) + len(tokenizer.ids(prompt)) if skips_prompt else 0
        windows = [tokenizer.windows(text, prompt, max_tokens) for text in texts]
        tokens = [ids for each in windows for ids in each]
        # Windows of equally many tokens share a batch, which then needs no padding.
        order = sorted(range(len(tokens)), key=lambda i: -len(tokens[i]))
        batches = []
        for length, run in groupby([tokens[i] for i in order], len):
            alike = list(run)
            size = 1 if self.scales_batches else _TOKENS_PER_BATCH // (length + 1) + 1
            batches += [alike[span] for span in spans(len(alike), size)]
        found = job.map(lambda b, _: self._run(batches[b], n_skipped), len(batches))
        vectors = np.concatenate(found)[np.argsort(order), : self.settings.truncate_dim]
        return np.add.reduceat(vectors, np.cumsum([0, *map(len, windows[:-1])]))

    def _run(self, tokens: list[list[int]], n_skipped: int) -> Floats:
        _, session, output = self._parts
        # A text of which the tokenizer leaves nothing is run as token 0, and its vector dropped.
        ids = np.array([window or [0] for window in tokens])
        length = ids.shape[1]
        types = {each.name: "i4" if "int32" in each.type else "i8" for each in session.get_inputs()}
        inputs = {
            "input_ids": ids.ravel() if "offsets" in types else ids,
            "offsets": np.arange(0, ids.size, length),
            "attention_mask": np.ones_like(ids),
            "token_type_ids": np.zeros_like(ids),
            "position_ids": np.indices(ids.shape)[1],
        }
        feed = {name: inputs[name].astype(types[name]) for name in inputs.keys() & types.keys()}
        try:
            [states] = session.run([output], feed)
        except Exception as error:
            problem = f"{self.files.graph} failed on texts of {length} tokens ({error})"
            cure = "Check that it is a sentence encoder, or lower max_tokens"
            raise ValueError(f"{problem}. {cure}") from error
        if states.ndim == 3:
            first = min(n_skipped, length - 1)
            kept, positions = states[:, first:], np.arange(first + 1.0, length + 1)
            states = np.hstack([POOLINGS[mode](kept, positions) for mode in self.settings.poolings])
        elif n_skipped:
            problem = "turns include_prompt off, but the graph pools all tokens itself"
            raise ValueError(f"{self.files.pooling} {problem}. {PASS_AN_OBJECT}")
        return np.asarray(states * (len(tokens[0]) > n_skipped), np.float32)


open_encoder = lru_cache(maxsize=2)(OnnxEncoder)


class VectorCache:
    """The vectors of recent texts, so that the folds of a search encode each text once.

    The oldest go first, so vectors that came in one array are freed together.
    """

    def __init__(self) -> None:
        self._vectors: OrderedDict[tuple[Hashable, str], Floats] = OrderedDict()
        self._n_bytes = 0
        self._lock = ProcessLock()

    def get(self, encoder: Hashable, texts: list[str]) -> dict[str, Floats]:
        with self._lock:
            found = {text: self._vectors.get((encoder, text)) for text in texts}
        return {text: vector for text, vector in found.items() if vector is not None}

    def add(self, encoder: Hashable, vectors: dict[str, Floats]) -> None:
        with self._lock:
            for text, vector in vectors.items():
                if self._vectors.setdefault((encoder, text), vector) is vector:
                    self._n_bytes += _size(text, vector)
            while self._n_bytes > _MAX_CACHE_BYTES:
                (_, text), vector = self._vectors.popitem(last=False)
                self._n_bytes -= _size(text, vector)


def _size(text: str, vector: Floats) -> int:
    return _BYTES_PER_ENTRY + sys.getsizeof(text) + vector.nbytes


CACHE = VectorCache()
