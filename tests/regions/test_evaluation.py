"""Training against a reference, and `evaluate`, on six synthetic days whose answers are known."""

import json
import shutil
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import confusion_matrix

from context_stores import context_store
from magcat import MagcatError
from magcat.modelfile import load_model
from magcat.regions import Status, classify, evaluate, name, train
from magcat.regions.evaluation.checks import Check, Study
from magcat.regions.regridding import Grid
from magcat.regions.settings import choose_method
from magcat.store import Coordinate, Schema, Variable, open_store
from magcat.times import DAY, HOUR, MINUTE, iso, to_ns
from support import write_store

START, GRID, TABLE = to_ns("2003-08-01"), Grid(30, 20_000, 10), np.geomspace(20, 25_000, 16)
REGIONS = np.array(["lobe", "boundary", "sheet", "event"])
TEMPERATURES, BETAS = np.array([80, 500, 4000, 20_000]), np.array([0.01, 0.1, 1, 10])
# Each day has stays of 4 h, 30 min and 4 h. Only the second day ends in the event.
STAYS = [
    (START + day * DAY + first * HOUR // 2, START + day * DAY + end * HOUR // 2, region)
    for day in range(6)
    for first, end, region in [(0, 8, 0), (8, 9, 1), (9, 17, 2), *[(17, 23, 3)] * (day == 1)]
]
QUICK = {"epochs": 40, "min_population": 50}
SCHEMA = Schema(
    kind="distributions",
    product="toy",
    spacecraft="C4",
    synthetic=True,
    span=DAY,
    variables={
        "flux": Variable(dtype="float32", dims=("pitch", "bin")),
        "energy": Variable(dtype="float32", dims=("bin",)),
    },
    sizes={"pitch": 3, "bin": 16},
    coords={"pitch": Coordinate(values=(15, 90, 165))},
    attrs={"instrument": "toy", "cadence_seconds": 60.0, "grid": GRID._asdict()},
)


def listing(path, stays=STAYS, names=REGIONS, **columns):
    rows = [(iso(start), iso(stop), names[region]) for start, stop, region in stays]
    pd.DataFrame(rows, columns=["start", "stop", "label"]).assign(**columns).to_csv(path, index=0)
    return path


@pytest.fixture(scope="module")
def days(tmp_path_factory):
    folder, rng = tmp_path_factory.mktemp("days"), np.random.default_rng(0)
    times = [np.arange(start + MINUTE // 2, stop, MINUTE) for start, stop, _ in STAYS]
    truth = np.repeat([stay[2] for stay in STAYS], [len(each) for each in times])
    time, ratio = np.concatenate(times), TABLE / TEMPERATURES[truth, None, None]
    flux = (1e7 * ratio**2 * np.exp(-ratio) + 1e3) * rng.lognormal(0, 0.1, (len(time), 3, 16))
    records = {"time": time, "flux": np.float32(flux), "energy": np.float32(TABLE + 0 * flux[:, 0])}

    def context(kind, values, **attrs):
        return context_store(folder / kind, kind, time, values, cadence=60.0, **attrs)

    ones = np.ones(len(time))
    place = np.outer(ones, [-15, 0, 0])
    place[time > START + 5 * DAY] *= -1
    return SimpleNamespace(
        folder=folder,
        records=records,
        truth=truth,
        store=write_store(folder / "store", SCHEMA, records),
        reference=listing(folder / "reference.csv"),
        position=context("position", {"position": place}),
        for_beta={
            "field": context("field", {"b": np.outer(ones, [20, 0, 0]), "b_magnitude": 20 * ones}),
            "moments": context(
                "moments", {"density": BETAS[truth], "temperature": 1000 * ones}, species="ion"
            ),
        },
    )


@pytest.fixture(scope="module")
def trained(days):
    options = QUICK | days.for_beta | {"reference": days.reference, "folds": 3}
    return train(days.store, to=days.folder / "all", **options)


@pytest.fixture(scope="module")
def early(days):
    """Trained on the first three days."""
    options = QUICK | {"reference": days.reference, "folds": 0, "seeds": 1}
    return train(days.store, to=days.folder / "early", stop="2003-08-04", **options).model


def test_populations_take_the_references_regions_and_a_lone_day_is_warned_of(trained):
    assert [one["region"] for one in trained.populations] == REGIONS.tolist()
    assert [one["agreement"] for one in trained.populations] == [1] * 4
    assert [one["days"] for one in trained.populations] == [6, 6, 6, 1]
    np.testing.assert_allclose([one["beta"][1] for one in trained.populations], BETAS, rtol=0.01)
    (warning,) = trained.warnings
    assert "Population 4 comes from a single day (2003-08-02" in warning
    assert warning in str(trained)


def test_no_method_can_know_a_region_that_only_the_held_out_day_has(days, trained):
    scores, counts = trained.evaluation, np.bincount(days.truth)
    assert (scores["unit"], scores["blocks"], scores["records"]) == ("days", 6, counts.sum())
    for method in ("model", "pca", "beta"):
        recall = dict(zip(scores["regions"], scores["methods"][method]["recall"], strict=True))
        assert recall == {"lobe": 1, "boundary": 1, "sheet": 1, "event": 0}
    assert scores["methods"]["majority"]["accuracy"] == counts.max() / counts.sum()
    assert scores["outlier_share"] == pytest.approx(counts[3] / counts.sum(), abs=0.02)


def test_stability_shows_the_day_that_matters(trained):
    found = [(each["kind"], each["populations"], each["ari"] == 1) for each in trained.stability]
    same = ("days", 4, True)
    assert found == [("seed", 4, True)] * 2 + [same, ("days", 3, False), same]


def test_a_count_that_hangs_on_the_seed_is_warned_of(days, tmp_path):
    options = {"kernel": "flat", "pca_of": "codes", "bandwidth": 0.005, "min_population": 40}
    result = train(days.store, to=tmp_path / "m", seeds=3, epochs=1, **options)
    assert {check["populations"] for check in result.stability} != {len(result.populations)}
    assert "but other seeds find" in str(result)


def test_nothing_in_a_held_out_fold_changes_how_the_rest_of_it_is_labelled(days):
    fold = (days.records["time"] - START) // DAY % 3
    records = days.records | {"truth": days.truth, "beta": BETAS[days.truth], "fold": fold}
    records["volts"] = np.zeros(len(fold), np.float32)
    spoilt = (fold == 0) & (np.arange(len(fold)) % 2 == 0)
    changed = records | {
        "truth": np.where(fold == 0, 3 - days.truth, days.truth),
        "flux": np.where(spoilt[:, None, None], 9 * records["flux"][..., ::-1], records["flux"]),
        "beta": np.where(spoilt, 1 / records["beta"], records["beta"]),
    }
    one, other = (
        Study(each, GRID, choose_method(**QUICK), 4).run(Check(0, 0)).guesses
        for each in (records, changed)
    )
    assert not np.array_equal(one["model"], other["model"])
    for key in one:
        np.testing.assert_array_equal(*(g[key][~spoilt[fold == 0]] for g in (one, other)))


def test_the_probability_is_the_chance_of_agreeing_with_an_unreliable_reference(days, tmp_path):
    time, rng = days.records["time"], np.random.default_rng(0)
    said = np.where(rng.random(len(time)) < 0.25, (days.truth + 1) % 3, days.truth)
    stays = zip(time - MINUTE // 2, time + MINUTE // 2, said, strict=True)
    reference = listing(tmp_path / "noisy.csv", stays)
    result = train(days.store, to=tmp_path / "m", reference=reference, folds=2, seeds=1, **QUICK)
    calibration = result.evaluation["calibration"]
    assert calibration["calibrated"]["error"] < 0.04
    assert calibration["mixture"]["error"] == pytest.approx(0.25, abs=0.03)
    assert "--field" in result.evaluation["methods"]["beta"]["absent"]
    assert result.populations[0]["agreement"] == pytest.approx(0.75, abs=0.03)


def test_evaluate_scores_what_the_catalog_holds_on_the_other_days(days, early, tmp_path):
    shifted = [(start + 10 * MINUTE, stop + 10 * MINUTE, region) for start, stop, region in STAYS]
    reference, to = listing(tmp_path / "late.csv", shifted), tmp_path / "scores.json"
    result = evaluate(days.store, model=early, reference=reference, to=to, **days.for_beta)

    catalog = open_store(classify(days.store, model=early, to=tmp_path / "c").catalog)
    found = catalog.select(START + 3 * DAY).read()
    spans = pd.IntervalIndex.from_tuples([stay[:2] for stay in shifted], closed="left")
    rows = spans.get_indexer(found["time"])
    truth = REGIONS[np.array([stay[2] for stay in shifted])[rows[rows >= 0]]]
    given = REGIONS[found["nearest_population"][rows >= 0] - 1]
    scores = json.loads(to.read_text())["evaluation"]
    to.write_text(to.read_text() + "\n")
    with pytest.raises(MagcatError, match="has changed since"):
        evaluate(days.store, model=early, reference=reference, to=to)
    table = confusion_matrix(truth, given, labels=scores["regions"])
    assert [row[:-1] for row in scores["methods"]["model"]["confusion"]] == table.tolist()
    assert np.sum(scores["contingency"]) == np.count_nonzero(found["population"][rows >= 0])
    assert result.left_out == {
        "in_training_period": len(days.truth) - len(rows),
        "outside_reference": np.sum(rows < 0),
    }
    assert "Beta thresholds" in str(result)


def test_a_reference_with_other_regions_names_the_populations_afresh(days, early, tmp_path):
    reference = listing(tmp_path / "two.csv", names=["open", "closed", "closed", "closed"])
    model = shutil.copy(early, tmp_path / "m")
    name(model, rename={2: "edge"})
    result = evaluate(days.store, model=model, reference=reference)
    assert [text.partition(":")[0] for text in result.populations] == ["lobe", "edge", *REGIONS[2:]]
    scores = result.evaluation
    assert sorted(scores["regions"]) == ["closed", "open"]
    assert scores["methods"]["model"]["accuracy"] == 1
    assert "named afresh" in scores["subject"]


def test_a_model_of_the_tail_is_judged_only_there(days, tmp_path):
    options = {"reference": days.reference, "position": days.position}
    model = train(
        days.store, to=tmp_path / "m", stop="2003-08-04", folds=0, seeds=1, **options | QUICK
    )
    assert "the tail" in model.domain
    result = evaluate(days.store, model=model.model, **options)
    assert (result.evaluation["blocks"], result.left_out["outside_domain"]) == (2, 510)
    with pytest.raises(MagcatError, match="give the position"):
        evaluate(days.store, model=model.model, reference=days.reference)


def test_solar_wind_that_looks_like_the_lobe_is_not_given_its_name(days, tmp_path):
    time, truth = days.records["time"], days.truth.copy()
    wind = (truth == 0) & (time % DAY < HOUR)
    truth[wind] = 4
    stays = zip(time - MINUTE // 2, time + MINUTE // 2, truth, strict=True)
    reference = listing(tmp_path / "r.csv", stays, [*REGIONS, "solar wind"])
    place = {"position": np.outer(np.where(wind, 18, -15), [1, 0, 0])}
    position = context_store(tmp_path / "p", "position", time, place, cadence=60.0)
    options = {"reference": reference, "position": position}
    result = train(
        days.store, to=tmp_path / "m", stop="2003-08-05", folds=2, seeds=1, **options | QUICK
    )
    classify(days.store, model=result.model, position=position, to=tmp_path / "c")
    found = open_store(tmp_path / "c").select().read()

    np.testing.assert_array_equal(found["status"] == Status.OUTSIDE_DOMAIN, wind)
    assert not found["population"][wind].any()
    assert np.isnan([found["probability"][wind], found["region_probability"][wind]]).all()
    assert np.nanmin(found["region_probability"][truth == 0]) > 0.9
    for scores in result.evaluation, evaluate(days.store, model=result.model, **options).evaluation:
        assert scores["methods"]["model"]["accuracy"] < 0.9
        assert scores["methods"]["model_labelled"]["accuracy"] == 1
    with pytest.raises(MagcatError, match="give the position"):
        classify(days.store, model=result.model, to=tmp_path / "unplaced")


def test_a_list_copied_from_eclat_makes_a_model_of_the_tail(days, tmp_path):
    reference = listing(tmp_path / "r.csv", names=["NN_LOBE", "NN_BR", "ss_ips", "UR"])
    result = train(days.store, to=tmp_path / "m", reference=reference, folds=0, seeds=1, **QUICK)
    assert result.records == np.count_nonzero(days.truth < 3)
    with pytest.raises(MagcatError, match="holds only for the tail"):
        classify(days.store, model=result.model, to=tmp_path / "c")


def test_a_reference_of_one_region_is_warned_of(days, tmp_path):
    reference = listing(tmp_path / "r.csv", [stay for stay in STAYS if stay[2] == 2])
    result = train(days.store, to=tmp_path / "m", reference=reference, folds=0, seeds=1, **QUICK)
    assert "only one region, sheet" in str(result)


def test_the_paper_samples_only_stays_of_an_hour(days, tmp_path):
    options = {"reference": days.reference, "epochs": 2, "populations": 3, "folds": 2, "seeds": 1}
    result = train(days.store, to=tmp_path / "m", preset="paper", **options)
    sampled = load_model(result.model).arrays["sample_time"]
    np.testing.assert_array_equal(sampled, days.records["time"][days.truth != 1])
    # At the paper's bandwidth, the baseline would have no more than one population.
    assert result.evaluation["methods"]["pca"]["accuracy"] > 0.9


def test_each_spacecraft_is_judged_by_its_own_list(days, tmp_path):
    other = write_store(
        tmp_path / "c3", SCHEMA.model_copy(update={"spacecraft": "C3"}), days.records
    )
    own = listing(tmp_path / "c4.csv", spacecraft="C4")
    lists = [own, listing(tmp_path / "c3.csv", STAYS[:3], ["elsewhere"] * 3, spacecraft="C3")]
    options = QUICK | {"to": tmp_path / "m", "folds": 0, "seeds": 1, "outliers": "error"}
    with pytest.raises(MagcatError, match="no reference of C3"):
        train([days.store, other], reference=own, **options)
    with pytest.raises(MagcatError, match="names no spacecraft"):
        train([days.store, other], reference=[own, days.reference], **options)
    scores = load_model(train([days.store, other], reference=lists, **options).model).scores
    totals = dict(zip(scores["regions"], np.sum(scores["contingency"], axis=0), strict=True))
    assert (totals["elsewhere"], totals["lobe"]) == pytest.approx((510, 1440), abs=4)


def test_a_fold_that_fails_costs_the_scores_but_not_the_model(days, tmp_path):
    options = {"epochs": 40, "min_population": 150, "populations": 4, "folds": 2, "seeds": 1}
    result = train(days.store, to=tmp_path / "m", reference=days.reference, **options)
    assert (len(result.populations), result.evaluation) == (4, None)
    assert "too few for 4 populations" in str(result)


def test_what_cannot_be_judged_is_refused(days, trained, early, tmp_path):
    def refuses(cause, step, **options):
        with pytest.raises(MagcatError, match=cause):
            step(days.store, **options)

    to, reference = tmp_path / "m", days.reference
    later = [(start + 99 * DAY, stop + 99 * DAY, region) for start, stop, region in STAYS]
    refuses("miss the dates", train, to=to, reference=listing(tmp_path / "later.csv", later))
    refuses("no stay of 600min", train, to=to, reference=reference, min_interval="10h")
    refuses("needs --reference", train, to=to, min_interval="1h")
    refuses("one fold", train, to=to, reference=reference, folds=1)
    refuses("trained on all the days", evaluate, model=trained.model, reference=reference)
    refuses("must end in .json", evaluate, model=early, reference=reference, to=early)
    assert not to.exists()
