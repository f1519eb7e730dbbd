"""A linear model's weights for up to eight outputs, the lanes, side by side in float32."""

cimport cython
from libc.math cimport copysignf, fabsf

import numpy as np

from .._core.features.products cimport fill_multipliers
from .._core.runtime.alignment cimport aligned_array
from .._core.runtime.common cimport i32, i64, prefetch, u8
from .._core.runtime.job cimport Worker

cdef enum:
    SAMPLES_PER_ITEM = 64
    FEATURES_PER_ITEM = 1 << 14
    ROWS_PER_ITEM = 1 << 11


@cython.final
cdef class LaneTable:
    """A term's shared features, each with its primal weight w and kernel weight W in each lane.

    It starts with w = 0, and W as `weights` times any `multipliers` from the `first` output on.
    """

    def __init__(self, SharedRows rows, weights, int width, multipliers, int first, Job job):
        self.cells = aligned_array((rows.n_features + 1, 2, width), np.float32)
        self.data = &self.cells[0, 0, 0]
        self.rows = rows
        self.multipliers = multipliers
        self.width = width
        self.first = first
        self.n_used = width if multipliers is None else min(width, multipliers.n_outputs - first)
        job.run(lambda: TableFiller(self, weights), rows.n_features // FEATURES_PER_ITEM + 1)

    def weights(self, int lane):
        return np.asarray(self.cells)[:self.rows.n_features, 1, lane].astype(float)

    def add(self, float[:, ::1] steps, Job job):
        """Add each sample's row, times its step in each lane and times W, to w."""
        cdef i64 i, k
        cdef bint moves
        with nogil:
            for i in range(self.rows.n_samples):
                moves = False
                for k in range(self.width):
                    moves |= steps[i, k] != 0
                if moves:
                    over_lanes(
                        self.rows.rows[i], self.data, LANE_ADD, &steps[i, 0], self.width, job.avx2
                    )
                    job.poll()

    def whole_weights(self, features, double n_levels):
        """Return these features' w as the CSR arrays of whole numbers, and each lane's step.

        The feature -1 has no weights.
        """
        cdef const i32[::1] chosen = features.astype(np.int32)
        cdef i64 n_chosen = chosen.shape[0], n_entries = 0, index, k
        cdef const float* cell
        steps = np.full(self.width, 1e-30, np.float32)
        starts = np.zeros(n_chosen + 1, np.int32)
        lanes = np.empty(n_chosen * self.width + 1, np.uint8)
        values = np.empty(len(lanes), np.int32)
        cdef float[::1] factors = steps
        cdef i32[::1] start_view = starts, value_view = values
        cdef u8[::1] lane_view = lanes
        with nogil:
            for index in range(self.rows.n_features):
                for k in range(self.width):
                    factors[k] = max(factors[k], fabsf(self.cells[index, 0, k]))
            for k in range(self.width):
                factors[k] = n_levels / factors[k]
            for index in range(n_chosen):
                prefetch(self.data + 2 * self.width * max(chosen[min(index + 16, n_chosen - 1)], 0))
                cell = self.data + 2 * self.width * max(chosen[index], 0)
                for k in range(self.width if chosen[index] >= 0 else 0):
                    value_view[n_entries] = <i32>(cell[k] * factors[k] + copysignf(0.5, cell[k]))
                    lane_view[n_entries] = k
                    n_entries += value_view[n_entries] != 0
                start_view[index + 1] = n_entries
        return (values, lanes, starts), 1 / steps.astype(float)

    def copy_model(self, LaneTable other):
        """Take the w that the other's coefficients would give under this W."""
        cdef i64 feature, k
        cdef float weight
        with nogil:
            for feature in range(self.rows.n_features):
                for k in range(self.width):
                    weight = max(other.cells[feature, 1, k], <float>1e-37)
                    self.cells[feature, 0, k] = other.cells[feature, 0, k] * (
                        self.cells[feature, 1, k] / weight
                    )

    def self_values(self, samples, Job job):
        """Return Σ value² · W over the shared features, for each of these samples and each lane."""
        return self.sums(LANE_SQUARES, samples, job)

    def scores(self, samples, Job job):
        """Return Σ value · w, likewise."""
        return self.sums(LANE_DOT, samples, job)

    cdef sums(self, LaneStep step, samples, Job job):
        sums = np.zeros((len(samples), self.width), np.float32)
        job.run(lambda: RowSummer(self, step, samples, sums), len(sums) // SAMPLES_PER_ITEM + 1)
        return sums

    def singleton_values(self, samples, is_held_out):
        """Return Σ value² · W over the singletons, which are unseen if their sample is held out."""
        owners = np.where(is_held_out, -1, samples)
        factors = self.multipliers.of_singletons(owners, self.first, self.width)
        factors *= self.rows.singleton_values[samples, None].astype(np.float32)
        return factors


cdef class TableFiller(Worker):
    cdef LaneTable table
    cdef const double[::1] weights

    def __init__(self, table, weights):
        self.table = table
        self.weights = weights

    cdef int run(self, i64 item) except -1 nogil:
        cdef i64 start = item * FEATURES_PER_ITEM, feature, k
        cdef float factors[MAX_WIDTH]
        for k in range(MAX_WIDTH):
            factors[k] = k < self.table.n_used
        for feature in range(start, min(start + FEATURES_PER_ITEM, self.table.rows.n_features)):
            if self.table.multipliers is not None:
                fill_multipliers(
                    self.table.multipliers, feature, self.table.first, self.table.n_used, factors
                )
            for k in range(self.table.width):
                self.table.cells[feature, 0, k] = 0
                self.table.cells[feature, 1, k] = self.weights[feature] * factors[k]


cdef class RowSummer(Worker):
    cdef LaneTable table
    cdef LaneStep step
    cdef const i64[::1] samples
    cdef float[:, ::1] sums

    def __init__(self, table, step, samples, sums):
        self.table = table
        self.step = step
        self.samples = samples
        self.sums = sums

    cdef int run(self, i64 item) except -1 nogil:
        cdef i64 start = item * SAMPLES_PER_ITEM, index
        for index in range(start, min(start + SAMPLES_PER_ITEM, self.sums.shape[0])):
            over_lanes(
                self.table.rows.rows[self.samples[index]], self.table.data, self.step,
                &self.sums[index, 0], self.table.width, self.job.avx2,
            )


def join_groups(list groups, Job job):
    """Return the CSR arrays that have these groups' `whole_weights` side by side."""
    starts = sum([group[2] for group in groups], np.zeros(1, np.int64))
    values, outputs = np.empty((2, starts[len(starts) - 1]), np.int32)

    def join_rows(i64 item, _):
        cdef i64 first = item * ROWS_PER_ITEM, group, row, entry
        cdef i64[::1] cursors = starts[first:first + ROWS_PER_ITEM + 1].copy()
        cdef i32[::1] all_values = values, all_outputs = outputs, group_values, group_starts
        cdef u8[::1] lanes
        for group in range(len(groups)):
            group_values, lanes, group_starts = groups[group]
            with nogil:
                for row in range(cursors.shape[0] - 1):
                    for entry in range(group_starts[first + row], group_starts[first + row + 1]):
                        all_values[cursors[row]] = group_values[entry]
                        all_outputs[cursors[row]] = group * MAX_WIDTH + lanes[entry]
                        cursors[row] += 1

    job.map(join_rows, (len(starts) - 1) // ROWS_PER_ITEM + 1)
    return values, outputs, starts
