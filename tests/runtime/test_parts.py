import numpy as np
import pytest

import magcat
from magcat.runtime import run_tasks
from magcat.runtime.cluster import workforce
from magcat.runtime.options import requesting
from magcat.simulate import simulate_tail, write_cdf
from magcat.store import open_store
from magcat.store.store import Store
from support import square_or_die, toy_records, toy_schema, write_store
from toy_catalog import assert_right, at, sums


def part(text, *arguments, **options):
    with requesting({"part": text}):
        return sums(*arguments, **options)


@pytest.mark.parametrize("parts", [["2/2", "1/2"], ["1/4", "4/4", "3/4", "2/4"]])
def test_parts_do_each_partition_once_and_the_last_shows_the_catalog(toy_store, tmp_path, parts):
    out, done = tmp_path / "catalog", 0
    for text in parts:
        result = part(text, toy_store, out)
        done += result.done
        assert result.left == 3 - done
        if result.left:
            with pytest.raises(magcat.MagcatError, match="has not finished"):
                magcat.open(out)
    assert_right(toy_store, out)
    assert sum(part(text, toy_store, out).skipped for text in parts) == 3


def test_parts_may_overlap_in_time(toy_store, tmp_path):
    out = tmp_path / "catalog"
    meanwhile = at("2003-08-02", lambda: part("2/2", toy_store, out))
    assert part("1/2", toy_store, out, meddle=meanwhile).done == 1
    assert_right(toy_store, out)


def test_intervals_are_not_passed_off_as_whole_between_parts(toy_store, tmp_path):
    out = tmp_path / "catalog"
    sums(toy_store, out)
    write_store(toy_store, toy_schema(), toy_records(seed=1))
    part("1/2", toy_store, out)
    with pytest.raises(magcat.MagcatError, match="behind its records"):
        magcat.intervals(out)
    part("2/2", toy_store, out)
    assert_right(toy_store, out)


def test_a_part_starts_no_scheduler_and_outlives_a_crash():
    with requesting({"part": "1/2"}), workforce() as force:
        outcomes = dict(run_tasks(square_or_die, [3, 4], seconds=100))
        assert force.client(100) is None
    assert outcomes[3].crashed
    assert outcomes[4] == 16


def test_parts_of_an_ingest_give_the_whole_and_merge_nothing(tmp_path, threaded_client):
    for day in np.datetime64("2003-08-01") + np.arange(6):
        write_cdf(tmp_path / "raw", simulate_tail(f"{day} 10:00", f"{day} 10:02").peace)
    magcat.ingest(tmp_path / "raw", to=tmp_path / "whole")
    results = [
        magcat.ingest(tmp_path / "raw", to=tmp_path / "parts", part=f"{i}/5") for i in "31245"
    ]
    assert sum(result.read for result in results) == 6 > max(result.read for result in results)
    parts, whole = open_store(tmp_path / "parts"), open_store(tmp_path / "whole")
    np.testing.assert_equal(parts.select().read(), whole.select().read())
    added = [p for commit in Store(tmp_path / "parts").history() for p in commit.change.add]
    assert len(added) == len(whole.partitions)
    with pytest.raises(magcat.MagcatError, match="nothing to ingest"):
        for i in "12":
            magcat.ingest(
                tmp_path / "raw", to=tmp_path / "efw", product="efw-potential", part=f"{i}/2"
            )


@pytest.mark.parametrize("text", ["0/4", "5/4", "3", "1/0", "1 of 4", ""])
def test_a_mistyped_part_is_refused(text):
    with pytest.raises(magcat.MagcatError, match="from 1 to N"):
        magcat.ingest("raw", to="store", part=text)
