"""Other runs, and clean, at work on the same store."""

import itertools
from functools import partial

import pytest

import magcat
from faults import sabotage
from faults.world import WRITERS
from magcat.upkeep import cleaning


@pytest.mark.parametrize("step", WRITERS)
def test_a_second_run_overtakes_the_first_at_each_commit(case):
    for number in itertools.count(1):
        case.begin_anew()
        first = case.start(partial(sabotage.before_commit, number, sabotage.pause))
        if not first.is_paused():
            break
        case.check_rerun()
        finished = case.committed()
        first.resume().succeed()
        case.check_result()
        assert case.committed() == case.written() == finished
    assert number > 4


def test_runs_started_together_agree(case):
    drivers = [case.start() for _ in range(3)]
    for driver in drivers:
        case.check_reader()
        driver.succeed()
    case.check_result()


def test_clean_spares_a_run_and_later_removes_what_a_dead_one_left(case, monkeypatch):
    case.start(partial(sabotage.before_commit, 3, sabotage.die)).finish()
    left = case.written() - case.committed()
    driver = case.start(partial(sabotage.before_commit, 1, sabotage.pause))
    assert driver.is_paused()
    assert left
    assert case.written() - case.committed() > left
    cleaned = magcat.clean(case.to, uncommitted=True)
    assert cleaned.removed == 0
    assert cleaned.waiting >= 2
    driver.resume().succeed()
    case.check_result()

    monkeypatch.setattr(cleaning, "GRACE_SECONDS", -60)  # as if a week had passed
    assert magcat.clean(case.to, uncommitted=True).removed >= len(left)
    assert case.written() == case.committed()
    case.check_result()
