"""k-mer kernels as explicit features. A symbol of -1 is a gap, which no window spans."""

cimport cython
from libcpp.vector cimport vector

from .._core.gram.postings cimport Collector, Occurrence, Posting
from .._core.runtime.common cimport PairTable, i32, i64, trailing_zeros, u64, u8
from .._core.runtime.job cimport tick
from .._core.samples.sequences cimport Sequences, length_of, symbols_of


@cython.final
cdef class MaskedWindows(Collector):
    """A part keeps some positions of each window, and a feature is what those positions read.

    Windows at Hamming distance d agree under every mask that hides their d differences, so sums of
    such parts give any weights by distance (Kuksa et al. 2008), without listing all k-mers.
    """

    cdef Sequences sequences
    cdef const u8[:, ::1] kept
    cdef const double[::1] weights
    cdef i64 window, bits, symbols_per_word
    cdef vector[u64] masks, history
    cdef PairTable readings

    def __init__(self, Sequences sequences, kept, weights):
        self.sequences, self.kept, self.weights = sequences, kept, weights
        self.window = kept.shape[1]
        self.bits = max(1, (len(sequences.vocabulary) - 1).bit_length())
        self.symbols_per_word = 64 // self.bits

    cdef double weight(self, i64 part, i32 key) noexcept nogil:
        return self.weights[part]

    cdef i64 find_occurrences(self, i64 part) except -1 nogil:
        cdef i64 back, position, since_gap
        cdef const i32* x
        cdef u64 recent = 0
        cdef i32 sample
        self.masks.assign(<size_t>((self.window - 1) // self.symbols_per_word + 1), 0)
        for back in range(self.window):
            if self.kept[part, back]:
                self.masks[back // self.symbols_per_word] |= (
                    ((<u64>1 << self.bits) - 1) << (back % self.symbols_per_word * self.bits)
                )
        self.readings.reset(self.readings.size())
        for sample in range(self.sequences.n_samples):
            x, since_gap = symbols_of(self.sequences, sample), 0
            self.history.resize(length_of(self.sequences, sample))
            for position in range(length_of(self.sequences, sample)):
                since_gap = since_gap + 1 if x[position] >= 0 else 0
                recent = self.history[position] = recent << self.bits | <u64>max(x[position], 0)
                if since_gap >= self.window:
                    self.occurrences.push_back(Occurrence(key=self.read(position), sample=sample))
                tick(self, 4)
        return self.readings.size()

    cdef inline i32 read(self, i64 position) except -1 nogil:
        """Number the masked window that ends here, one 64-bit word of it at a time."""
        cdef u64 word = self.history[position] & self.masks[0]
        cdef i32 key = self.readings.intern(<i32>(word >> 32), <i32>word)
        cdef size_t index
        for index in range(1, self.masks.size()):
            word = self.history[position - index * self.symbols_per_word] & self.masks[index]
            key = self.readings.intern(self.readings.intern(key, <i32>(word >> 32)), <i32>word)
        return key


@cython.final
cdef class Neighbourhoods(Collector):
    """The mismatch kernel's own features, for when all k-mers of the alphabet are few.

    `neighbours` lists, for each k-mer read as a number in base σ, those that count toward it. A
    feature's postings are merged from theirs. The parts split the features evenly.
    """

    cdef Sequences sequences
    cdef const i32[:, ::1] neighbours
    cdef i64 window, base
    cdef vector[i32] counts  # by sample
    cdef vector[u64] present  # a bit for each sample with a count

    def __init__(self, Sequences sequences, i64 window, neighbours):
        self.sequences, self.window, self.neighbours = sequences, window, neighbours
        self.base = len(sequences.vocabulary)
        self.counted.resize(sequences.n_samples)
        self.counts.resize(sequences.n_samples)
        self.present.resize(sequences.n_samples // 64 + 1)

    cdef int collect(self, i64 part, i64 item) except -1 nogil:
        cdef i64 n_kmers = self.neighbours.shape[0], feature, size
        if self.ends.empty():
            self.sort(self.find_occurrences(part))
        for feature in range(n_kmers * part // self.n_parts, n_kmers * (part + 1) // self.n_parts):
            size = self.merge(feature)
            if size:
                self.add_list(size, 1, item)
        return 0

    cdef i64 find_occurrences(self, i64 part) except -1 nogil:
        """Of the k-mers themselves, for all the parts."""
        cdef i64 top = self.neighbours.shape[0] // self.base, position, since_gap, kmer
        cdef const i32* x
        cdef i32 sample
        for sample in range(self.sequences.n_samples):
            x, since_gap, kmer = symbols_of(self.sequences, sample), 0, 0
            for position in range(length_of(self.sequences, sample)):
                since_gap = since_gap + 1 if x[position] >= 0 else 0
                if position >= self.window:
                    kmer -= top * max(x[position - self.window], 0)
                kmer = kmer * self.base + max(x[position], 0)
                if since_gap >= self.window:
                    self.occurrences.push_back(Occurrence(key=kmer, sample=sample))
                tick(self, 2)
        return self.neighbours.shape[0]

    cdef i64 merge(self, i64 feature) except -1 nogil:
        """Put the feature's postings in `counted`, and return their number."""
        cdef const i32* samples = self.samples.data()
        cdef i32* counts = self.counts.data()
        cdef u64* present = self.present.data()
        cdef i64 index, kmer, position, size = 0
        cdef u64 sample, word, bits
        for index in range(self.neighbours.shape[1]):
            kmer = self.neighbours[feature, index]
            for position in range(self.ends[kmer], self.ends[kmer + 1]):
                sample = samples[position]
                counts[sample] += 1
                present[sample >> 6] |= <u64>1 << (sample & 63)
            tick(self, 4 + self.ends[kmer + 1] - self.ends[kmer])
        for word in range(self.present.size()):
            bits, present[word] = present[word], 0
            while bits:
                sample = 64 * word + trailing_zeros(bits)
                self.counted[size] = Posting(sample=sample, count=counts[sample])
                counts[sample] = 0
                size += 1
                bits &= bits - 1
        return size
