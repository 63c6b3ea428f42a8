import os
import shutil
import subprocess
import sys
import tarfile

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import magcat
from magcat.archive.intake.batching import read_groups
from magcat.runtime import Failure
from magcat.runtime.cluster import workforce
from magcat.simulate import write_delivery
from magcat.store import open_store
from magcat.times import DAY, iso, to_ns
from support import flip_bit, log_files, partition_folder, square_all

pytestmark = pytest.mark.usefixtures("threaded_client")

START = to_ns("2003-01-01")


def efw(path, volts, version=1, days=None, spacecraft="C4", closed=True):
    """A small EFW file. `volts` are pairs of a day number and a value; a bin holds 32 days."""
    dataset = f"{spacecraft}_CP_EFW_L3_P"
    meta = {"DATASET_ID": dataset, "VERSION_NUMBER": version}
    if days:
        meta["FILE_TIME_SPAN"] = "/".join(f"{iso(START + day * DAY)}Z" for day in days)
    variables = {"time_tags": "ISO_TIME", "Spacecraft_potential": "FLOAT\nUNITS = V"}
    variables |= dict.fromkeys(["ASPOC_status", "P_bitmask", "P_quality"], "INT")
    lines = ['FILE_FORMAT_VERSION = "CEF-2.0"']
    lines += [f"START_META = {k}\nENTRY = {v}\nEND_META = {k}" for k, v in meta.items()]
    for name, kind in variables.items():
        name = f"{name}__{dataset}"
        lines.append(f"START_VARIABLE = {name}\nVALUE_TYPE = {kind}\nEND_VARIABLE = {name}")
    pairs = volts.items() if isinstance(volts, dict) else volts
    lines += ["DATA_UNTIL = END", *(f"{iso(START + d * DAY)}Z, {-v}, 0, 0, 3" for d, v in pairs)]
    path.parent.mkdir(exist_ok=True)
    path.write_text("\n".join([*lines, "END" * closed, ""]))
    return path


