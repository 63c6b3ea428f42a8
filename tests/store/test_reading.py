import pickle
import shutil
from itertools import pairwise

import numpy as np
import pytest
import xarray as xr
from hypothesis import given
from hypothesis import strategies as st

import magcat
from magcat.store import open_store
from magcat.store.partition import PartitionReader, cut, write_partition
from magcat.times import to_ns
from support import flip_bit, partition_folder, toy_records, toy_schema, write_store

RECORDS = toy_records()


@pytest.fixture(scope="module")
def dataset(tmp_path_factory):
    path = write_store(tmp_path_factory.mktemp("store") / "toy", toy_schema(), RECORDS)
    return xr.open_dataset(path, engine="magcat", cache=False)


def test_partitions_are_plain_zarr(toy_store):
    days = [xr.open_zarr(partition_folder(toy_store, day)) for day in range(3)]
    assert days[0].flux.encoding["chunks"][0] < days[0].sizes["time"]
    whole = xr.concat(days, "time")
    np.testing.assert_array_equal(whole.time.astype("int64"), RECORDS["time"])
    np.testing.assert_array_equal(whole.flux, RECORDS["flux"])
    assert whole.flag.dtype == np.int8
    xr.testing.assert_equal(whole, magcat.open(toy_store))


bounds = st.none() | st.integers(-900, 900)
rows = (
    st.integers(-864, 863)
    | st.builds(slice, bounds, bounds, st.sampled_from([1, 3, 200]))
    | st.lists(st.integers(-864, 863), min_size=1, max_size=8)
)


@given(rows, st.sampled_from([1, slice(None), [2, 0]]))
def test_any_indexing_gives_numpys_answer(dataset, time, pitch):
    expected = xr.DataArray(RECORDS["flux"], dims=dataset.flux.dims)
    np.testing.assert_array_equal(
        dataset.flux.isel(time=time, pitch=pitch), expected.isel(time=time, pitch=pitch)
    )


@given(st.lists(st.integers(0, 288), max_size=5))
def test_a_partition_does_not_depend_on_its_batches(tmp_path_factory, cuts):
    root, day = tmp_path_factory.mktemp("cuts"), cut(RECORDS, slice(288))
    edges = [0, *sorted(cuts), 288]
    batches = [cut(day, slice(*pair)) for pair in pairwise(edges)]
    pieces, whole = (
        write_partition(root, toy_schema(), day["time"][0], b) for b in (batches, [day])
    )
    assert (pieces.digest, pieces.sizes) == (whole.digest, whole.sizes)
    read = PartitionReader(root, toy_schema(), pieces).read("flux")
    np.testing.assert_array_equal(read, day["flux"])
    shutil.rmtree(root)


def test_a_range_excludes_its_stop_and_touches_no_other_partition(toy_store):
    shutil.rmtree(partition_folder(toy_store, 0))
    found = magcat.open(toy_store, "2003-08-02 23:50", np.datetime64("2003-08-03T00:10"))
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(found)).flux, RECORDS["flux"][574:578])
    assert magcat.open(toy_store, "2010").flux.values.shape == (0, 3, 2000)


def test_an_earlier_day_can_be_added(toy_store):
    write_store(toy_store, toy_schema(), toy_records("2003-07-01", days=1))
    times = open_store(toy_store).select().read([])["time"]
    assert (times[0], len(times)) == (to_ns("2003-07-01"), 4 * 288)
    assert (np.diff(times) > 0).all()


def test_an_open_dataset_keeps_its_commit(toy_store):
    before = magcat.open(toy_store)
    write_store(toy_store, toy_schema(), toy_records(seed=1))
    np.testing.assert_array_equal(before.flux, RECORDS["flux"])


@pytest.mark.parametrize(
    "opener",
    [
        magcat.open,
        lambda path: xr.open_dataset(path, engine="magcat", chunks={}),
        lambda path: xr.open_dataset(path, engine="magcat").chunk(time=100),
        lambda path: xr.open_mfdataset([path], engine="magcat"),
    ],
)
def test_dask_tells_two_commits_apart(toy_store, opener):
    before, newer = opener(toy_store), toy_records(seed=1)
    write_store(toy_store, toy_schema(), newer)
    change = opener(toy_store).flux - before.flux
    np.testing.assert_array_equal(change, newer["flux"] - RECORDS["flux"])


def test_a_dataset_without_dask_mixes_with_plain_ones(dataset):
    loaded = pickle.loads(pickle.dumps(dataset)).load()
    plain = xr.DataArray(RECORDS["flux"], dataset.flux.coords, dataset.flux.dims)
    xr.testing.assert_equal(loaded.flux, plain)
    xr.testing.assert_equal(plain + loaded.flux, loaded.flux + plain)
    xr.testing.assert_equal(xr.concat([loaded.flux[:9], plain[9:]], "time"), plain)


@pytest.mark.parametrize("kept_bytes", [None, 0, 1000])
def test_a_lost_or_short_chunk_is_an_error_not_a_fill(toy_store, kept_bytes):
    shard = partition_folder(toy_store, 1) / "flux" / "c.0.0.0"
    if kept_bytes is None:
        shard.unlink()
    else:
        shard.write_bytes(shard.read_bytes()[:kept_bytes])
    with pytest.raises(magcat.DamagedError, match=shard.parents[1].name):
        magcat.open(toy_store).load()


def test_every_flipped_bit_is_caught(toy_store):
    shard = partition_folder(toy_store, 0) / "flag" / "c.0"
    selection = open_store(toy_store).select()
    for offset in range(shard.stat().st_size):
        flip_bit(shard, offset, offset % 8)
        with pytest.raises(magcat.DamagedError):
            selection.read(["flag"])
        flip_bit(shard, offset, offset % 8)


def test_times_out_of_order_are_never_written(tmp_path):
    with pytest.raises(ValueError, match="rise strictly"):
        write_partition(tmp_path, toy_schema(), RECORDS["time"][0], [cut(RECORDS, [0, 1, 1])])
    assert not list(tmp_path.rglob("*.zarr"))
