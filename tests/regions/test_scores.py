"""The parts of the evaluation, against scikit-learn, brute force and known probabilities."""

from itertools import combinations_with_replacement

import numpy as np
import pytest
from scipy.special import softmax
from sklearn import metrics
from sklearn.calibration import calibration_curve

from magcat.regions.calibration import fit_calibration, region_probability
from magcat.regions.evaluation.beta_thresholds import fit_beta_thresholds
from magcat.regions.evaluation.blocks import deal_folds
from magcat.regions.evaluation.metrics import score_probability, score_regions
from magcat.times import DAY, HOUR, MINUTE


def test_scores_are_scikit_learns_and_no_answer_is_wrong():
    rng = np.random.default_rng(0)
    truth = rng.choice(3, 500, p=[0.7, 0.2, 0.1])
    given = np.where(rng.random(500) < 0.7, truth, rng.integers(-1, 3, 500))
    scores, options = score_regions(truth, given, 4), {"labels": range(3), "average": None}
    recall = metrics.recall_score(truth, given, **options)
    assert scores["recall"] == [*recall, None]
    assert scores["precision"] == [*metrics.precision_score(truth, given, **options), None]
    assert scores["accuracy"] == metrics.accuracy_score(truth, given)
    assert scores["balanced_accuracy"] == pytest.approx(recall.mean())
    table = metrics.confusion_matrix(truth, given, labels=[0, 1, 2, 3, -1])
    assert scores["confusion"] == table[:4].tolist()


def test_the_reliability_curve_is_scikit_learns():
    rng = np.random.default_rng(0)
    chance = rng.random(2000)
    right = rng.random(2000) < chance**2
    scores = score_probability(chance, right)
    curve = [[each["observed"], each["predicted"]] for each in scores["bins"]]
    np.testing.assert_allclose(
        np.transpose(curve), calibration_curve(right, chance, n_bins=10, strategy="uniform")
    )
    assert scores["brier"] == pytest.approx(metrics.brier_score_loss(right, chance))
    assert scores["error"] == pytest.approx(1 / 2 - 1 / 3, abs=0.02)


def test_no_other_beta_thresholds_get_more_records_right():
    rng = np.random.default_rng(0)
    truth = rng.choice([3, 0, 2], 60)
    beta = 10 ** (np.array([0, 0, 1, -1])[truth] + rng.normal(0, 0.7, 60))
    best = max(
        np.sum(np.array([3, 0, 2])[np.searchsorted(edges, beta)] == truth)
        for edges in combinations_with_replacement([0, *np.sort(beta)], 2)
    )
    assert np.sum(fit_beta_thresholds(beta, truth)(beta) == truth) == best


@pytest.mark.parametrize(("hours", "length"), [(240, DAY), (30, 2 * HOUR), (1, 20 * MINUTE)])
def test_folds_are_of_whole_days_where_there_are_enough(hours, length):
    times = np.arange(0, hours * HOUR, MINUTE).repeat(2)  # as from two spacecraft
    folds = deal_folds(times, 4)
    assert (folds.length, folds.blocks) == (length, hours * HOUR // length)
    np.testing.assert_array_equal(folds.fold, times // length % 4)
    assert deal_folds(times[:60], 4) is None


def test_a_few_records_past_midnight_are_not_a_day_to_hold_out():
    times = np.arange(0, 3 * DAY + 2 * MINUTE, MINUTE)
    assert np.bincount(deal_folds(times, 4).fold).tolist() == [1440, 1440, 1442]


def calibrated(points, truth, times):
    """The chance of region 0, for one population."""
    ones = np.ones(len(points), np.int16)
    arrays = {
        "region_weights": fit_calibration(points, ones, truth, times, (1, 3)),
        "population_region": np.int16([0]),
    }
    return lambda places: region_probability(arrays, places, np.ones(len(places)))


def test_calibration_recovers_the_probabilities_that_made_the_regions():
    rng = np.random.default_rng(0)
    points = np.float32(rng.normal(10, 3, (2000, 3)))
    chances = softmax((points - 10) @ [[0.5, -0.3, 0], [0, 0.4, 0], [0.1, 0, 0]] + [1, 0, -1], 1)
    truth = (rng.random((2000, 1)) > chances.cumsum(axis=1)).sum(axis=1)
    found = calibrated(points, truth, np.arange(2000) * 10 * MINUTE)(points)
    assert np.abs(found - chances[:, 0]).mean() < 0.025


def test_what_does_not_carry_from_day_to_day_gives_no_certainty():
    """Each day is a knot with one region, by the toss of a coin, so four can always be parted."""
    rng, day = np.random.default_rng(0), np.arange(1200) // 300
    knots = np.float32([[1, 1, 1], [1, -1, -1], [-1, 1, -1], [-1, -1, 1]])
    points = np.float32(knots[day] + rng.normal(0, 0.05, (1200, 3)))
    chance = calibrated(points, day % 2, day * DAY)(knots)
    assert np.abs(chance - 0.5).max() < 0.45
    alike = np.float32([[1, 1, 1], [1, -1, -1]])[day % 2] + points - knots[day]
    assert calibrated(alike, day % 2, day * DAY)(knots[:1]) > 0.99