def held(store):
    rows = open_store(store).select().read(["potential"])
    assert (np.diff(rows["time"]) > 0).all()
    return dict(
        zip(((rows["time"] - START) // DAY).tolist(), rows["potential"].tolist(), strict=True)
    )


def failure(*paths, **options):
    with pytest.raises(magcat.IncompleteError) as caught:
        magcat.ingest(list(paths), **options)
    return caught.value.result


@pytest.fixture
def raw(tmp_path):
    return tmp_path / "raw"


@pytest.fixture
def store(tmp_path):
    return tmp_path / "store"


files = st.tuples(
    st.integers(1, 3),
    st.integers(0, 80),
    st.lists(st.integers(0, 39), max_size=8),
    st.integers(0, 2),
)


@given(st.lists(files, min_size=1, max_size=5))
def test_any_files_in_any_runs_follow_the_rules(tmp_path_factory, descriptions):
    folder, runs, rows, spans = tmp_path_factory.mktemp("any"), {}, [], []
    for number, (version, first, offsets, run) in enumerate(descriptions):
        pairs = [(first + offset, 10 * number + place) for place, offset in enumerate(offsets)]
        path = efw(folder / f"{number}.cef", pairs, version, (first, first + 40))
        runs.setdefault(run, []).append(path)
        rows += [(version, run, value, day) for day, value in pairs]
        spans += [(version, range(first, first + 40))] * bool(pairs)
    for run in sorted(runs):
        magcat.ingest(runs[run], to=folder / "store")
    assert held(folder / "store") == {
        day: value
        for version, _, value, day in sorted(rows)
        if not any(newer > version and day in days for newer, days in spans)
    }


def test_files_in_sequence_are_written_once(raw, store):
    for day in range(60):
        efw(raw / f"{59 - day}.cef", {day: day}, days=(day, day + 1))
    result = magcat.ingest(raw, to=store)
    assert (result.read, result.records) == (60, 60)
    assert len(list(store.glob("data/*"))) == result.partitions == 3


def test_differing_values_are_reported_and_equal_ones_are_not(raw, store):
    magcat.ingest(efw(raw / "b.cef", {1: 1, 2: 2}), to=store)
    result = magcat.ingest(
        efw(raw / "a.cef", [(1, 1), (2, 9), (3, 3), (3, 4), (5, 5), (5, 5)]), to=store
    )
    assert result.conflicts == {str(raw / "a.cef"): 2}
    assert held(store) == {1: 1, 2: 9, 3: 4, 5: 5}


def test_a_newer_version_empties_a_bin_in_which_it_has_no_record(raw, store):
    magcat.ingest(efw(raw / "old.cef", {1: 1, 70: 1, 200: 1}, days=(0, 201)), to=store)
    magcat.ingest(efw(raw / "new.cef", {2: 2}, 2, days=(0, 100)), to=store)
    assert held(store) == {2: 2, 200: 1}


def test_one_wild_time_does_not_replace_the_years_between(raw, store):
    efw(raw / "old.cef", {300: 1})
    efw(raw / "new.cef", {0: 2, 900: 2}, 2)
    magcat.ingest(raw, to=store)
    assert held(store) == {0: 2, 300: 1, 900: 2}


def test_a_revision_with_the_same_name_size_and_date_is_read(raw, store):
    path = efw(raw / "a.cef", {1: 1})
    before = path.stat()
    magcat.ingest(path, to=store)
    os.utime(efw(path, {1: 2}), ns=(before.st_atime_ns, before.st_mtime_ns))
    magcat.ingest(path, to=store)
    assert held(store) == {1: 2}


def test_a_new_header_on_the_same_data_changes_nothing(raw, store):
    first = efw(raw / "a.cef", {1: 1, 2: 1})
    magcat.ingest(first, to=store)
    magcat.ingest(efw(raw / "b.cef", {2: 2}), to=store)
    first.write_text(f"! downloaded again\n{first.read_text()}")
    assert magcat.ingest(raw, to=store).partitions == 0
    assert held(store) == {1: 1, 2: 2}


def test_a_rerun_does_nothing_even_when_the_raw_files_are_gone(raw, store):
    paths = [efw(raw / "a.cef", {1: 1}), efw(raw / "empty.cef", {})]
    assert magcat.ingest(raw, to=store).empty == [str(paths[1])]
    log = log_files(store)
    assert magcat.ingest(raw, to=store).unchanged == 2
    shutil.rmtree(raw)
    magcat.ingest([raw, raw / "*.cef", paths[0]], to=store)
    assert (held(store), log_files(store)) == ({1: 1}, log)
    with pytest.raises(magcat.MagcatError, match="typo: no such file"):
        magcat.ingest(raw / "typo", to=store)


def test_bad_files_add_nothing_and_are_tried_again(raw, store):
    efw(raw / "a.cef", {1: 1}, days=(1, 2))
    efw(raw / "b.cef", {2: 2, 100: 2}, 9, days=(1, 101), closed=False)
    efw(raw / "c.cef", {3: 3}, days=(3, 4))
    (raw / "d.cdf").write_text("<html><body>503</body></html>")
    for _ in range(2):
        assert set(failure(raw, to=store).failed) == {str(raw / "b.cef"), str(raw / "d.cdf")}
        assert held(store) == {1: 1, 3: 3}
    efw(raw / "b.cef", {2: 2})
    (raw / "d.cdf").unlink()
    assert magcat.ingest(raw, to=store).read == 1
    assert held(store) == {1: 1, 2: 2, 3: 3}


def test_a_bad_member_costs_a_delivery_no_other(raw, store, tmp_path):
    members = [efw(raw / f"{day}.cef", {day: day}, closed=day != 2) for day in (1, 2, 3)]
    delivery = write_delivery(tmp_path / "download.tgz", members)
    for read in (2, 0):
        result = failure(delivery, to=store)
        assert (result.read, held(store)) == (read, {1: 1, 3: 3})
        assert ["2.cef" in name for name in result.failed] == [True]


def test_a_delivery_is_read_in_one_pass_however_many_members_are_bad(raw, store, monkeypatch):
    members = [efw(raw / f"{day}.cef", {day: day}, closed=day == 5) for day in range(9)]
    delivery, passes, opening = write_delivery(raw / "all.tgz", members), [], tarfile.open
    monkeypatch.setattr(tarfile, "open", lambda **how: passes.append(how) or opening(**how))
    assert (len(failure(delivery, to=store).failed), held(store)) == (8, {5: 5})
    assert len(passes) == 2  # the survey is the other


def test_a_delivery_within_a_delivery_is_not_passed_over(raw, store):
    inner = write_delivery(raw / "inner.tgz", [efw(raw / "b.cef", {2: 2})])
    with tarfile.open(raw / "outer.tar", "w") as tar:
        for path in (efw(raw / "a.cef", {1: 1}), inner):
            tar.add(path, path.name)
    (cause,) = failure(raw / "outer.tar", to=store).failed.values()
    assert cause == "inner.tgz: it is a tar within a tar; unpack the outer one"
    assert held(store) == {1: 1}


def test_a_file_that_crashes_its_reader_costs_no_other():
    with workforce(1):
        outcomes = {tuple(g): o for g, o in read_groups(square_all, [[1, 2], [3, 4]], seconds=0)}
    assert isinstance(outcomes.pop((3,)), Failure)
    assert outcomes == {(1, 2): [1, 4], (4,): [16]}


def test_spacecraft_are_never_mixed(raw, store):
    one, four = efw(raw / "1.cef", {1: 1}, spacecraft="C1"), efw(raw / "4.cef", {1: 4})
    with pytest.raises(magcat.MagcatError, match=r"C1 efw-potential.*C4 efw-potential"):
        magcat.ingest(raw, to=store)
    assert not store.exists()
    assert list(magcat.ingest(raw, to=store, product="C4_CP_EFW_L3_P").skipped) == [str(one)]
    with pytest.raises(magcat.MagcatError, match="the store holds C4"):
        magcat.ingest(one, to=store)
    assert "not omni-hourly" in failure(one, to=store, product="omni-hourly").failed[str(one)]
    assert held(store) == {1: 4}
    assert open_store(store).source_names() == [four.name]


def test_a_damaged_partition_is_rebuilt_or_its_files_are_named(raw, store):
    first, _ = efw(raw / "a.cef", {1: 1, 2: 1, 100: 1}), efw(raw / "b.cef", {2: 2})
    magcat.ingest(raw, to=store)
    flip_bit(partition_folder(store, 0) / "potential" / "c.0", 18)
    with pytest.raises(magcat.IncompleteError, match=r"ingest again: a\.cef, b\.cef"):
        magcat.verify(store)
    first.unlink()
    assert "a.cef" in failure(raw, to=store).failed[str(store)]
    efw(first, {1: 1, 2: 1, 100: 1})
    magcat.ingest(raw, to=store)
    assert held(store) == {1: 1, 2: 2, 100: 1}
    assert not magcat.verify(store).failed


def test_runs_at_once_lose_nothing(raw, store):
    for day in range(120):
        efw(raw / f"{day % 3}-{day}.cef", {day: day}, days=(day, day + 1))
    command = [sys.executable, "-m", "magcat", "ingest", "--to", store]
    runs = [subprocess.Popen([*command, raw / f"{n}-*"]) for n in (0, 1, 2, 2)]
    assert [run.wait() for run in runs] == [0] * 4
    assert held(store) == {day: day for day in range(120)}


def test_companion_files_merge_by_variable_and_keep_their_settings(real_data, tmp_path):
    both = sorted(real_data.glob("boundaries/wic_*"))
    magcat.ingest(both, to=tmp_path / "together", max_merit=3)
    magcat.ingest(both[1], to=tmp_path / "apart", max_merit=3)
    poleward = magcat.open(tmp_path / "apart").load()
    assert poleward.equatorward.isnull().all()
    assert (poleward.equatorward_reason != 0).all()
    with pytest.raises(magcat.MagcatError, match="made with max_merit"):
        magcat.ingest(both[0], to=tmp_path / "apart", max_merit=5)
    magcat.ingest(both[0], to=tmp_path / "apart")
    merged = magcat.open(tmp_path / "apart").load()
    assert merged.identical(magcat.open(tmp_path / "together"))
    assert merged.poleward.dropna("time").equals(poleward.poleward.dropna("time"))
    assert merged.equatorward.notnull().any()


def test_a_repair_takes_no_other_file_for_a_lost_one(raw, store):
    main, gap = efw(raw / "main.cef", {1: 1, 9: 9}), efw(raw / "gap.cef", {5: 5})
    magcat.ingest(raw, to=store)
    flip_bit(partition_folder(store, 0) / "potential" / "c.0", 18)
    with pytest.raises(magcat.IncompleteError):
        magcat.verify(store)
    assert "gap.cef" in failure(main, to=store).failed[str(main)]
    magcat.ingest([main, gap], to=store)
    assert held(store) == {1: 1, 5: 5, 9: 9}


def test_a_revision_takes_back_the_records_that_it_drops(raw, store):
    magcat.ingest(efw(raw / "a.cef", {1: 1, 2: 999, 3: 3}), to=store)
    assert magcat.ingest(efw(raw / "a.cef", {1: 1, 3: 3}), to=store).replaced == 3
    magcat.ingest(efw(raw / "a.cef", {3: 3, 4: 4}), to=store)
    assert held(store) == {1: 1, 3: 3, 4: 4}


def test_files_that_share_only_a_name_do_not_replace_each_other(tmp_path, store):
    paths = [efw(tmp_path / "a/x.cef", {1: 1, 9: 1}), efw(tmp_path / "b/x.cef", {8: 2, 15: 2}, 2)]
    magcat.ingest(paths, to=store)
    assert held(store) == {1: 1, 8: 2, 15: 2}


def test_linked_folders_are_searched(raw, store, tmp_path):
    efw(raw / "a.cef", {1: 1})
    (raw / "more").symlink_to(efw(tmp_path / "disk" / "b.cef", {2: 2}).parent)
    (raw / "loop").symlink_to(raw)
    assert magcat.ingest(raw, to=store).read == 2


def test_a_moved_project_keeps_its_corrections_and_can_be_repaired(tmp_path):
    (tmp_path / "old").mkdir()
    for name, value in (("b.cef", 2), ("a-fixed.cef", 20)):
        magcat.ingest(efw(tmp_path / "old/raw" / name, {2: value}), to=tmp_path / "old/store")
    project = (tmp_path / "old").rename(tmp_path / "new")
    raw, store = project / "raw", project / "store"
    magcat.ingest(raw, to=store)
    assert held(store) == {2: 20}
    shutil.rmtree(partition_folder(store, 0))
    with pytest.raises(magcat.IncompleteError):
        magcat.verify(store)
    magcat.ingest(raw, to=store)
    shutil.rmtree(raw)
    project = project.rename(tmp_path / "newer")
    magcat.ingest(project / "raw/*.cef", to=project / "store")
    assert held(project / "store") == {2: 20}


def test_a_file_that_never_went_in_is_missed(raw, store):
    paths = efw(raw / "a.cef", {1: 1}), efw(raw / "b.cef", {2: 2}, closed=False)
    failure(*paths, to=store)
    paths[1].unlink()
    with pytest.raises(magcat.MagcatError, match=r"b\.cef: no such file"):
        magcat.ingest(list(paths), to=store)


def test_a_member_without_a_header_costs_a_delivery_no_other(raw, store, tmp_path):
    members = [efw(raw / f"{day}.cef", {day: day}) for day in (1, 2, 3)]
    members[1].write_bytes(members[1].read_bytes()[:200])
    result = failure(write_delivery(tmp_path / "download.tgz", members), to=store)
    assert ["2.cef" in name for name in result.failed] == [True]
    assert held(store) == {1: 1, 3: 3}


def test_an_edited_description_does_not_mix_meanings(raw, store, tmp_path):
    mine, text = tmp_path / "mine.toml", 'name = "mine"\nextends = ["efw-potential"]\n'
    mine.write_text(text)
    magcat.ingest(efw(raw / "a.cef", {1: 10}), to=store, product=mine)
    mine.write_text(text + 'description = "Reworded"')
    magcat.ingest(efw(raw / "b.cef", {2: 10}), to=store, product=mine)
    mine.write_text(text + "variables.potential.scale = -2")
    with pytest.raises(magcat.MagcatError, match="another description"):
        magcat.ingest(raw, to=store, product=mine)
    assert held(store) == {1: 10, 2: 10}


def test_other_datasets_in_a_folder_are_not_opened_again(raw, store, monkeypatch):
    efw(raw / "mine.cef", {1: 1})
    (raw / "C1_CP_EFW_L3_P__20030101_V01.cef").write_text("<html>not to be opened")
    other = efw(raw.with_name("other") / "c2.cef", {1: 2}, spacecraft="C2")
    write_delivery(raw / "c2.tgz", [other])
    first = magcat.ingest(raw, to=store, product="C4_CP_EFW_L3_P")
    assert str(first).splitlines()[2:] == [
        "  other datasets: C1_CP_EFW_L3_P (1), C2_CP_EFW_L3_P (1)"
    ]
    with monkeypatch.context() as patch:
        patch.setattr(tarfile, "open", None)
        magcat.ingest(raw, to=store.with_name("twin"), product="C4_CP_EFW_L3_P")
    again = magcat.ingest(raw, to=store, product="C4_CP_EFW_L3_P")
    assert (again.unchanged, len(again.skipped)) == (2, 1)
    magcat.ingest(raw, to=store.with_name("c2"), product="C2_CP_EFW_L3_P")
    assert (held(store), held(store.with_name("c2"))) == ({1: 1}, {1: 2})
