"""What each format says of itself, what it may overwrite, and the memory that it takes."""

import json
import re
import shutil
import tracemalloc
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pyarrow as pa
import pycdfpp
import pytest

import magcat
from context_stores import context_store
from magcat import DamagedError, MagcatError
from magcat.export import writing
from magcat.export.about import About
from magcat.times import DAY, SECOND, to_ns
from support import flip_bit, magcat_command, partition_folder

ENDINGS = ["parquet", "csv", "xml", "cdf"]
ABOUT = About("an answer", False, "")
POOLS = []
"""A memory pool of Arrow's must outlive whatever it allocated."""


def listed(folder):
    """Each file's bytes, less the time of writing that gzip notes within a CDF."""
    stamp = re.compile(rb"\x1f\x8b\x08\x00.{4}", re.DOTALL)
    return {path.name: stamp.sub(b"", path.read_bytes()) for path in folder.glob("[!.]*")}


def provenance_in(path):
    match path.suffix:
        case ".parquet":
            return pd.read_parquet(path).attrs
        case ".json":
            return json.loads(path.read_bytes())
        case ".cdf":
            return json.loads(pycdfpp.load(str(path)).attributes["Provenance"][0])
    return json.loads(ElementTree.parse(path).find("{*}INFO[@name='provenance']").get("value"))


@pytest.mark.parametrize("intervals", [False, True])
@pytest.mark.parametrize("ending", ENDINGS)
def test_every_format_has_provenance_and_credit(regions, tmp_path, ending, intervals):
    done = magcat.export(regions.catalog, to=tmp_path / f"a.{ending}", intervals=intervals)
    assert sorted(done.files) == sorted(tmp_path.glob("[!.]*"))
    found = provenance_in(done.files[-1])
    assert (found["synthetic"], found["model"], found["spacecraft"]) == (True, "digest", "C4")
    assert found["credit"].startswith(regions.credit)
    assert "Bakrania" in found["credit"]
    assert [each["region"] for each in found["populations"].values()] == list(regions.names)
    assert found["variables"]["ion_density"]["units"] == "cm^-3"


def test_a_real_day_of_omni_names_its_file_and_its_makers(real_data, tmp_path):
    (raw,) = real_data.rglob("omni2_2001.dat*")
    magcat.ingest([raw], to=tmp_path / "omni")
    day = {"start": "2001-03-31", "stop": "2001-04-01"}
    done = magcat.export(tmp_path / "omni", to=tmp_path / "storm_20010331_v02.cdf", **day)
    assert done.files == [tmp_path / "storm_20010331_v02.cdf"]
    file = pycdfpp.load(str(done.file))
    lowest = file["dst"].values.argmin()
    assert file["dst"].values[lowest] == -387
    assert pycdfpp.to_datetime64(file["Epoch"])[lowest] == np.datetime64("2001-03-31T08:30")
    attrs = {name: entries[0] for name, entries in file.attributes.items()}
    assert (attrs["Logical_source"], attrs["Data_version"]) == ("storm", "02")
    assert attrs["Parents"] == raw.name
    assert "Papitashvili" in attrs["Acknowledgement"]


@pytest.mark.parametrize("ending", ENDINGS)
def test_an_earlier_export_is_replaced_whole(oval, answer, tmp_path, ending):
    magcat.export(oval.catalog, to=tmp_path / "again" / f"a.{ending}")
    for folder in ("again", "fresh"):
        writing.export_table(answer, tmp_path / folder / f"a.{ending}", ABOUT)
    assert listed(tmp_path / "again") == listed(tmp_path / "fresh")


def test_days_outside_the_range_are_never_deleted(oval, tmp_path):
    magcat.export(oval.catalog, stop="2003-08-02", to=tmp_path / "a.cdf")
    before = listed(tmp_path)
    with pytest.raises(MagcatError, match=r"a_20030801_v01\.cdf: .* outside start and stop"):
        magcat.export(oval.catalog, start="2003-08-02", to=tmp_path / "a.cdf")
    assert listed(tmp_path) == before


def test_days_that_no_longer_have_rows_are_deleted_and_told(oval, answer, tmp_path):
    whole = magcat.export(oval.catalog, to=tmp_path / "a.cdf")
    part = writing.export_table(answer, tmp_path / "a.cdf", ABOUT)

    assert (whole.removed, part.removed) == ([], whole.files[1:])
    assert "deleted" not in str(whole)
    assert str(part).endswith("deleted the other days of an earlier export: 2")


@pytest.mark.parametrize(
    ("to", "mine"), [("a.xml", "a.xml"), ("a.cdf", "a_19990101_v01.cdf"), ("a.csv", "a.csv.json")]
)
def test_a_users_file_in_the_way_stops_the_export(oval, tmp_path, to, mine):
    (tmp_path / mine).write_text('{"mine": 1}')
    with pytest.raises(MagcatError, match=f"{mine}: holds something else"):
        magcat.export(oval.catalog, to=tmp_path / to)
    assert listed(tmp_path) == {mine: b'{"mine": 1}'}


