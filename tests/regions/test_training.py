import shutil

import numpy as np
import pytest

from magcat import MagcatError
from magcat.modelfile import load_model
from magcat.regions import Status, classify, drawing, train
from magcat.regions.steps import scratch
from magcat.store import open_store
from magcat.times import HOUR, MINUTE, iso


def test_the_model_hangs_on_data_and_seed_alone(tail, model, tmp_path):
    store, potential = tail.peace(span=37 * MINUTE), tail.efw(span=HOUR)
    train(store, to=tmp_path / "same", potential=potential, samples=4000, workers=1)
    assert load_model(tmp_path / "same").digest == load_model(model).digest


def test_the_sample_spans_the_period_and_holds_only_usable_records(tail, model, tmp_path):
    catalog = classify(tail.store, model=model, to=tmp_path / "c", potential=tail.potential).catalog
    times, found = load_model(model).arrays["sample_time"], open_store(catalog).select().read()
    assert (found["status"][np.isin(found["time"], times)] <= Status.OUTLIER).all()
    usable = found["time"][found["status"] <= Status.OUTLIER]
    shares = np.histogram(times, np.quantile(usable, np.linspace(0, 1, 9)))[0] / len(times)
    np.testing.assert_allclose(shares, 1 / 8, atol=0.015)


def test_a_sample_too_large_for_memory_is_the_same_sample(tail, tmp_path, monkeypatch):
    """Its records beyond the core go straight to the grid, and into a file."""
    stores = [tail.store, tail.peace(spacecraft="C3", span=HOUR)]
    potential = [tail.potential, tail.efw(spacecraft="C3")]
    options = {"potential": potential, "samples": 6000, "epochs": 3, "populations": 4}
    small = load_model(train(stores, to=tmp_path / "small", **options).model)
    monkeypatch.setattr(drawing, "CORE_RECORDS", 2000)
    monkeypatch.setattr(drawing, "flux_floor", lambda *_: float(small.arrays["flux_floor"][0]))
    monkeypatch.setattr(scratch, "MOST_BYTES_IN_MEMORY", 0)
    large = load_model(train(stores, to=tmp_path / "large", **options).model)
    assert large.scores == small.scores
    assert len(large.arrays["sample_time"]) <= 2000 < large.training["records"]
    assert sorted(path.name for path in tmp_path.iterdir()) == ["large", "small"]


def test_records_with_no_flux_take_no_room_in_the_sample(tail, tmp_path):
    records, options = tail.records, {"samples": 1000, "epochs": 1}
    blank = np.arange(len(records["time"])) % 5 > 0
    holed = tail.peace(records | {"flux": np.where(blank[:, None, None], np.nan, records["flux"])})
    stores = {"holed": holed, "without": tail.peace(rows=~blank)}
    found, wanted = (
        load_model(train(s, to=tmp_path / n, **options).model) for n, s in stores.items()
    )
    assert found.training["records"] == 1000
    assert found.digest == wanted.digest
    assert found.training["usable_records"] == wanted.training["usable_records"]


@pytest.mark.parametrize(("spacecraft", "factor"), [("C2", 1.19), ("MMS1", 1)])
def test_only_clusters_potential_is_raised(tail, tmp_path, spacecraft, factor):
    store, potential = (write(spacecraft=spacecraft) for write in (tail.peace, tail.efw))
    train(store, to=tmp_path / "m", potential=potential, samples=1100, pca_of="flux")
    assert load_model(tmp_path / "m").settings["potential_factor"] == factor


def test_each_store_is_trained_with_its_own_potential(tail, tmp_path):
    middle = tail.records["time"][3000]
    other, other_volts = (
        tail.peace(spacecraft="C3"),
        tail.efw(rows=tail.volts["time"] < middle, spacecraft="C3"),
    )
    train([tail.store, other], to=tmp_path / "m", potential=[other_volts, tail.potential], epochs=1)
    trained = load_model(tmp_path / "m")
    times, counts = np.unique(trained.arrays["sample_time"], return_counts=True)
    assert set(counts[times < middle - HOUR // 60]) == {2}
    assert set(counts[times > middle + HOUR // 60]) == {1}
    assert trained.settings["spacecraft"] == ["C3", "C4"]


def test_a_model_is_kept_unless_retrained(tail, model, tmp_path):
    path = shutil.copy(model, tmp_path / "m")
    options = {"to": path, "potential": tail.potential, "samples": 4000}
    assert "kept the existing model" in str(train(tail.store, **options))
    with pytest.raises(MagcatError, match="seed is 0, not 1"):
        train(tail.store, seed=1, **options)
    assert path.read_bytes() == model.read_bytes()
    assert not train(tail.store, seed=1, retrain=True, **options).kept
    assert load_model(path).digest != load_model(model).digest


def test_one_population_is_said_plainly_and_no_potential_is_remembered(tail, tmp_path):
    records = tail.records
    noise = np.random.default_rng(0).lognormal(0, 0.2, records["flux"].shape)
    steady = {name: np.broadcast_to(records[name][0], records[name].shape) for name in records}
    store = tail.peace(
        steady | {"time": records["time"], "flux": np.float32(steady["flux"] * noise)}
    )
    result = train(store, to=tmp_path / "m", samples=3000)
    assert len(result.populations) == 1
    assert "cannot tell regions apart" in str(result)
    with pytest.raises(MagcatError, match="trained without the spacecraft potential"):
        classify(tail.store, model=tmp_path / "m", to=tmp_path / "c", potential=tail.potential)
    assert (
        "no_potential" not in classify(tail.store, model=result.model, to=tmp_path / "c").statuses
    )


def test_training_refuses(tail, tmp_path):
    def refuses(cause, stores, **options):
        with pytest.raises(MagcatError, match=cause):
            train(stores, to=tmp_path / "m", **options)
        assert not (tmp_path / "m").exists()

    records = tail.records
    refuses("at least 1,000 usable records", tail.store, stop=iso(records["time"][500]))
    refuses("no records between start and stop", tail.store, start="2010")
    refuses(r"found 0 .*bad_quality", tail.peace(records | {"quality": records["quality"] * 0}))
    refuses(r"found 0 .*incomplete", tail.peace(records | {"flux": records["flux"] * np.nan}))
    refuses("where distributions is needed", tail.potential)
    refuses("its instrument is", [tail.store, tail.peace(attrs=tail.attrs | {"instrument": "x"})])
    both = [tail.store, tail.peace(spacecraft="C1")]
    refuses("no potential of C1", both, potential=tail.potential)
    refuses("second potential of C4", tail.store, potential=[tail.potential, tail.efw()])
