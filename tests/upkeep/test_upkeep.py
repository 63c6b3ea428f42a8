import os
import shutil
import time

import pytest

import magcat
from magcat.store import log, open_store
from magcat.store.entries import Commit
from magcat.store.partition import cut, write_partition
from support import flip_bit, partition_folder, toy_records, toy_schema, write_store

EIGHT_DAYS = 8 * 86_400


def age_files(store):
    for path in store.glob("data/**/*"):
        os.utime(path, (time.time() - EIGHT_DAYS,) * 2)


def age_commits(store):
    for path in sorted(store.glob("log/*")):
        commit = log.get(path, Commit)
        path.unlink()
        log.put(path, commit.model_copy(update={"time": commit.time - EIGHT_DAYS}))


def test_clean_removes_only_what_has_been_unused_for_seven_days(toy_store):
    records = toy_records(days=1, seed=1)
    write_partition(toy_store, toy_schema(), records["time"][0], [cut(records, slice(9))])
    (toy_store / "data" / "notes.txt").write_text("mine")
    assert magcat.clean(toy_store).removed == 0
    reader = magcat.open(toy_store)
    write_store(toy_store, toy_schema(), records)
    age_files(toy_store)
    result = magcat.clean(toy_store)
    assert (result.removed, result.waiting, result.uncommitted) == (0, 1, 1)
    result = magcat.clean(toy_store, uncommitted=True)
    assert (result.removed, result.waiting, result.uncommitted) == (1, 1, 0)
    reader.load()
    age_commits(toy_store)
    assert magcat.clean(toy_store).removed == 1
    live = {partition.name for partition in open_store(toy_store).partitions}
    assert {path.name for path in toy_store.glob("data/*")} == live | {"notes.txt"}
    assert magcat.verify(toy_store).partitions == 3


def test_clean_removes_old_drafts_and_all_checkpoints_but_the_newest(toy_store, monkeypatch):
    monkeypatch.setattr("magcat.store.store._CHECKPOINT_EVERY", 1)
    for seed in (1, 2):
        write_store(toy_store, toy_schema(), toy_records(days=1, seed=seed))
    (toy_store / "log" / f".000005.json.{'0' * 32}.draft").touch()
    for path in toy_store.glob("log/*"):
        os.utime(path, (time.time() - EIGHT_DAYS,) * 2)
    assert magcat.clean(toy_store).removed == 2
    assert log.listing(toy_store) == (4, [4])


@pytest.mark.parametrize("name", ["flux/c.0.0.0", "time/c.0", "pitch/c.0", "flag/zarr.json"])
def test_verify_names_the_damaged_partition_and_forgives_a_restored_one(toy_store, name):
    folder = partition_folder(toy_store, 1)
    flip_bit(folder / name, 5)
    with pytest.raises(magcat.IncompleteError) as caught:
        magcat.verify(toy_store)
    assert list(caught.value.result.failed) == list(magcat.info(toy_store).facts["damaged"])
    assert list(caught.value.result.failed) == [folder.name]
    flip_bit(folder / name, 5)
    magcat.verify(toy_store)
    assert "damaged" not in magcat.info(toy_store).facts


def test_verify_notices_a_sound_shard_in_the_wrong_place(toy_store):
    shutil.copy(*(partition_folder(toy_store, day) / "flag" / "c.0" for day in (0, 1)))
    with pytest.raises(magcat.IncompleteError, match="1 damaged"):
        magcat.verify(toy_store)


def test_info(toy_store):
    facts = magcat.info(toy_store).facts
    assert (facts["records"], facts["last"]) == (864, "2003-08-03T23:55:00")
    with pytest.raises(magcat.MagcatError, match="not a magcat store"):
        magcat.info(toy_store.parent)
