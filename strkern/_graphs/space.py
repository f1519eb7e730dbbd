"""What every graph kernel shares: reading graphs, and numbering their features alike."""

from collections.abc import Hashable
from typing import Any

from .._core.counted import CountedKernel
from .._core.features.evidence import Evidence, Ranking, unsplit
from .._core.features.occurrences import CountedSpace, Occurrences
from .._core.features.space import Counts
from .._core.runtime.job import Job
from .._core.runtime.parameters import check_flag
from .._core.runtime.types import Floats, Integers
from .._core.samples.containers import Corpus, Samples
from .._core.samples.sequences import Numbering
from .._core.samples.vocabulary import Vocabulary
from .graph import Graphs, encode_graphs


class GraphKernel(CountedKernel):
    """The base of the graph kernels. A subclass finds the features, and names them."""

    node_label: Hashable
    edge_label: Hashable | None = None
    _reads = "graph"
    _counting = "count"

    def _check_parameters(self) -> None:
        check_flag("normalize", self.normalize)
        if not all(isinstance(name, Hashable) for name in (self.node_label, self.edge_label)):
            raise TypeError("node_label and edge_label must each name one attribute")

    def _space(self) -> CountedSpace:
        return GraphSpace(self)

    def _occurrences(self, graphs: Graphs, numbering: Numbering, job: Job) -> Occurrences:
        raise NotImplementedError

    def _names(self, space: "GraphSpace", features: Integers, job: Job) -> list[str]:
        raise NotImplementedError


class GraphSpace(CountedSpace):
    def __init__(self, kernel: GraphKernel) -> None:
        super().__init__(kernel._counting)
        self.kernel, self.numbering, self.is_kept = kernel, Numbering(), False

    def learn(self, support: Samples, job: Job) -> Counts:
        # A stored vectorizer must find the same numbering again. A matrix never shows it.
        self.is_kept = True
        return super().learn(support, job)

    def _encode(self, corpus: Corpus) -> Graphs:
        return encode_graphs(corpus, self.kernel.node_label, self.kernel.edge_label)

    def first_occurrences(self, corpus: Corpus, job: Job) -> Occurrences:
        self.graphs = self._encode(corpus)
        self.graphs = self.graphs.in_order() if self.is_kept else self.graphs
        self.nodes, self.edges = Vocabulary(self.graphs.labels), Vocabulary(self.graphs.edge_labels)
        return self.kernel._occurrences(self.graphs, self.numbering, job)

    def occurrences(self, samples: Samples, job: Job) -> Occurrences:
        own = self._encode(Corpus(samples))
        labels, edge_labels = self.nodes.extend(own.labels), self.edges.extend(own.edge_labels)
        graphs = own._replace(labels=labels, edge_labels=edge_labels)
        return self.kernel._occurrences(graphs, Numbering(self.numbering), job)

    def spell(self, features: Integers, job: Job) -> list[Any]:
        return self.kernel._names(self, features, job)

    def evidence(
        self, sample: Samples, counts: Counts, credits: Floats, n: int, job: Job
    ) -> Evidence:
        return unsplit(credits.sum())

    def strongest(self, support: Counts, weights: Floats, n: int, job: Job) -> Ranking:
        return []
