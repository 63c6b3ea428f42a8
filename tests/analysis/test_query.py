"""`magcat query`, against pandas on the exported records."""

import json
import shutil
import tracemalloc

import numpy as np
import pandas as pd
import pytest

import magcat
from magcat import DamagedError, MagcatError
from magcat.analysis.filters import parse_bounds
from magcat.store import open_store
from magcat.times import DAY, HOUR, to_ns
from support import magcat_command

HALF, GAP = pd.Timedelta("2s"), pd.Timedelta("6s")
COLD = {"region": "plasma sheet", "description": "cold dense", "imf": "northward"}


def slow_intervals(records, condition, by="region"):
    step = records.time.diff()
    after_gap = ~(step <= GAP)
    start = (records.time - step / 2).mask(after_gap, records.time - HALF)
    stop = start.shift(-1).mask(after_gap.shift(-1, fill_value=True), records.time + HALF)
    met = records.eval(condition) & (records.population > 0)
    label = records[by].astype(str) if by in records else met
    new = after_gap | (met != met.shift()) | (label != label.shift())
    rows = records.assign(start=start, stop=stop, stretch=after_gap.cumsum())[met]
    firsts = {name: (name, "first") for name in ("start", "region", "population", "stretch")}
    means = {name: (name, "mean") for name in ("ae",) if name in records}
    found = rows.groupby(new.cumsum()).agg(
        stop=("stop", "last"),
        records=("time", "size"),
        kinds=("population", "nunique"),
        **firsts,
        **means,
    )
    return found.assign(duration=(found.stop - found.start) / pd.Timedelta("1s"))


def assert_same(found, expected, columns=("start", "stop", "duration")):
    assert len(expected) > 2
    assert found[list(columns)].to_numpy().tolist() == expected[list(columns)].to_numpy().tolist()


@pytest.mark.parametrize(
    ("options", "condition"),
    [
        ({}, "population > 0"),
        (COLD, "population == 2 and imf_bz > 0"),
        (
            {"region": ["Lobe", "boundary_layer"], "imf": "southward"},
            "population in [1, 4] and imf_bz < 0",
        ),
        ({"population": [2, 3], "by": "population"}, "population in [2, 3]"),
        ({"min_probability": 0.5, "by": "none"}, "probability >= 0.5"),
        (
            {"above": {"ae": 200}, "maximum": "polar_cap_area=1.4e7"},
            "ae > 200 and polar_cap_area <= 1.4e7",
        ),
        ({"minimum": "position_y=-4", "below": ["position_y=1"]}, "-4 <= position_y < 1"),
    ],
)
def test_intervals_are_the_unbroken_runs_of_matching_records(world, options, condition):
    found = magcat.query(world.joined, mean="ae", **options).intervals
    expected = slow_intervals(world.records, condition, options.get("by", "region"))

    assert_same(found, expected, ["start", "stop", "duration", "records"])
    np.testing.assert_allclose(found.ae, expected.ae, rtol=1e-6)
    assert (
        found.population.fillna(0).tolist()
        == expected.population.where(expected.kinds == 1, 0).tolist()
    )
    if options.get("by") != "none":
        assert found.region.tolist() == expected.region.tolist()


def test_with_no_filter_they_are_the_catalogs_own(world):
    found = magcat.query(world.catalog, by="population").intervals

    assert_same(found, magcat.intervals(world.catalog), ["start", "stop", "records", "description"])


def test_duration_and_time_apply_to_whole_intervals_across_partitions(world):
    found = magcat.query(world.joined, min_duration="3min", max_duration="10min").intervals
    everything = slow_intervals(world.records, "population > 0")
    assert_same(found, everything.query("180 <= duration <= 600"))

    long = everything.query("duration > 200")
    start, stop = (
        long.start.iloc[1] + pd.Timedelta("1min"),
        long.stop.iloc[-2] - pd.Timedelta("1min"),
    )
    found = magcat.query(world.joined, start=start, stop=stop).intervals
    inside = everything[(everything.stop > start) & (everything.start < stop)]
    assert_same(found[1:-1], inside[1:-1])
    assert pd.Timedelta(0) <= found.start.iloc[0] - start < HALF * 1.1
    assert pd.Timedelta(0) <= stop - found.stop.iloc[-1] < HALF * 1.1


