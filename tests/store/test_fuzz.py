"""Whatever befalls a log or a shard, a reader gets every record or a one-line error."""

import json
import random
import shutil
from contextlib import suppress

import google_crc32c
import numpy as np
import pytest

import magcat
from magcat.store import Schema, Variable, log, open_store
from magcat.store.entries import Commit
from magcat.store.snapshot import open_near
from magcat.store.store import Store
from magcat.times import DAY, EARLIEST, HOUR, LATEST
from magcat.upkeep import cleaning
from support import write_store

SCHEMA = Schema(
    kind="toy",
    product="toy",
    span=DAY,
    variables={"level": Variable(dtype="int64"), "pair": Variable(dtype="float32", dims=("side",))},
    sizes={"side": 2},
)
RUNS = [(0, 1), (1, 2), (0, 3), (2, 4), (0, 5), (1, 6)]
"""The day that each run writes, and its level. With the first, empty commit, they are seven."""
TIMES = (np.arange(3)[:, None] * DAY + np.arange(24) * HOUR).ravel()
LEVELS = np.repeat([5, 6, 4], 24)


@pytest.fixture(autouse=True)
def _quick_and_a_week_later(monkeypatch):
    monkeypatch.setattr("os.fsync", lambda _: None)
    monkeypatch.setattr(cleaning, "GRACE_SECONDS", -60)
    monkeypatch.setattr("magcat.store.store._CHECKPOINT_EVERY", 3)
    monkeypatch.setattr("magcat.store.index._PAGE_PARTITIONS", 2)


def build(path, shift=0):
    for day, level in RUNS:
        time = day * DAY + np.arange(24) * HOUR
        rows = {"time": time, "level": np.full(24, level + shift), "pair": np.ones((24, 2))}
        write_store(path, SCHEMA, rows)
    Store(path).index()
    return path


def files_of(store):
    paths = [*store.glob("log/*"), log.end_path(store)]
    return {str(path.relative_to(store)): path.read_bytes() for path in sorted(paths)}


def put_back(store, files):
    shutil.rmtree(store / "log")
    (store / "log").mkdir()
    log.end_path(store).unlink(missing_ok=True)
    for name, data in files.items():
        (store / name).write_bytes(data)


def is_read(store):
    """True if every way of opening gives the right records; False if one says why it cannot."""
    sound = True
    for opener in (open_store, lambda path: open_near(path, (EARLIEST, LATEST))):
        try:
            found = opener(store).select().read()
        except magcat.MagcatError as error:
            sound, lines = False, str(error).splitlines()
        else:
            lines = [str(store)]
            np.testing.assert_array_equal(found["time"], TIMES)
            np.testing.assert_array_equal(found["level"], LEVELS)
            np.testing.assert_array_equal(found["pair"], np.ones((len(TIMES), 2)))
        assert len(lines) == 1
        assert str(store) in lines[0]
    return sound


def spoil(files, foreign, chance):
    entries = sorted(name for name in files if name.startswith("log/"))
    name, other = chance.sample(entries, 2)
    data, at = files[name], chance.randrange(len(files[name]) + 1)
    match chance.randrange(8):
        case 0:
            files[name] = data[:at]
        case 1:
            files[name] = data[:at] + chance.randbytes(1) + data[at + 1 :]
        case 2:
            del files[name]
        case 3:
            files[name], files[other] = files[other], data
        case 4:
            files[name] = files[other]
        case 5:
            files[name] = foreign.get(name, b"{}")
        case 6:
            files[f"log/{chance.choice([8, 9, 10**12]):06d}.json"] = data
        case 7:
            for newest in entries[-chance.randint(2, 6) :]:  # as a copy that broke off leaves it
                del files[newest]


def test_a_spoilt_log_gives_every_record_or_an_error_and_clean_keeps_them(tmp_path):
    store, foreign = build(tmp_path / "store"), files_of(build(tmp_path / "other", shift=10))
    sound, chance, outcomes = files_of(store), random.Random(0), []
    for _ in range(200):
        files = dict(sound)
        for _ in range(chance.randint(1, 2)):
            spoil(files, foreign, chance)
        put_back(store, files)
        outcomes.append(is_read(store))
        with suppress(magcat.MagcatError):
            magcat.clean(store, uncommitted=True)
    assert 0 < sum(outcomes) < len(outcomes)
    put_back(store, sound)
    assert is_read(store)


@pytest.mark.parametrize("lost", range(1, 7))
def test_clean_keeps_the_data_of_lost_entries_that_left_no_trace(tmp_path, lost):
    store = build(tmp_path / "store")
    sound = files_of(store)
    put_back(
        store, {name: sound[name] for name in (f"log/{n + 1:06d}.json" for n in range(7 - lost))}
    )
    assert magcat.clean(store).uncommitted == lost
    put_back(store, sound)
    assert is_read(store)


