"""Probabilities mean what they say, on generated texts that only partly tell their class."""

import numpy as np
import pytest
from support import random_texts

import strkern as sk
from strkern._learners.labels import one_vs_rest_problem, read_targets

WORDS = np.array(random_texts(400, 7, "abcdefghijkl"))


def generated(n, shares, seed, reliability=0.35):
    random = np.random.default_rng(seed)
    y = random.choice(len(shares), n, p=shares)
    cues = np.where(random.random(n) < reliability, [f"sign{'xyzw'[k] * 2}" for k in y], "")
    return [f"{' '.join(random.choice(WORDS, 6))} {cue}" for cue in cues], y


@pytest.mark.parametrize("shares", [(0.6, 0.27, 0.12, 0.01), (0.98, 0.02)])
def test_mean_probabilities_are_the_shares(shares):
    X, y = generated(3000, shares, 0)
    model = sk.KernelClassifier().fit(X, y)
    new, _ = generated(1500, shares, 1)
    chances = model.predict_proba(new)
    np.testing.assert_allclose(chances.mean(axis=0), shares, rtol=0.1, atol=0.012)
    assert (chances.argmax(axis=1) == model.predict(new)).all()
    assert model.temperature_ > 0


@pytest.mark.parametrize("shares", [(0.93, 0.07), (0.8, 0.14, 0.06)])
def test_balanced_classes_get_equal_shares(shares):
    model = sk.KernelClassifier(class_weight="balanced").fit(*generated(2500, shares, 0))
    even = np.full(len(shares), 1 / len(shares))
    new, truth = generated(1500, even, 1)
    chances = model.predict_proba(new)
    np.testing.assert_allclose(chances.mean(axis=0), even, atol=0.06)
    assert chances.max(axis=1).mean() == pytest.approx(model.score(new, truth), abs=0.06)


@pytest.mark.parametrize(
    "kernel", [None, sk.RBFKernel(sk.BagKernel())], ids=["explicit", "implicit"]
)
def test_copies_do_not_make_it_sure(kernel):
    X, y = generated(500, (0.5, 0.5), 0)
    again = X if kernel else [text.upper() for text in X]
    model = sk.KernelClassifier(kernel).fit(X + again + X, np.tile(y, 3))
    new, truth = generated(1500, (0.5, 0.5), 1)
    assert model.predict_proba(new).max(axis=1).mean() < model.score(new, truth) + 0.06


def test_holdouts_keep_copies_together_and_leave_each_class():
    y = np.arange(60) % 4 // 3 + (np.arange(60) == 59)
    first_copies = np.where(np.arange(60) < 40, np.arange(60) % 20, np.arange(60))
    problem = one_vs_rest_problem(read_targets(y, 60), None, None)
    holdouts = problem.holdouts(first_copies, np.random.RandomState(0))
    assert len(np.concatenate(holdouts)) == len(set(np.concatenate(holdouts))) > 50
    for held_out in holdouts:
        assert set(np.delete(y, held_out)) == {0, 1, 2}
        assert not set(first_copies[held_out]) & set(np.delete(first_copies, held_out))


def test_balanced_evens_out_the_total_weights():
    y, weights = np.arange(40) % 4 // 3, np.linspace(0, 0.01, 40)
    problem = one_vs_rest_problem(read_targets(y, 40), "balanced", weights)
    np.testing.assert_allclose(problem.classes @ problem.sample_weights, weights.sum() / 2)


@pytest.mark.parametrize(("weight", "seed"), [(0, 0), (1e-3, 2)])
def test_a_class_of_almost_no_weight_does_not_stall_the_calibration(weight, seed):
    random = np.random.default_rng(0)
    y = random.choice(3, 5000, p=[0.7, 0.29, 0.01])
    texts = [
        " ".join(f"w{random.integers(60) + 8 * label * (random.random() < 0.5)}x" for _ in range(6))
        for label in y
    ]
    model = sk.KernelClassifier(class_weight={2: weight}, random_state=seed)
    shares = model.fit(texts[:2000], y[:2000]).predict_proba(texts[2000:]).mean(axis=0)
    np.testing.assert_allclose(shares, [0.7, 0.3, 0], atol=0.05)