@pytest.mark.parametrize(
    ("typed", "value"),
    [
        *((f"kp={text}", 7 / 3) for text in ("2+", "2.3", "2.33")),
        *((f"Kp = {text}", 8 / 3) for text in ("3-", "3\u2212", "2.7", "2.67")),
        *(("kp=3o", 3), ("kp=2.5", 2.5), ("ae=2.3", 2.3), (" AL= \u20131e2", -100)),
    ],
)
def test_a_limit_is_read_as_people_write_it(typed, value):
    for sign in (">=", "<="):
        assert parse_bounds(sign, [typed])[0].holds(np.float32([value])).all()


def test_a_number_from_numpy_and_a_name_with_another_space_are_taken(world):
    found = magcat.query(world.joined, population=np.int16(2), region="Plasma\u00a0\uff53heet")
    assert set(found.intervals.population) == {2}


def test_two_catalogs_of_one_spacecraft_are_told(world):
    both = [world.catalog, world.joined]
    assert magcat.query(both).warnings[0].startswith("2 of the catalogs are of C1")
    assert magcat.query(both, at_least=1).warnings == []


def test_records_with_no_value_are_counted(world):
    lacking = world.records.query("population == 2").imf_bz.isna().sum()

    (warning,) = magcat.query(world.joined, **COLD).warnings
    assert warning.startswith(f"{lacking:,} records")


def test_a_run_that_has_not_finished_is_told(world, tmp_path, monkeypatch):
    def interrupt(*arguments):
        raise KeyboardInterrupt

    settings = {"omni": world.omni, "to": tmp_path / "joined"}
    magcat.join(world.catalog, stop="2003-08-01 02:00", **settings)
    assert magcat.query(settings["to"]).warnings == []
    monkeypatch.setattr("magcat.analysis.joining._listing", interrupt)
    with pytest.raises(KeyboardInterrupt):
        magcat.join(world.catalog, **settings)

    assert "has not finished" in magcat.query(settings["to"]).warnings[0]


@pytest.fixture(scope="module")
def fleet(world, tmp_path_factory):
    folder = tmp_path_factory.mktemp("fleet")
    others = [
        world.classify(folder / f"c{n}", world.scripted(n, 6), f"C{n}", n * HOUR) for n in (2, 3, 4)
    ]
    return {each: world.exported(each, each.parent) for each in [world.catalog, *others]}


@pytest.mark.parametrize("least", [None, 3, 1])
def test_several_catalogs_give_the_time_that_they_share(fleet, least):
    own = [slow_intervals(each, "region == 'plasma sheet'") for each in fleet.values()]
    events = [
        pd.Series(step, each[end]) for each in own for end, step in (("start", 1), ("stop", -1))
    ]
    enough = pd.concat(events).groupby(level=0).sum().cumsum() >= (least or 4)
    flips = enough.index[enough != enough.shift(fill_value=False)]
    found = magcat.query(list(fleet), region="plasma sheet", at_least=least).intervals

    assert_same(found, pd.DataFrame({"start": flips[::2], "stop": flips[1::2]}), ["start", "stop"])
    assert set(found.region) == {"plasma sheet"}


def test_enough_catalogs_answer_for_a_time_in_which_another_has_no_records(world, fleet):
    catalogs, late = list(fleet)[:2], {"start": list(fleet.values())[1].time.max() + GAP}
    answer = magcat.query(catalogs, at_least=1, **late)
    alone = magcat.query(world.catalog, by="none", **late).intervals

    assert_same(answer.intervals, alone, ["start", "stop"])
    assert answer.warnings == [f"{catalogs[1]} has no records between start and stop."]
    with pytest.raises(MagcatError, match="has no records between start and stop; it runs from"):
        magcat.query(catalogs, **late)