@pytest.mark.parametrize("ending", ENDINGS)
def test_an_export_that_was_edited_is_kept(oval, tmp_path, ending):
    edited = magcat.export(oval.catalog, to=tmp_path / f"a.{ending}").files[0]
    if ending == "parquet":  # pandas saves the provenance too
        pd.read_parquet(edited).assign(notes="mine").to_parquet(edited)
    else:
        flip_bit(edited, -20)
    before = listed(tmp_path)
    with pytest.raises(MagcatError, match=f"{edited.name}: .* has changed since"):
        magcat.export(oval.catalog, to=tmp_path / f"a.{ending}")
    assert listed(tmp_path) == before


def test_exports_of_two_names_never_replace_each_others_days(oval, tmp_path):
    day = magcat.export(oval.catalog, to=tmp_path / "a.cdf").files[0]
    magcat.export(oval.catalog, to=tmp_path / "b_20030801_v01.cdf", stop="2003-08-02")
    for to in day, tmp_path / "b.cdf":
        with pytest.raises(MagcatError, match="an export of another name"):
            magcat.export(oval.catalog, to=to, stop="2003-08-02")


def test_other_data_sets_in_the_folder_stay(oval, tmp_path):
    magcat.export(oval.catalog, to=tmp_path / "a_b.cdf")
    done = magcat.export(oval.catalog, to=tmp_path / "a.cdf", start="2010")
    assert str(done).endswith("0 rows, and so no file")
    assert sorted(listed(tmp_path)) == [f"a_b_2003080{day}_v01.cdf" for day in (1, 2, 4)]


@pytest.mark.parametrize("ending", ENDINGS)
def test_a_failure_leaves_the_earlier_export(oval, tmp_path, ending):
    catalog, to = shutil.copytree(oval.catalog, tmp_path / "c"), tmp_path / "out" / f"a.{ending}"
    magcat.export(catalog, to=to)
    before = listed(to.parent)
    flip_bit(next(partition_folder(catalog, -1).glob("poleward/[!z]*")), 20)
    with pytest.raises(DamagedError):
        magcat.export(catalog, to=to)
    assert listed(to.parent) == before


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("a_20030801.cdf", "file of 20030801, but there are rows on 20030802"),
        ("süd.cdf", "must be ASCII"),
        ("a.parqet", "did you mean .parquet"),
    ],
)
def test_a_name_that_cannot_be_is_refused(oval, tmp_path, name, message):
    with pytest.raises(MagcatError, match=message):
        magcat.export(oval.catalog, to=tmp_path / name)
    assert not listed(tmp_path)


@pytest.mark.parametrize("ending", ["xml", "cdf"])
def test_columns_that_would_share_a_name_are_refused(answer, tmp_path, ending):
    table = answer.append_column("C1-population", answer["rating"])
    with pytest.raises(MagcatError, match="would both be C1_population"):
        writing.export_table(table, tmp_path / f"a.{ending}", ABOUT)


def test_the_command_names_the_files(oval, tmp_path):
    run = magcat_command("export", oval.catalog, "--to", "out/a.cdf", cwd=tmp_path)
    assert run.stdout.strip().endswith(
        "out/a_20030801_v01.cdf to a_20030804_v01.cdf: oval catalog, 5 rows in 3 files"
    )


@pytest.mark.parametrize("ending", ENDINGS)
def test_memory_does_not_grow_with_the_rows(tmp_path, ending):
    time = to_ns("2003-08-01") + np.arange(0, 24 * DAY, 4 * SECOND)
    store = context_store(tmp_path / "s", "toy", time, {"x": np.arange(len(time))})

    def peak(stop):
        arrow = pa.proxy_memory_pool(default := pa.default_memory_pool())
        POOLS.append(arrow)
        pa.set_memory_pool(arrow)
        tracemalloc.start()
        try:
            magcat.export(store, to=tmp_path / f"a.{ending}", stop=stop)
            return tracemalloc.get_traced_memory()[1] + arrow.max_memory()
        finally:
            tracemalloc.stop()
            pa.set_memory_pool(default)

    peak("2003-08-02")  # the imports
    # Holding the rows would take 4.7 MB more.
    assert peak("2003-08-07") + 1e6 > peak("2003-08-25")


@pytest.mark.deploy
@pytest.mark.parametrize("ending", ENDINGS)
def test_every_format_goes_to_s3(oval, bucket, tmp_path, ending):
    magcat.export(oval.catalog, to=bucket / f"a.{ending}", start="2003-08-02 01:00")
    for folder in (bucket, tmp_path):
        magcat.export(oval.catalog, to=folder / f"a.{ending}", start="2003-08-02")
    assert listed(bucket) == listed(tmp_path)
