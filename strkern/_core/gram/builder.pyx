"""The Gram builder, which every engine runs under.

Samples are numbered through one corpus, whose first samples are the columns. Threads take strips
of rows; an engine adds up a strip's raw values, and they are scaled and stored while in cache. A
row that leaves the safe range of float64 is computed again in Wide numbers.
"""

cimport cython
from cython cimport floating
from libc.float cimport DBL_MAX, DBL_MIN
from libc.math cimport fabs
from libcpp.algorithm cimport sort
from libcpp.vector cimport vector

import numpy as np

from ..runtime.alignment cimport aligned_zeros
from ..runtime.job cimport Job
from ..samples.sequences cimport length_of


cdef extern from "mirror.hpp" namespace "strkern" nogil:
    void mirror_rows[Value](Value* values, i64 size, i64 stride, i64 first, i64 last, i64 since)

cdef extern from "normalize.hpp" namespace "strkern" nogil:
    double clipped(double value)
    void normalize_row[Result](
        Result* out, const double* values, double scale, const double* others, i64 n, bint avx2
    )

# A product of two numbers within this bound is still a float64.
cdef double SAFE = 1e150
cdef i64 ITEMS_PER_THREAD = 4

cdef enum:
    TILE = 32
    MIRROR_BAND = 256  # so that each row below is read in a run that the processor fetches ahead


cdef class Engine(Worker):
    """Adds raw kernel values to zeroed rows. A subclass gives `add_row`, or `add_strip`."""

    def __cinit__(self):
        self.strip_height = 8

    cdef int add_strip(self, const Strip* strip) except -1 nogil:
        cdef i64 r
        for r in range(strip.height):
            values = strip.values + r * strip.stride
            self.add_row(strip.rows[r], strip.start, row_stop(strip, r), values)

    cdef int add_row(self, i64 i, i64 start, i64 stop, double* values) except -1 nogil:
        """Add k(i, j) to values[j - start]."""
        raise NotImplementedError

    cdef int add_wide_row(self, i64 i, i64 start, i64 stop, Wide* values) except -1 nogil:
        raise NotImplementedError


cdef Wide product(factors) except *:
    cdef Wide total = Wide(1), square
    for base, power in factors:
        square = Wide(<double>base)
        while power:
            if power & 1:
                total = total * square
            square = square * square
            power >>= 1
    return total