@pytest.mark.parametrize("shortest", [0, 10])
def test_transitions_are_never_across_a_gap(world, shortest):
    after = slow_intervals(world.records, "population > 0").query(f"duration >= {shortest}")
    before = after.shift()
    changes = (before.region != after.region) & (after.start - before.stop <= pd.Timedelta("30min"))
    hidden = before.stretch != after.stretch
    expected = pd.DataFrame(
        {"start": before.stop, "stop": after.start, "to_duration": after.duration}
    )
    expected = expected.assign(from_region=before.region, to_region=after.region)[changes & ~hidden]
    options = {"min_duration": f"{shortest}s", "within": "30min"}

    assert (changes & hidden).any()
    assert_same(
        magcat.query(world.joined, transitions=True, **options).intervals, expected, expected
    )
    for option, column in {"leaving": "from_region", "entering": "to_region"}.items():
        some = magcat.query(world.joined, **options, **{option: "plasma sheet"}).intervals
        assert_same(some, expected[expected[column] == "plasma sheet"], expected)


def test_the_distributions_are_those_of_the_matching_records(world, fleet):
    answer = magcat.query(world.joined, **COLD)
    found, expected = answer.distributions(), world.records.query("population == 2 and imf_bz > 0")

    assert found.flux.chunks
    np.testing.assert_array_equal(found.flux.sel(pitch=135), -expected.index)
    np.testing.assert_array_equal(found.time, expected.time.dt.tz_localize(None))
    np.testing.assert_array_equal(found.imf_bz, expected.imf_bz)
    np.testing.assert_array_equal(np.bincount(found.interval), answer.intervals.records)
    assert set(found.region.values) == {"plasma sheet"}
    assert found.attrs["synthetic"]
    assert magcat.query(world.joined, above="ae=9000").distributions().flux.shape == (0, 2)

    shared, last = magcat.query(list(fleet), region="plasma sheet"), list(fleet)[-1]
    assert set(shared.distributions(last).population.values) == {2, 3}
    with pytest.raises(MagcatError, match="name one of the catalogs"):
        shared.distributions()


def test_distributions_that_have_moved_or_changed_are_never_mistaken(world, tmp_path):
    records = world.scripted(5, 1)
    catalog = world.classify(tmp_path / "first", records)
    magcat.join(catalog, omni=world.omni, to=tmp_path / "joined")
    moved = (tmp_path / "first/peace").rename(tmp_path / "moved")
    world.classify(tmp_path / "other", {name: x[1:] for name, x in records.items()})

    for path in (catalog, tmp_path / "joined"):
        answer = magcat.query(path, start="2003-08-01 00:10")
        assert answer.distributions(moved=moved).sizes["time"] == answer.intervals.records.sum()
        with pytest.raises(MagcatError, match="no longer at"):
            answer.distributions()
        with pytest.raises(MagcatError, match="are not those that"):
            answer.distributions(moved=tmp_path / "other/peace")


