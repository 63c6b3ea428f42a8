"""The array code against pandas, torch and closed forms."""

import numpy as np
import pandas as pd
import pytest
import torch
from hypothesis import given
from hypothesis.extra.numpy import arrays
from hypothesis.strategies import floats
from scipy.stats import norm
from threadpoolctl import threadpool_limits

from magcat.oval.curves import fourier_basis
from magcat.oval.default.climatology import Climatology, harmonics_for
from magcat.oval.default.descent import Plan, fit_observed
from magcat.oval.default.drivers import Ramps
from magcat.oval.default.features import NEEDS, driver_features
from magcat.oval.default.history import WINDOWS, History
from magcat.oval.default.learning import calibrate
from magcat.oval.default.network import Network
from magcat.oval.frames import time_folds
from magcat.oval.kernels import expand, put_in_order
from magcat.oval.omni import GROUP_OF_VARIABLE, VARIABLES, hourly_means
from magcat.times import DAY, HOUR, MINUTE


@given(arrays(np.float32, (6, 3, 24), elements=floats(-128, 128, width=32)))
def test_curves_are_put_in_order_whatever_the_network_says(curves):
    put_in_order(curves)
    value, lower, upper = curves.reshape(3, 2, 3, 24)
    assert (curves <= 90).all()
    assert ((lower <= value) & (value <= upper)).all()
    assert (curves[0::2] >= curves[1::2]).all()


@pytest.mark.parametrize("harmonics", [1, 2, 3, 8])
def test_terms_expand_as_a_matrix_product(harmonics):
    rng, basis = np.random.default_rng(0), fourier_basis(harmonics)
    terms, mean = rng.random((6, len(basis), 5), np.float32), rng.random((2, 24), np.float32)
    expected, curves = terms.transpose(0, 2, 1) @ basis, np.empty((6, 5, 24), np.float32)
    expected[:2] += mean[:, None]
    expand(terms, basis, mean, np.arange(5), curves)
    np.testing.assert_allclose(curves, expected, atol=1e-5)


def test_hourly_means_match_pandas_however_they_are_batched():
    rng = np.random.default_rng(0)
    time = 1000 * DAY + np.arange(3000) * MINUTE + MINUTE // 2
    speed = np.where(rng.random(3000) < 0.72, np.nan, rng.normal(400, 50, 3000))
    hours = pd.Series(speed, pd.to_datetime(time)).resample("1h")
    expected = hours.mean().where(hours.count() >= 15)
    assert 0 < expected.isna().mean() < 0.5

    def means(size):
        pieces = [slice(first, first + size) for first in range(0, 3000, size)]
        batches = [{"time": time[rows], "speed": speed[rows]} for rows in pieces]
        return hourly_means(batches, MINUTE, time[0], time[-1]).values

    np.testing.assert_allclose(means(3000)[:, VARIABLES.index("speed")], expected, atol=1e-3)
    np.testing.assert_array_equal(means(3000), means(77))


def test_a_simulated_gap_hides_the_same_features_as_a_real_one():
    values = np.random.default_rng(0).uniform(1, 9, (30, len(VARIABLES)))
    for group, needs in enumerate(NEEDS):
        features = driver_features(np.where(group == GROUP_OF_VARIABLE, np.nan, values))
        np.testing.assert_array_equal(np.isnan(features[-1]), needs)


def test_history_matches_rolling_means_and_a_fourier_transform():
    rng = np.random.default_rng(0)
    time = np.cumsum(rng.integers(100, 400, 200)) * 10**9
    latitude = rng.normal(0, 3, (200, 2, 24))
    flat = Climatology(np.zeros((2, 24), np.float32), fourier_basis(2))
    _, base = History((time, latitude), flat, 2 * MINUTE).summarise(time)
    assert 7 * MINUTE in WINDOWS
    frames = pd.DataFrame(latitude.reshape(200, -1), pd.to_datetime(time))
    means = frames.rolling("7min", closed="both").mean().to_numpy().reshape(200, 2, 24)
    spectrum = np.fft.rfft(means)[..., :3]
    np.testing.assert_allclose(base @ fourier_basis(2), np.fft.irfft(spectrum, 24), atol=1e-3)


