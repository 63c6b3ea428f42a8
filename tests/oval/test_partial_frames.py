"""The default model on what images give: few frames, part of the oval, and no circles."""

import numpy as np
import pytest

from magcat.oval import OvalModel, Status
from magcat.oval.curves import CURVES
from magcat.oval.omni import hourly_means
from magcat.simulate import BOUNDARIES, simulate_wind
from magcat.times import DAY, HOUR, MINUTE

MLT = np.arange(24)
NOON = (MLT >= 10) & (MLT <= 14)


@pytest.fixture(scope="module")
def seen():
    """An oval with a bulge at 23 MLT, whose poleward side the camera never sees at noon."""
    rng, wind = np.random.default_rng(0), simulate_wind("2001-01-01", "2001-02-01", faults=False)
    omni = hourly_means([{"time": wind.time + HOUR // 2, **wind.values}], HOUR, *wind.time[[0, -1]])
    bursts = np.arange(wind.time[0] + DAY, wind.time[-1] - DAY, 3 * HOUR)
    time = (bursts[:, None] + 2 * MINUTE * np.arange(3)).ravel()
    truth = np.stack([circle.latitude(wind, time, MLT) for circle in BOUNDARIES.values()], axis=1)
    truth[:, 0] += 3 * np.exp(4 * (np.cos((MLT - 23) * np.pi / 12) - 1))
    hidden = (MLT - rng.integers(24, size=(len(bursts), 1)).repeat(3, axis=0)) % 24 >= 11
    observed = np.where(hidden[:, None], np.nan, truth + rng.normal(0, 0.5, truth.shape))
    observed[:, 0, NOON] = np.nan
    observed[::100, 0, 12] = 55  # noise, taken for aurora
    model = OvalModel(omni).fit(time[:400], observed[:400])
    return model, time[400:], truth[400:], observed[400:]


def test_a_few_hundred_partial_frames_teach_the_whole_shape(seen):
    model, time, truth, observed = seen
    rows = model.catalog(time)
    assert model.description_["harmonics"] == 4
    assert (rows["status"] == Status.OK).mean() > 0.9
    for at, name in enumerate(BOUNDARIES):
        error, spread = rows[name] - truth[:, at], truth[:, at] - truth[:, at].mean(axis=0)
        assert np.nanmean(np.abs(error)) < 0.45 * np.abs(spread).mean()
        assert np.abs(np.nanmean(error[:, ~NOON], axis=0)).max() < 0.5
        inside = (rows[f"{name}_p05"] <= observed[:, at]) & (observed[:, at] <= rows[f"{name}_p95"])
        assert 0.84 < inside[np.isfinite(observed[:, at] + rows[name])].mean() < 0.96


def test_a_sector_that_was_never_seen_gets_no_values(seen):
    model, time, _, _ = seen
    rows = model.catalog(time)
    for name in CURVES:
        missing = np.isnan(rows[name][rows["status"] == Status.OK])
        assert (missing == (NOON & name.startswith("poleward"))).all()
    assert "at 10 to 14 MLT" in model.limits_["poleward"]
    assert model.scores_["OMNI alone"]["by_mlt"]["mae"]["poleward"][12] is None
