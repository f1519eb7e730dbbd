"""The hinge loss on a whole Gram matrix, by scikit-learn's libsvm."""

import warnings
from multiprocessing.pool import ThreadPool

import numpy as np
from scipy import sparse
from sklearn import config_context
from sklearn.exceptions import ConvergenceWarning
from sklearn.svm import SVC

from ..._core.runtime.job import Job
from ..._core.runtime.progress import result_of, steps
from ..._core.runtime.types import Floats
from .problem import Problem, Solution

# Left alone, it can run for hours. A step costs about a nanosecond a sample, or several.
_MAX_STEPS, _MAX_WORK = 10**7, 2 * 10**10
_MAX_GAP = 0.05


def solve_by_libsvm(
    gram: Floats, signs: Floats, C: float, weights: Floats, job: Job
) -> list[Solution]:
    _check_fits_libsvm(gram)
    max_iter = max(min(_MAX_STEPS, _MAX_WORK // len(gram)), 100 * len(gram))

    def solve_one(signs: Floats) -> Solution:
        svm = SVC(kernel="precomputed", C=C, max_iter=max_iter, random_state=0)
        with config_context(assume_finite=True):
            svm.fit(gram, signs, weights)
        coef = np.zeros(len(signs))
        coef[svm.support_] = svm.dual_coef_[0]
        # libsvm certifies its optimum on a float32 copy of the matrix, which may not resolve it.
        problem = Problem.hinge(signs, C * weights)
        snapped = coef.copy()
        problem.snap(snapped)
        gap = problem.gap(snapped, (sparse.csr_array([coef]) @ gram)[0])
        return Solution(coef, float(svm.intercept_[0]), svm.fit_status_ == 0 and gap < _MAX_GAP)

    # libsvm ignores Ctrl-C, so it runs on daemon threads, which nothing waits for afterwards.
    with (
        warnings.catch_warnings(action="ignore", category=ConvergenceWarning),
        ThreadPool(job.n_threads) as pool,
    ):
        calls = [pool.apply_async(solve_one, [each]) for each in signs]
        return [result_of(call) for call in steps(job, calls)]


def _check_fits_libsvm(gram: Floats) -> None:
    largest = max(gram.max(), -gram.min())
    if largest > np.finfo(np.float32).max:
        raise OverflowError(
            f"The kernel reaches {largest:.2g}, beyond the float32 in which libsvm keeps it. Use "
            "normalize=True"
        )
