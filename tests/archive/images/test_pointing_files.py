"""Synthetic UVI files, from ingest to located frames."""

import shutil

import numpy as np
import pytest

import magcat
from image_stores import all_frames
from magcat.archive.images.status import FrameStatus
from magcat.oval.geolocation.dayglow import is_misplaced
from magcat.oval.located import frames_at
from magcat.simulate import uvi_files, uvi_orbit
from magcat.simulate.uvi import uvi_times, write_uvi
from magcat.simulate.wind import simulate_wind
from magcat.store import open_store
from magcat.times import DAY, MINUTE, to_ns

pytestmark = pytest.mark.usefixtures("threaded_client")
SPAN = ("1996-12-01", "1996-12-03")
SECOND_DAY = to_ns("1996-12-02")


@pytest.fixture(scope="module")
def truth(tmp_path_factory):
    """One day of each detector."""
    times = uvi_times(*SPAN, every="5h", burst=1)
    return write_uvi(tmp_path_factory.mktemp("raw"), simulate_wind(*SPAN), times)


@pytest.fixture(scope="module")
def store(truth, tmp_path_factory, threaded_client):
    path = tmp_path_factory.mktemp("store") / "uvi"
    magcat.ingest(truth.paths, to=path)
    return path


def named(truth, text):
    return [path for path in truth.paths if text in path.name]


def test_the_store_says_what_it_holds(truth, store):
    facts = magcat.info(store).facts
    assert (facts["title"], facts["records"]) == ("synthetic polar-uvi", len(truth.time))
    assert (facts["coordinate system"], facts["emission height in km"]) == ("AACGM-v2", 120)
    assert facts["companions"] == {
        "polar-attitude": 2 * 144,
        "polar-orbit": 2 * 1440,
        "polar-platform": 2 * 4320,
    }
    again = magcat.ingest(truth.paths, to=store)
    assert (again.read, again.unchanged, again.lacking) == (0, len(truth.paths), {})


def test_the_true_oval_is_where_the_located_frames_are_bright(truth, store):
    frames = all_frames(store)
    assert set(truth.detector) == {0, 1}
    assert frames.status.tolist() == [FrameStatus.OK] * len(truth.time)
    errors = []
    for number, image in enumerate(frames.image):
        mlat, mlt = frames.mlat[number], frames.mlt[number]
        for hour in (2, 22):
            centre = (truth.poleward[number, hour] + truth.equatorward[number, hour]) / 2
            near = (abs(mlt - hour) < 0.3) & (abs(mlat - centre) < 6)
            if near.any() and np.ptp(mlat[near]) > 11:
                light = np.maximum(image[near] - np.percentile(image[near], 70), 0)
                errors.append(np.average(mlat[near], weights=light) - centre)
    assert len(errors) >= 8
    assert np.abs(errors).max() < 0.3


@pytest.mark.parametrize(
    ("dataset", "product"),
    [("or", "polar-orbit"), ("at", "polar-attitude"), ("pa", "polar-platform")],
)
def test_a_day_without_pointing_costs_only_its_own_frames(truth, store, tmp_path, dataset, product):
    (late,) = named(truth, f"po_{dataset}_def_19961202")
    result = magcat.ingest([path for path in truth.paths if path != late], to=tmp_path / "uvi")
    assert result.lacking == {product: ["1996-12-02"]}
    frames, whole = all_frames(tmp_path / "uvi"), all_frames(store)
    is_lost = truth.time >= SECOND_DAY
    np.testing.assert_array_equal(frames.status, is_lost * FrameStatus.NO_POINTING)
    np.testing.assert_array_equal(frames.mlat[~is_lost], whole.mlat[~is_lost])
    assert np.isnan(frames.mlat[is_lost]).all()

    partitions = open_store(tmp_path / "uvi").partitions
    assert not magcat.ingest([late], to=tmp_path / "uvi").lacking
    assert open_store(tmp_path / "uvi").partitions == partitions
    np.testing.assert_array_equal(all_frames(tmp_path / "uvi").mlat, whole.mlat)


def test_frames_without_any_pointing_are_kept(truth, tmp_path):
    result = magcat.ingest(named(truth, "level1"), to=tmp_path / "uvi")
    assert "polar-orbit: no file yet for 2 of the store's days" in str(result)
    assert set(all_frames(tmp_path / "uvi").status) == {FrameStatus.NO_POINTING}