def test_it_needs_only_the_partitions_and_columns_that_it_asks_about(world, tmp_path):
    records = world.scripted(0, 9)
    hours = (records["time"] - to_ns("2003-08-01")) // HOUR
    records["population"][hours // 2 == 2] = 1
    joined = tmp_path / "joined"
    magcat.join(world.classify(tmp_path, records, span=HOUR // 4), omni=world.omni, to=joined)
    options = COLD | {"start": "2003-08-01 02:00", "stop": "2003-08-01 08:00"}
    expected = magcat.query(joined, **options).intervals

    for place, partition in enumerate(open_store(joined).partitions):
        for folder in (joined / "data" / partition.name).glob("*/"):
            if place not in (1, 3) or folder.name not in ("time", "population", "imf_bz"):
                shutil.rmtree(folder)
    for table in [*joined.rglob("*.parquet"), *joined.glob("*.csv")]:
        table.unlink()

    assert_same(magcat.query(joined, **options).intervals, expected)
    with pytest.raises(DamagedError):
        magcat.query(joined, mean="ae", **options)


def test_a_catalog_ten_times_as_long_takes_no_more_memory(world, tmp_path):
    def peak(days):
        records = world.scripted(0, 24 * days)
        both = [world.classify(tmp_path / f"{days}", records, span=DAY)]
        both.append(shutil.copytree(both[0], tmp_path / f"{days}-copy"))
        peaks = []
        for catalogs in (both[0], both):
            tracemalloc.start()
            answer = magcat.query(catalogs, min_probability=0.01, min_duration="25min")
            peaks.append(tracemalloc.get_traced_memory()[1])
            tracemalloc.stop()
            assert len(answer.intervals)
        return np.array(peaks)

    assert (peak(20) < 1.3 * peak(2)).all()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"region": "plasma shet"}, "did you mean plasma sheet?"),
        (
            {"region": "Cold dense plasma sheet"},
            '--region "plasma sheet" --description "cold dense"',
        ),
        ({"description": "cold dens"}, "did you mean cold dense?"),
        ({"leaving": "lobes"}, "did you mean lobe?"),
        ({"population": 7}, "it has 1 to 4"),
        ({"population": 1, "region": "plasma sheet"}, "none of these populations"),
        ({"above": "bz=0"}, "did you mean imf_bz?"),
        ({"mean": "polar_cap"}, "did you mean polar_cap_area?"),
        ({"above": "ae>300"}, "like ae=300"),
        ({"above": "ae=nan"}, "like ae=300"),
        ({"above": "ae=300", "maximum": "ae=300"}, "no value is both"),
        ({"min_duration": "2h", "max_duration": "1h"}, "is over max_duration"),
        ({"at_least": 2}, "over the number of catalogs"),
        ({"start": "2004"}, "it runs from 2003-08-01"),
    ],
)
def test_a_mistake_gets_one_line_with_the_nearest_choice(world, options, message):
    with pytest.raises(MagcatError) as refusal:
        magcat.query(world.joined, **options)
    assert message in str(refusal.value)
    assert "\n" not in str(refusal.value)


def test_json_keeps_the_digits_of_a_small_number(world):
    answer = magcat.query(world.joined, **COLD)
    answer.intervals["imf_bz"] = np.float32(1.2345678e-9)
    assert answer.model_dump(mode="json")["intervals"][0]["imf_bz"] == 1.2345678e-9


def test_the_wrong_stores_are_refused(world):
    refusals = {
        "`magcat join` adds": world.catalog,
        "where region_catalog is needed": world.omni,
        "given twice": [world.joined] * 2,
    }
    for message, catalogs in refusals.items():
        with pytest.raises(MagcatError, match=message):
            magcat.query(catalogs, imf="northward")


def test_a_csv_file_holds_the_answer_and_nothing_else(world, tmp_path):
    answer = magcat.query(world.joined, to=tmp_path / "a.csv", **COLD)
    written = pd.read_csv(tmp_path / "a.csv", parse_dates=["start", "stop"])

    assert b"\0" not in (tmp_path / "a.csv").read_bytes()
    assert_same(written, answer.intervals)


def test_the_command_prints_and_writes_what_python_gives(world, tmp_path):
    words = ["--region", "plasma sheet", "--description", "cold dense", "--above", "imf_bz=0"]
    run = magcat_command("query", world.joined, *words, "--to", tmp_path / "a.parquet", "--json")
    answer, written = magcat.query(world.joined, **COLD), pd.read_parquet(tmp_path / "a.parquet")
    printed = pd.DataFrame(json.loads(run.stdout)["intervals"])

    assert_same(written, answer.intervals, ["start", "stop", "region", "imf_bz"])
    assert pd.to_datetime(printed.stop).tolist() == answer.intervals.stop.tolist()
    np.testing.assert_array_equal(np.float32(printed.imf_bz), answer.intervals.imf_bz)
    assert written.attrs["credit"].startswith("The PEACE team; OMNI; Model-labelled")
    assert written.attrs["synthetic"]
    assert written.attrs["query"]["above"] == ["imf_bz=0"]
    assert str(answer).startswith(f"synthetic C1 joined regions: {len(written)} intervals")