def test_lost_newest_entries_are_named_and_can_be_accepted(tmp_path):
    store = build(tmp_path / "store")
    log.entry_path(store, 7).unlink()
    with pytest.raises(magcat.DamagedError, match=r"000007\.json is missing.*last-commit\.json"):
        open_store(store)
    log.end_path(store).unlink()
    assert open_store(store).select().read()["level"][::24].tolist() == [5, 2, 4]


@pytest.mark.parametrize("pair", [(2, 3), (2, 4), (4, 6), (3, 7)])
def test_swapped_entries_that_do_not_tell_their_place_are_noticed(tmp_path, pair):
    store = build(tmp_path / "store")
    commits = [log.get(log.entry_path(store, number + 1), Commit) for number in range(7)]
    older = [log.encode(each.model_copy(update={"id": each.id[:36]})) for each in commits]
    names = [f"log/{number + 1:06d}.json" for number in range(7)]
    put_back(store, dict(zip(names, older, strict=True)))
    assert is_read(store)
    one, other = (number - 1 for number in pair)
    names[one], names[other] = names[other], names[one]
    put_back(store, dict(zip(names, older, strict=True)))
    with pytest.raises(magcat.DamagedError, match="does not follow"):
        magcat.clean(store)


def test_clean_keeps_a_replaced_partition_whose_successor_is_lost(tmp_path):
    store = build(tmp_path / "store")
    shutil.rmtree(store / "data" / open_store(store).partitions[0].name)
    with pytest.raises(magcat.DamagedError, match="is missing; run verify"):
        magcat.clean(store)
    assert len(list(store.glob("data/*"))) == len(RUNS) - 1


def sealed(entry):
    body = json.dumps(entry).encode()
    return b'{"format":1,"crc32c":"%08x","entry":%b}\n' % (google_crc32c.value(body), body)


def places(value, path=()):
    yield path
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(len(value)):
            yield from places(value[key], (*path, key))


def with_value(value, path, new):
    if not path:
        return new
    value = value.copy()
    value[path[0]] = with_value(value[path[0]], path[1:], new)
    return value


def test_an_entry_with_a_sound_checksum_and_a_wrong_value(tmp_path):
    store = tmp_path / "store"
    write_store(store, SCHEMA, {"time": TIMES, "level": LEVELS, "pair": np.ones((72, 2))})
    entry = json.loads(log.entry_path(store, 2).read_bytes())["entry"]
    outcomes = []
    for path in places(entry):
        for new in (None, [[]], {"x": None}, "object", "../..", -1, 2**64, 1e400):
            log.entry_path(store, 2).write_bytes(sealed(with_value(entry, path, new)))
            outcomes.append(is_read(store))
    assert 0 < sum(outcomes) < len(outcomes) / 3


@pytest.mark.parametrize("name", ["../../other/data/{}", "{}/", "/{}", "..", "", "a\0b"])
def test_no_name_in_the_log_leads_out_of_the_store(tmp_path, name):
    store = build(tmp_path / "store")
    entry = json.loads(log.entry_path(store, 7).read_bytes())["entry"]
    name = name.format(open_store(build(tmp_path / "other")).partitions[1].name)
    for path, new in [("name", name), ("summary", {"name": name, "digest": ""})]:
        changed = entry["change"]["add"][0] | {path: new}
        log.entry_path(store, 7).write_bytes(
            sealed(with_value(entry, ("change", "add", 0), changed))
        )
        with pytest.raises(magcat.MagcatError, match="not understood"):
            open_store(store)


def test_a_spoilt_shard_gives_every_record_or_an_error(tmp_path):
    store, chance = build(tmp_path / "store"), random.Random(0)
    shards = [
        path
        for each in open_store(store).partitions
        for path in store.glob(f"data/{each.name}/*/c.*")
    ]
    for _ in range(150):
        shard = chance.choice(sorted(shards))
        data = shard.read_bytes()
        at, size = chance.randrange(len(data)), chance.randint(1, 40)
        index = np.array(
            [chance.choice([0, 1, at, 2**63, 2**64 - 1]) for _ in "ab"], "<u8"
        ).tobytes()
        spoilt = chance.choice(
            [
                data[:at],
                data + data[at:],
                data[at:] + data[:at],
                data[:at] + bytes(size)[: len(data) - at] + data[at + size :],
                data[:-20] + index + google_crc32c.value(index).to_bytes(4, "little"),
            ]
        )
        shard.write_bytes(spoilt)
        assert is_read(store) == (spoilt == data)
        shard.write_bytes(data)


def test_a_sound_shard_of_a_narrower_variable_is_refused(tmp_path):
    store = build(tmp_path / "store")
    entry = json.loads(log.entry_path(store, 2).read_bytes())["entry"]
    wider = with_value(entry, ("change", "begin", "layout", "sizes", "side"), 3)
    put_back(
        store, {k: v for k, v in files_of(store).items() if k.count(".") == 1 and k[-1] == "n"}
    )
    log.entry_path(store, 2).write_bytes(sealed(wider))
    with pytest.raises(magcat.DamagedError, match="another size"):
        open_store(store).select().read()