def test_pointing_may_come_first(truth, store, tmp_path):
    magcat.ingest(named(truth, "_def_"), to=tmp_path / "uvi")
    magcat.ingest(named(truth, "level1"), to=tmp_path / "uvi")
    np.testing.assert_array_equal(all_frames(tmp_path / "uvi").mlt, all_frames(store).mlt)


def test_a_pointing_file_cut_short_is_named_and_tried_again(truth, tmp_path):
    raw = shutil.copytree(truth.paths[0].parent, tmp_path / "raw")
    (whole,) = named(truth, "po_pa_def_19961202")
    (raw / whole.name).write_bytes(whole.read_bytes()[:20_000])
    with pytest.raises(magcat.IncompleteError, match=f"{whole.name}: cut short") as raised:
        magcat.ingest([raw], to=tmp_path / "uvi")
    assert raised.value.result.records == len(truth.time)
    shutil.copy(whole, raw)
    assert magcat.ingest([raw], to=tmp_path / "uvi").read == 1
    assert not all_frames(tmp_path / "uvi").status.any()


@pytest.mark.parametrize("order", [1, -1])
def test_a_definitive_orbit_outranks_any_predicted_one(truth, store, tmp_path, order):
    time = np.arange(SECOND_DAY, SECOND_DAY + DAY, MINUTE)
    position = {"GCI_POS": uvi_orbit.position_km(time + 10 * MINUTE)}
    predicted = uvi_files.write_polar_day(tmp_path, "po_or_pre", time, position, version=3)
    for paths in [truth.paths, [predicted]][::order]:
        magcat.ingest(paths, to=tmp_path / "uvi")
    np.testing.assert_array_equal(all_frames(tmp_path / "uvi").mlat, all_frames(store).mlat)


def test_synthetic_pointing_never_locates_real_frames(truth, tmp_path):
    (real := tmp_path / "frames.cdf").write_bytes(
        named(truth, "level1")[0].read_bytes().replace(b"SYNTHETIC\0", b"A_COMMENT\0")
    )
    magcat.ingest(named(truth, "_def_"), to=tmp_path / "uvi")
    magcat.ingest([real], to=tmp_path / "uvi")
    with pytest.raises(magcat.MagcatError, match="mixes polar-uvi with synthetic"):
        all_frames(tmp_path / "uvi")


def test_single_frames_are_located_as_in_a_stream(truth, store):
    chosen = frames_at(open_store(store), truth.time[[-1, 1]])
    np.testing.assert_array_equal(chosen.mlt, all_frames(store).mlt[[-1, 1]])
    with pytest.raises(magcat.MagcatError, match="has no frame at 1996-12-02"):
        frames_at(open_store(store), [SECOND_DAY + 1])


def test_every_simulated_fault_is_found_and_no_other(tmp_path):
    times = uvi_times(*SPAN, every="1h", burst=4)[:115]
    truth = write_uvi(tmp_path, simulate_wind(*SPAN), times)
    magcat.ingest(truth.paths, to=tmp_path / "uvi")
    frames = all_frames(tmp_path / "uvi")
    assert len(set(truth.status)) == 6
    np.testing.assert_array_equal(frames.time, truth.time)
    np.testing.assert_array_equal(frames.status, truth.status)


@pytest.mark.parametrize("month", ["01", "03", "06", "08", "10"])
def test_in_every_season_only_mirrored_frames_have_misplaced_dayglow(tmp_path, month):
    span = f"1997-{month}-20", f"1997-{month}-21"
    times = uvi_times(*span, every="90min", burst=1)
    truth = write_uvi(tmp_path, simulate_wind(*span), times, faults=False)
    magcat.ingest(truth.paths, to=tmp_path / "uvi")
    frames = all_frames(tmp_path / "uvi")
    assert not frames.status.any()
    turned = frames.image[:, ::-1, ::-1].copy()
    caught = list(map(is_misplaced, turned, frames.solar_zenith, frames.view_zenith, strict=True))
    assert np.mean(caught) > 0.75


def test_summer_frames_with_hardly_any_night_in_view_are_not_called_misplaced(tmp_path):
    """Even their darkest quarter is sunlit, and holds the oval or lies near the limb."""
    span = "1997-06-05", "1997-06-07"
    times = uvi_times(*span, every="1h", burst=1)
    truth = write_uvi(tmp_path, simulate_wind(*span), times, faults=False)
    magcat.ingest(truth.paths, to=tmp_path / "uvi")
    frames = all_frames(tmp_path / "uvi")
    assert (np.nanquantile(frames.solar_zenith, 0.9, axis=(1, 2)) < 90).sum() >= 5
    assert not frames.status.any()
