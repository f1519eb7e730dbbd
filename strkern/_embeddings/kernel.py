"""The cosine of two texts' vectors."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from typing import Any, Self

import numpy as np

from .._core.expansion import Expansion, PrimalExpansion
from .._core.features.terms import inverse_norms
from .._core.gram import Matrix, combine_rows, squared_norms
from .._core.gram.vectors import VectorMatrix
from .._core.kernel import Kernel
from .._core.runtime import Floats, Job, open_job, public, require_memory, spans, steps
from .._core.runtime.parameters import check_whole
from .._core.samples import Corpus, Samples
from .encoders import CACHE, DIGEST_MARK, ObjectEncoder, OnnxEncoder, open_encoder
from .model_files import DEFAULT_MODEL, find_files

# What is encoded before Ctrl-C stays in the cache, a block at a time.
_TEXTS_PER_BLOCK = 4096


@public
class EmbeddingKernel(Kernel):
    """The cosine of two texts' vectors under a pretrained sentence encoder.

    An empty or blank text has no features. The encoder is the cost, so recent texts' vectors are
    cached, and a fitted model keeps those of its support.

    Parameters
    ----------
    model : str, path, or an object with ``encode(list of str)``
        A name on the Hugging Face Hub, which is downloaded at first use, or a folder laid out like
        one. Either needs the extra ``semantic``. An object cannot be stored by `save`, and its
        vectors are not cached.
    file : str
        The ONNX file, beside ``tokenizer.json``. The model's files for sentence-transformers are
        followed, or refused by name. Without them the tokens' vectors are averaged.
    revision : str, optional
        A branch, tag or commit on the Hub.
    prefix : str
        Goes before each text, as E5's models need. If empty, the model's default prompt does.
    max_tokens : int, optional
        Cut texts to this many tokens, at least 3, with a warning. By default a long text is read
        in windows, whose vectors are averaged. An object does its own cutting.

    Examples
    --------
    >>> from strkern import EmbeddingKernel
    >>> class Vowels:
    ...     def encode(self, texts):
    ...         return [[text.count(vowel) for vowel in "aeiou"] for text in texts]
    >>> round(EmbeddingKernel(Vowels()).pair("banana", "tea"), 4)
    0.7071
    """

    _reads = "text"
    _keeps_vectors = True
    # Only the copy in a fitted model has these: its support's vectors, and what encoded them.
    texts_: list[str]
    vectors_: Floats
    digest_: str | None
    folder_: str

    def __init__(
        self,
        model: Any = DEFAULT_MODEL,
        *,
        file: str = "onnx/model.onnx",
        revision: str | None = None,
        prefix: str = "",
        max_tokens: int | None = None,
    ) -> None:
        self.model = model
        self.file = file
        self.revision = revision
        self.prefix = prefix
        self.max_tokens = max_tokens

    def __sklearn_clone__(self) -> Self:
        # A deep copy of an encoder would be large.
        return type(self)(**self.get_params(deep=False))

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if not name.startswith("_")}

    def set_params(self, **params: Any) -> Self:
        """Set parameters, forget the vectors that the old ones gave, and return this kernel.

        Parameters
        ----------
        **params : dict
            New values for any of the constructor's parameters.
        """
        if params:
            for name in "texts_", "vectors_", "digest_", "folder_", "_kept":
                self.__dict__.pop(name, None)
        super().set_params(**params)
        return self

    def _check_parameters(self) -> None:
        if not (self._has_files or callable(getattr(self.model, "encode", None))):
            expected = "a name on the Hugging Face Hub, a folder, or an object with encode(texts)"
            raise TypeError(f"model must be {expected}; got {self.model!r}")
        for name in "file", "prefix", *["revision"] * (self.revision is not None):
            if not isinstance(getattr(self, name), str):
                raise TypeError(f"{name} must be a str; got {getattr(self, name)!r}")
        if self.max_tokens is not None:
            check_whole("max_tokens", self.max_tokens, 3)
        # Once the vectors are in use, they have been checked.
        if hasattr(self, "texts_") and "_kept" not in vars(self):
            is_shaped = self.vectors_.shape[:-1] == (len(self.texts_),)
            is_float32 = self.vectors_.dtype == np.float32
            if not (is_shaped and is_float32 and np.isfinite(self.vectors_).all()):
                raise ValueError("vectors_ must be a row of finite float32 for each of texts_")

    @cached_property
    def _kept(self) -> dict[str, Floats]:
        return dict(zip(self.texts_, self.vectors_, strict=True))

    @property
    def _has_files(self) -> bool:
        return isinstance(self.model, str | os.PathLike)

    def embed(
        self, texts: Any, *, n_threads: int | None = None, progress: bool | None = None
    ) -> Floats:
        """Return an array with a unit row of float32 for each text. A blank text's row is zero.

        Parameters
        ----------
        texts : list, Series or array of str
            The texts to encode, without ``prefix``.
        n_threads : int, optional
            The number of threads. None or -1 is all that the process may use.
        progress : bool, optional
            Whether to show a bar. By default one shows after two seconds in a terminal or notebook.
        """
        self._check_parameters()
        with open_job(n_threads, progress) as job:
            return self._embed(Corpus(Samples.of(texts, "texts")), job, needs_width=True)

    def _encoder(self) -> OnnxEncoder | ObjectEncoder:
        if not self._has_files:
            return ObjectEncoder(self.model)
        digest = getattr(self, "digest_", None)
        with_settings = digest is None or digest.startswith(DIGEST_MARK)
        for place in self._folders() or [getattr(self, "folder_", os.fspath(self.model))]:
            for files in find_files(place, self.file, self.revision, with_settings):
                encoder = open_encoder(files, with_settings, files.stamps())
                if digest in (None, encoder.digest):
                    return encoder
        raise ValueError(
            f"The files of the encoder {self.model} have changed since the model was fitted. "
            "Restore them, or fit again; revision= holds a name to one version"
        )

    def _folders(self) -> list[str]:
        """Return where the encoder was at the fit, and where `model` leads now, if they exist."""
        places = [getattr(self, "folder_", ""), os.fspath(self.model)] if self._has_files else []
        return [place for place in places if os.path.isdir(place)]

    def _embed(self, corpus: Corpus, job: Job, needs_width: bool = False) -> Floats:
        texts = list(corpus)
        for index, text in enumerate(texts):
            if not isinstance(text, str):
                raise corpus.refuse(index, text, "a str")
        distinct = [text for text in dict.fromkeys(texts) if text and not text.isspace()]
        kept = self._kept if hasattr(self, "texts_") else {}
        vectors = {text: kept[text] for text in distinct if text in kept}
        missing = [text for text in distinct if text not in vectors]
        if missing or self._folders():
            vectors |= self._encode(missing, job)
        if "_seen" in vars(self):
            self._seen |= vectors
        examples = [*vectors.values()][:1] or getattr(self, "vectors_", [])[:1]
        if not len(examples):
            examples = [*self._encode(["a"], job).values()] if needs_width else [np.empty(0)]
        blank = np.zeros(len(examples[0]), np.float32)
        require_memory(blank.nbytes * len(texts), "The vectors", "Use fewer texts at a time.")
        rows = [vectors.get(text, blank) for text in texts]
        return np.array(rows).reshape(len(texts), len(blank))

    def _encode(self, texts: list[str], job: Job) -> dict[str, Floats]:
        """Return these texts' vectors, from the cache or else from the encoder."""
        encoder = self._encoder()
        key = encoder.key, self.prefix, self.max_tokens
        vectors = CACHE.get(key, texts)
        # In order of length, a block's texts fall into few batches.
        missing = sorted((text for text in texts if text not in vectors), key=len)
        blocks = [missing[span] for span in spans(len(missing), _TEXTS_PER_BLOCK)]
        for block in steps(job, blocks, [sum(map(len, block)) for block in blocks]):
            raw = encoder.encode(block, self.prefix, self.max_tokens and int(self.max_tokens), job)
            norms = squared_norms(raw.astype(float))
            if len(bad := np.flatnonzero(~np.isfinite(norms))):
                raise ValueError(f"The encoder gave NaN or infinity for {block[bad[0]][:60]!r}")
            units = (raw * inverse_norms(norms)[:, None]).astype(np.float32)
            new = dict(zip(block, units, strict=True))
            # An object may be trained further, which would leave its cached vectors stale.
            if self._has_files:
                CACHE.add(key, new)
            vectors |= new
        return vectors

    @contextmanager
    def _keeping(self) -> Iterator[None]:
        self._seen: dict[str, Floats] = {}
        try:
            yield
        finally:
            seen = self.__dict__.pop("_seen")
        if seen and len(seen) != len(getattr(self, "texts_", ())):
            self.digest_ = self._encoder().digest
            if folders := self._folders():
                self.folder_ = os.path.realpath(folders[0])
            self.texts_ = list(seen)
            self.vectors_ = np.array(list(seen.values()))
            self.__dict__.pop("_kept", None)

    def _unit_rows(self, corpus: Corpus, job: Job, needs_width: bool = False) -> Floats:
        """Return the vectors in float64, with norms of 1 to that precision."""
        vectors = self._embed(corpus, job, needs_width).astype(float)
        vectors *= inverse_norms(squared_norms(vectors))[:, None]
        return vectors

    def _matrix(self, corpus: Corpus, job: Job) -> Matrix:
        return VectorMatrix(corpus, job, self._unit_rows(corpus, job))

    def _vectors(self, samples: Samples, job: Job) -> tuple[Floats, float]:
        return self._embed(Corpus(samples), job), 1.0

    def _expand(self, support: Samples, coef: Floats, job: Job) -> Expansion:
        weights = combine_rows(coef, self._unit_rows(Corpus(support), job))
        if weights.size == 0:
            return super()._expand(support, coef, job)
        return PrimalExpansion(
            self, support, coef, weights, lambda new, job: self._unit_rows(Corpus(new), job, True)
        )
