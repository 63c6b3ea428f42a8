import numpy as np
import pandas as pd
import pytest

import magcat
from context_stores import context_store
from magcat.store import Coordinate, Schema, Variable
from magcat.times import DAY, HOUR, to_ns
from support import write_store

STATUS = {"flag_values": [0, 2], "flag_meanings": "ok no_omni"}
SCHEMA = Schema(
    kind="oval_catalog",
    product="oval",
    synthetic=True,
    span=DAY,
    variables={
        "poleward": Variable(dtype="float32", dims=("mlt",), attrs={"units": "degree"}),
        "status": Variable(dtype="uint8", attrs=STATUS),
    },
    sizes={"mlt": 2},
    coords={"mlt": Coordinate(values=(0, 12))},
)
RECORDS = {
    "time": to_ns("2003-08-01") + 13 * HOUR * np.arange(3) + 1,
    "poleward": np.array([[70.123456, 75], [np.nan, np.nan], [1 / 3, 80]], np.float32),
    "status": np.array([0, 2, 0], np.uint8),
}


@pytest.fixture
def catalog(tmp_path):
    return write_store(tmp_path / "catalog", SCHEMA, RECORDS)


@pytest.mark.parametrize(("name", "read"), [("a.CSV", pd.read_csv), ("a.parquet", pd.read_parquet)])
def test_pandas_reads_back_every_bit(catalog, tmp_path, name, read):
    assert magcat.export(catalog, to=tmp_path / name, start="2010").rows == 0
    assert read(tmp_path / name).empty
    magcat.export(catalog, to=tmp_path / name)
    table = read(tmp_path / name)
    np.testing.assert_array_equal(pd.to_datetime(table.time).astype("int64"), RECORDS["time"])
    assert str(pd.to_datetime(table.time).dt.tz) == "UTC"
    values = table[["poleward_mlt0", "poleward_mlt12"]].to_numpy(np.float32)
    np.testing.assert_array_equal(values, RECORDS["poleward"])
    assert table.status.tolist() == ["ok", "no_omni", "ok"]
    assert table.attrs.get("synthetic") or set(table.data) == {"synthetic"}


@pytest.mark.parametrize("name", ["mine.csv", "mine.parquet"])
def test_a_users_own_file_is_not_overwritten(catalog, tmp_path, name):
    mine = pd.DataFrame({"time": [1]})
    getattr(mine, f"to_{name[5:]}")(tmp_path / name)
    before = (tmp_path / name).read_bytes()
    with pytest.raises(magcat.MagcatError, match="holds something else"):
        magcat.export(catalog, to=tmp_path / name)
    assert (tmp_path / name).read_bytes() == before


def test_coordinates_that_print_alike_lose_no_column(tmp_path):
    alike = {"mlt": Coordinate(values=(1_000_000.25, 1_000_000.5))}
    store = write_store(tmp_path / "s", SCHEMA.model_copy(update={"coords": alike}), RECORDS)
    table = pd.read_parquet(magcat.export(store, to=tmp_path / "a.parquet").file)
    np.testing.assert_array_equal(table[["poleward_mlt0", "poleward_mlt1"]], RECORDS["poleward"])


def test_a_store_of_intervals_gives_those_that_reach_into_the_range(tmp_path):
    starts, stops = to_ns("2003-08-01") + np.array([[0, 2, 80], [1, 70, 81]]) * HOUR
    store = context_store(tmp_path / "aspoc", "activity", starts, {"stop": stops})
    magcat.export(store, to=tmp_path / "a.csv", start="2003-08-03", stop="2003-08-04")
    assert pd.read_csv(tmp_path / "a.csv").stop.tolist() == ["2003-08-03T22:00:00.000000000Z"]


def test_what_cannot_be_exported_is_refused(catalog, tmp_path):
    with pytest.raises(magcat.MagcatError, match="has no intervals"):
        magcat.export(catalog, to=tmp_path / "a.csv", intervals=True)
    with pytest.raises(magcat.MagcatError, match="must end in"):
        magcat.export(catalog, to=tmp_path / "a.xlsx")
    assert [path.name for path in tmp_path.iterdir()] == ["catalog"]