def test_history_tells_the_jitter_between_neighbouring_frames():
    time = np.array([0, 2, 4, 40, 42]) * MINUTE
    latitude = np.array([0.0, 1, 0, 9, 6])[:, None, None] * np.ones((2, 24))
    latitude[1, :, 5:] = np.nan
    flat = Climatology(np.zeros((2, 24), np.float32), fourier_basis(2))
    inputs, _ = History((time, latitude), flat, 2 * MINUTE).summarise(time[-1:])
    # Over 120, 30, 7 and 0 minutes. The step across the gap is no jitter.
    np.testing.assert_allclose(np.exp(inputs[0, -8::2] / 2) - 0.2, [5 / 3, 3, 3, 3], rtol=1e-5)


def test_the_compiled_network_matches_torch():
    rng = np.random.default_rng(0)
    shapes = [(7, 16), 16, (16, 16), 16, (16, 30), 30]
    w1, b1, w2, b2, w3, b3 = (rng.normal(size=shape) for shape in shapes)
    inputs = rng.normal(size=(300, 7)).astype(np.float32)

    def hardswish(values):
        return torch.nn.functional.hardswish(torch.from_numpy(values)).numpy()

    expected = hardswish(hardswish(inputs @ w1 + b1) @ w2 + b2) @ w3 + b3
    network = Network(w1, b1, w2 / 6, b2, w3 / 6, b3, np.ones(1))
    np.testing.assert_allclose(network.terms(inputs).reshape(300, -1), expected, atol=1e-4)
    ramps = Ramps(inputs[:9], inputs[9:18], rng.integers(9, size=300), rng.random(300, np.float32))
    np.testing.assert_allclose(network.terms_along(ramps), network.terms(ramps.rows()), atol=1e-4)


def test_fitting_finds_the_quantiles_of_known_noise_through_missing_points():
    rng = np.random.default_rng(0)
    inputs = rng.choice(np.float32([-1, 1]), (4000, 1))
    spread = np.where(inputs > 0, 2.0, 0.5)[:, :, None]
    targets = (3 * inputs[:, :, None] + spread * rng.normal(size=(4000, 2, 24))).astype("f4")
    targets[rng.random(targets.shape) < 0.5] = np.nan
    plan = Plan(16, 800, 4e-3, weight_decay=0, dropout=0, noise=np.zeros(1, np.float32))
    with threadpool_limits(1):
        network = fit_observed(inputs, targets, np.arange(4000), fourier_basis(1), plan, rng)
    low, high = network.terms(np.float32([[-1], [1]]))[:, :, 0]
    width = norm.ppf(0.95)
    np.testing.assert_allclose(low, [-3, -3, *[0.5 * width] * 4], atol=0.1)
    np.testing.assert_allclose(high, [3, 3, *[2 * width] * 4], atol=0.1)


def test_calibration_stretches_each_cell_by_its_own_errors():
    cell = np.repeat([0, 1], 2000)
    targets = np.random.default_rng(0).normal(size=(4000, 2, 24)) * (1 + cell)[:, None, None]
    curves = np.ones((4000, 6, 24)) * np.array([0, 0, 1, 1, 1, 1])[:, None]
    stretch = calibrate(curves, targets, cell)
    np.testing.assert_array_equal(stretch[:, :2], 1)
    np.testing.assert_allclose(stretch[:2, 2:] / norm.ppf(0.95), [[1] * 4, [2] * 4], rtol=0.03)


def test_folds_are_long_blocks_of_time():
    fold = time_folds(np.arange(0, 480 * DAY, HOUR // 2))
    assert np.bincount(fold).tolist() == [120 * 48] * 4
    assert np.count_nonzero(np.diff(fold)) == 480 // 6 - 1


def test_unseen_points_of_a_frame_move_with_the_seen_ones():
    time, latitude = np.array([0, 20 * MINUTE]), np.full((2, 2, 24), np.nan)
    latitude[0], latitude[1, :, :6] = 1, 3
    flat = Climatology(np.zeros((2, 24), np.float32), fourier_basis(4))
    _, base = History((time, latitude), flat, 2 * MINUTE).summarise(time[1:])
    # The half hour's mean is 2 where seen twice and 1 elsewhere, and the last frame is 1 above it.
    np.testing.assert_allclose(base[0, :, 0], (6 * 3 + 18 * 2) / 24, atol=1e-3)


def test_only_circles_get_few_harmonics():
    angle = np.radians(15 * np.arange(24))
    circles = np.tile(90 - 5 * np.cos(angle) - np.sqrt(144 - 25 * np.sin(angle) ** 2), (9, 2, 1))
    assert harmonics_for(circles) == 2
    assert harmonics_for(circles + 0.3 * np.cos(3 * angle)) == 4