cdef class SelfValues:
    """Raw k(x, x) for some samples, however large."""

    cdef vector[Wide] values

    def __init__(self, const double[::1] values):
        cdef i64 i
        for i in range(values.shape[0]):
            self.values.push_back(Wide(values[i]))

    def compute(self, make_engine, const i64[::1] samples, Job job, i64 distance=0):
        """Set the values of `samples` with a pairwise engine: each with that `distance` back."""
        cdef i64 batch = max(1, min(64, len(samples) // (ITEMS_PER_THREAD * job.n_threads)))
        cdef i64 n_batches = (len(samples) + batch - 1) // batch
        job.run(lambda: SelfWorker(make_engine(), self, samples, batch, distance), n_batches)

    def scaled(self, factors=()):
        """Return the values times the product of base ** power over `factors`, as float64."""
        cdef Wide factor = product(factors)
        return np.array([(factor * value).narrow() for value in self.values], float)

    def logarithms(self):
        """Return the logarithms, with 0 for values that are not positive."""
        return np.array([value.log() if value.mantissa > 0 else 0 for value in self.values], float)

    def signs(self):
        return np.sign([value.mantissa for value in self.values])


cdef class EngineWorker(Worker):
    cdef Engine engine

    cdef int join(self, Job job, bint leads) except -1:
        Worker.join(self, job, leads)
        return self.engine.join(job, leads)


cdef class SelfWorker(EngineWorker):
    cdef SelfValues result
    cdef const i64[::1] samples
    cdef i64 batch, distance

    def __init__(self, Engine engine, SelfValues result, samples, i64 batch, i64 distance):
        self.distance = distance
        self.engine, self.result, self.samples, self.batch = engine, result, samples, batch

    cdef int run(self, i64 item) except -1 nogil:
        cdef i64 first = item * self.batch, position, i, j
        cdef double value
        for position in range(first, min(first + self.batch, self.samples.shape[0])):
            i, value = self.samples[position], 0
            j = i - self.distance
            self.engine.add_row(i, j, j + 1, &value)
            if self.engine.has_wide_rows and not 1 / SAFE < fabs(value) < SAFE:
                self.result.values[i] = Wide(0)
                self.engine.add_wide_row(i, j, j + 1, &self.result.values[i])
            else:
                self.result.values[i] = Wide(value)


@cython.final
cdef class Scaling:
    """Turns raw values into results: divides by the norms, or else multiplies by `factors`."""

    cdef SelfValues self_values
    cdef bint normalize
    cdef Wide factor
    cdef vector[Wide] inverse_norms
    cdef vector[double] narrow_inverse_norms

    def __init__(self, SelfValues self_values, bint normalize, factors=()):
        self.self_values, self.normalize, self.factor = self_values, normalize, product(factors)
        if normalize:
            for value in self_values.values:
                self.inverse_norms.push_back(value.inverse_root())
                self.narrow_inverse_norms.push_back(self.inverse_norms.back().narrow())

    def apply(self, const i64[::1] rows, double[:, ::1] values):
        """Scale, in place, the raw values of these rows with the first columns."""
        cdef i64 r
        for r in range(values.shape[0] if values.shape[1] else 0):
            store_row(self, rows[r], 0, values.shape[1], &values[r, 0], &values[r, 0], False)

    def apply_to_pairs(self, SelfValues pairs, i64 n):
        """Return the results for each sample n + j with j, from their raw values."""
        return np.array([self.scale(n + j, j, pairs.values[n + j]) for j in range(n)], float)

    cdef double scale(self, i64 i, i64 j, Wide value) noexcept nogil:
        if self.normalize:
            return clipped((self.inverse_norms[i] * self.inverse_norms[j] * value).narrow())
        return (self.factor * value).narrow()

    cdef bint is_safe(self, i64 i, const double* values, i64 width) noexcept nogil:
        cdef Wide scale = self.inverse_norms[i] if self.normalize else self.factor
        cdef double total = 0
        cdef i64 j
        if scale.mantissa != 0 and not 1 / SAFE < scale.narrow() * scale.narrow() < SAFE:
            return False
        # Four terms a step, since the compiler may not reorder a floating-point sum.
        for j in range(0, width - 3, 4):
            total += (
                fabs(values[j]) + fabs(values[j + 1]) + fabs(values[j + 2]) + fabs(values[j + 3])
            )
        for j in range(width - width % 4, width):
            total += fabs(values[j])
        return total < SAFE


cdef void store_row(
    Scaling scaling, i64 i, i64 start, i64 stop, const double* values, floating* out, bint avx2
) noexcept nogil:
    cdef const double* inverses = scaling.narrow_inverse_norms.data()
    cdef double factor = scaling.factor.narrow()
    cdef i64 j
    if scaling.normalize:
        normalize_row(out + start, values, inverses[i], inverses + start, stop - start, avx2)
    elif DBL_MIN < factor < DBL_MAX:
        for j in range(start, stop):
            out[j] = <floating>(values[j - start] * factor)
    else:
        for j in range(start, stop):
            out[j] = <floating>scaling.scale(i, j, Wide(values[j - start]))
    store_diagonal(scaling, i, start, stop, out)


cdef void store_diagonal(Scaling scaling, i64 i, i64 start, i64 stop, floating* out) noexcept nogil:
    """Engines may leave the diagonal incomplete: an index holds only what samples share."""
    if not start <= i < stop:
        return
    if scaling.normalize:
        out[i] = scaling.self_values.values[i].mantissa > 0
    else:
        out[i] = <floating>(scaling.self_values.values[i] * scaling.factor).narrow()


cdef class StripWorker(EngineWorker):
    cdef Scaling scaling
    cdef const i64[::1] rows
    cdef double[:, :] out64
    cdef float[:, :] out32
    cdef bint single, lower
    cdef i64 height, width, n_columns
    cdef vector[char] values
    cdef vector[Wide] wide_values

    def __init__(self, Engine engine, Scaling scaling, rows, out, bint lower, height, width):
        self.engine, self.scaling, self.rows, self.lower = engine, scaling, rows, lower
        self.height, self.width, self.n_columns = height, width, out.shape[1]
        self.single = out.dtype == np.float32
        if self.single:
            self.out32 = out
        else:
            self.out64 = out

    cdef int run(self, i64 item) except -1 nogil:
        cdef i64 across = (self.n_columns + self.width - 1) // self.width
        cdef i64 down = (self.rows.shape[0] + self.height - 1) // self.height
        cdef i64 index = item // across, first, r, n_values, last_row = 0
        cdef Strip strip
        # Long and short strips of a triangle alternate, so that progress is even.
        first = self.height * (index // 2 if index % 2 else down - 1 - index // 2)
        strip.rows, strip.height = &self.rows[first], min(self.height, self.rows.shape[0] - first)
        strip.start, strip.lower = item % across * self.width, self.lower
        strip.stop = min(strip.start + self.width, self.n_columns)
        if self.lower:
            for r in range(strip.height):
                last_row = max(last_row, strip.rows[r])
            strip.stop = min(strip.stop, last_row + 1)
        if strip.stop <= strip.start:
            return 0
        # Whole tiles, so that vector loops need no remainder; an odd number, to spread the rows
        # over the cache's sets.
        strip.stride = ((strip.stop - strip.start + TILE - 1) // TILE | 1) * TILE
        n_values = (strip.height + 3) // 4 * 4 * strip.stride
        strip.values = <double*>aligned_zeros(self.values, n_values * sizeof(double))
        self.engine.add_strip(&strip)
        for r in range(strip.height):
            if self.single:
                store(self, &strip, r, &self.out32[first + r, 0])
            else:
                store(self, &strip, r, &self.out64[first + r, 0])


cdef int store(StripWorker worker, const Strip* strip, i64 r, floating* out) except -1 nogil:
    cdef i64 i = strip.rows[r], start = strip.start, stop = row_stop(strip, r), j
    cdef const double* values = strip.values + r * strip.stride
    if not worker.engine.has_wide_rows or worker.scaling.is_safe(i, values, stop - start):
        store_row(worker.scaling, i, start, stop, values, out, worker.job.avx2)
    else:
        worker.wide_values.assign(<size_t>(stop - start), Wide(0))
        worker.engine.add_wide_row(i, start, stop, worker.wide_values.data())
        for j in range(start, stop):
            out[j] = <floating>worker.scaling.scale(i, j, worker.wide_values[j - start])
        store_diagonal(worker.scaling, i, start, stop, out)


def fill_rows(make_engine, Scaling scaling, rows, out, bint lower, Job job):
    """Set out[r, j] = k(rows[r], j); with `lower`, only for j <= rows[r]. Rows are contiguous."""
    cdef Engine engine = make_engine()
    cdef i64 n_rows = out.shape[0], n_columns = out.shape[1], width = n_columns, height, down
    cdef i64 wanted = ITEMS_PER_THREAD * job.n_threads
    if n_rows == 0 or n_columns == 0:
        return
    height = max(1, min(engine.strip_height, n_rows // wanted))
    if height > 4:
        height -= height % 4
    down = (n_rows + height - 1) // height
    if engine.pairwise and down < wanted and job.n_threads > 1:
        width = (n_columns + job.n_threads - 1) // job.n_threads
    n_items = down * ((n_columns + width - 1) // width)
    job.run(
        lambda: StripWorker(make_engine(), scaling, rows, out, lower, height, width), n_items, True
    )


def mirror_band(floating[:, :] matrix, i64 first, i64 since):
    cdef i64 size = matrix.shape[0], stride = matrix.strides[0] // sizeof(floating)
    with nogil:
        mirror_rows(&matrix[0, 0], size, stride, first, min(first + MIRROR_BAND, size), since)


def mirror(matrix, i64 since, Job job):
    """Copy the lower triangle's rows, contiguous and aligned, from `since` on to the upper."""
    firsts = range(0, len(matrix), MIRROR_BAND)
    job.map(lambda band, _: mirror_band(matrix, firsts[band], since), len(firsts))


# Vectorises a dynamic program across pairs: one row's sample against a column in each lane.
#
# A table's cells depend on each other, but different pairs' tables do not. Columns are grouped by
# length, so that little of a lane is padding.

cdef class LaneEngine(Engine):
    def __init__(self, Sequences sequences, i64 n_lanes):
        self.sequences, self.n_lanes = sequences, n_lanes
        self.pairwise, self.strip_height = True, 32

    cdef int load(self, const i64* columns, i64 n_columns, i64 length) except -1 nogil:
        """Interleave these columns, padded to `length`."""
        raise NotImplementedError

    cdef int compare(self, i64 i, double* totals) except -1 nogil:
        """Add sample i's value with each loaded column."""
        raise NotImplementedError

    cdef int add_row(self, i64 i, i64 start, i64 stop, double* values) except -1 nogil:
        cdef Strip strip = Strip(&i, 1, start, stop, False, values, 0)
        return self.add_strip(&strip)

    cdef int add_strip(self, const Strip* strip) except -1 nogil:
        cdef i64 columns[MAX_LANES]
        cdef double totals[MAX_LANES]
        cdef i64 left = strip.stop - strip.start, size, lane, j, r
        self.by_length.clear()
        for j in range(strip.start, strip.stop):
            self.by_length.push_back(pair[i64, i64](length_of(self.sequences, j), j))
        sort(self.by_length.begin(), self.by_length.end())
        while left:
            size = min(left, self.n_lanes)
            for lane in range(size):
                columns[lane] = self.by_length[left - 1 - lane].second
            self.load(columns, size, self.by_length[left - 1].first)
            left -= size
            j = columns[0]
            for lane in range(size):
                j = min(j, columns[lane])
            for r in range(strip.height):
                if j >= row_stop(strip, r):
                    continue
                for lane in range(self.n_lanes):
                    totals[lane] = 0
                self.compare(strip.rows[r], totals)
                for lane in range(size):
                    strip.values[r * strip.stride + columns[lane] - strip.start] += totals[lane]
