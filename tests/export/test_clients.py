"""Exports, as speasy, tscat, cocat, astropy, spacepy and pyspedas read them."""

import json

import numpy as np
import pandas as pd
import pytest

import magcat

in_each_catalog_tool = pytest.mark.parametrize("client", ["speasy", "tscat", "cocat"])


def events(loaded):
    frame = pd.DataFrame(loaded["events"])
    for side in ("start", "stop"):
        frame[side] = pd.to_datetime(frame[side], utc=True, format="ISO8601").dt.as_unit("ns")
    return frame.sort_values("start", ignore_index=True)


def days(loaded, name):
    return [value for day in loaded["spacepy"].values() for value in day["values"][name]]


def test_no_client_reaches_for_the_network(seen):
    assert seen["attempts"] == []


@in_each_catalog_tool
@pytest.mark.parametrize(("file", "unlabelled"), [("regions.xml", False), ("timeline.xml", True)])
def test_a_votable_gives_every_value_of_every_interval(seen, regions, client, file, unlabelled):
    found = events(seen[file][client])
    expected = magcat.intervals(regions.catalog, unlabelled=unlabelled)
    assert sorted(found) == sorted(expected)
    assert [name for name in found.region if name] == list(regions.names)
    for name, column in expected.items():
        if name in ("start", "stop"):
            assert found[name].tolist() == column.dt.floor("us").tolist()
        elif pd.api.types.is_numeric_dtype(column):
            np.testing.assert_array_equal(found[name].astype(column.dtype), column)
        else:
            assert found[name].tolist() == column.fillna("").tolist()


@in_each_catalog_tool
def test_an_ovals_records_are_instants(seen, oval, client):
    found = events(seen["oval.xml"][client])
    assert found.start.astype("int64").tolist() == oval.records["time"].tolist()
    assert found.stop.equals(found.start.rename("stop"))
    latitudes = found[["poleward_mlt0", "poleward_mlt6", "poleward_mlt12"]].astype("float32")
    np.testing.assert_array_equal(latitudes, oval.records["poleward"])


@in_each_catalog_tool
def test_any_table_of_intervals_loads(seen, client):
    found = events(seen["answer.xml"][client])
    np.testing.assert_array_equal(found.C1_population.astype(float), [np.nan, 2, 70_000])
    np.testing.assert_array_equal(found.northward.astype(float), [0, 1, np.nan])
    assert found.column_rating.tolist() == [np.inf, 0.5, -np.inf]
    assert found.region.tolist() == ["", "a\ufffdb", "c"]


@in_each_catalog_tool
def test_the_name_tells_of_synthetic_data_and_stays_a_name(seen, client):
    assert seen["regions.xml"][client]["name"] == "regions (synthetic)"
    assert seen["oval.xml"][client]["name"] == "oval"
    empty = seen["none; Name: x.xml"][client]
    assert (empty["name"], empty["events"]) == ("none, Name_ x (synthetic)", [])


def test_a_votable_has_units_credit_and_provenance(seen, regions):
    found = seen["regions.xml"]["astropy"]
    assert found["units"]["x"] == "6.3712e+06 m"
    assert found["units"]["ion_density"] == "1e+06 / m3"
    assert seen["oval.xml"]["astropy"]["units"]["poleward_mlt6"] == "0.0174533 rad"
    assert found["credit"].startswith(regions.credit)
    provenance = json.loads(found["provenance"])
    assert (provenance["model"], provenance["min_records"]) == ("digest", 3)


@pytest.mark.parametrize(
    ("name", "dates"),
    [
        ("regions", [20051231, 20060101]),
        ("timeline", [20051231, 20060101]),
        ("oval", [20030801, 20030802, 20030804]),
        ("answer", [20030801]),
        ("flux", [20030801]),
    ],
)
def test_every_cdf_passes_the_istp_checks(seen, name, dates):
    faults = {file: day["faults"] for file, day in seen[f"{name}.cdf"]["spacepy"].items()}
    assert faults == {f"{name}_{date}_v01.cdf": [] for date in dates}


def test_an_array_has_istps_labels_and_keeps_to_its_lengths(seen):
    (day,) = seen["flux.cdf"]["spacepy"].values()
    attrs = day["variables"]["differential_energy_flux"]
    assert day["values"]["differential_energy_flux"] == np.arange(12).reshape(2, 3, 2).tolist()
    labels = [[text.strip() for text in day["values"][attrs[f"LABL_PTR_{n}"]]] for n in (1, 2)]
    assert labels == [["pitch 15", "pitch 90", "pitch 165"], ["bin 0", "bin 1"]]
    assert (len(attrs["CATDESC"]) <= 120, len(attrs["LABLAXIS"])) == (True, 20)
    assert attrs["VAR_NOTES"] == "Long. " * 30


def test_pyspedas_gives_the_records_across_a_leap_second(seen, regions):
    found, records = seen["regions.cdf"]["pyspedas"], regions.records
    scalars = ("population", "status", "probability", "ion_density")
    expected = {name: records[name] for name in scalars}
    expected |= zip(["position_x", "position_y", "position_z"], records["position"].T, strict=True)
    assert sorted(found) == sorted(expected)
    for name, values in expected.items():
        np.testing.assert_array_equal(found[name]["values"], values)
        np.testing.assert_array_equal(found[name]["time"], records["time"])


def test_nasas_library_gives_the_times_and_the_names(seen, regions):
    times = pd.to_datetime(days(seen["regions.cdf"], "Epoch"))
    assert times.tolist() == pd.to_datetime(regions.records["time"]).floor("us").tolist()
    expected = np.array(["", *regions.names])[regions.records["population"]]
    assert [name.strip() for name in days(seen["regions.cdf"], "region")] == expected.tolist()


def test_pyspedas_gives_an_oval_by_local_time(seen, oval):
    found = seen["oval.cdf"]["pyspedas"]
    assert found["poleward"]["axis"] == [0, 6, 12]
    for name in ("poleward", "quality"):  # -128 is no fill here
        np.testing.assert_array_equal(found[name]["values"], oval.records[name])
        np.testing.assert_array_equal(found[name]["time"], oval.records["time"])


def test_an_interval_in_a_cdf_is_a_start_and_a_duration(seen, regions):
    found = seen["timeline.cdf"]["pyspedas"]
    rows = magcat.intervals(regions.catalog, unlabelled=True)
    assert found["duration"]["time"] == rows.start.astype("int64").tolist()
    assert found["duration"]["values"] == (rows.stop - rows.start).dt.total_seconds().tolist()
    np.testing.assert_array_equal(found["x"]["values"], rows.x)
    answer = seen["answer.cdf"]["pyspedas"]
    assert answer["duration"]["values"] == [3600, 0, 180_000]
    np.testing.assert_array_equal(answer["C1_population"]["values"], [np.nan, 2, 70_000])


def test_each_days_cdf_says_what_it_is(seen, regions):
    for day in seen["regions.cdf"]["spacepy"].values():
        attrs, variables = day["attrs"], day["variables"]
        assert attrs["TEXT"][0].startswith("SYNTHETIC")
        assert attrs["Acknowledgement"][:2] == regions.credit.split("; ")
        assert attrs["Populations"] == [f"{n}: {name}" for n, name in enumerate(regions.names, 1)]
        assert json.loads(attrs["Provenance"][0])["model"] == "digest"
        assert variables["status"]["VAR_NOTES"] == "Values: 0 ok, 4 bad_quality"
        assert variables["position_x"]["UNITS"] == "Re"
    for day in seen["oval.cdf"]["spacepy"].values():
        assert "synthetic" not in str(day["attrs"] | {"Provenance": None}).lower()
