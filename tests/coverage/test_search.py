"""The search for guarded rules, on outcomes that are made up."""

from contextlib import suppress

import pytest

from benchmarks.coverage import measure
from regress.coverage.search import Search


def play(search, passes):
    asking, asked = search.run(), []
    with suppress(StopIteration):
        probes = next(asking)
        while True:
            asked += probes
            probes = asking.send({probe: {"check": passes(probe)} for probe in probes})
    return asked


def test_it_meets_its_targets():
    got = measure(30, 0.6, 0, trials=30)
    assert got.calls <= 450
    assert got.missed <= 0.08
    assert got.wrongly_guarded <= 0.01
    assert got.rounds < got.calls / 2


@pytest.mark.parametrize("rules", [5, 30])
def test_one_case_can_guard_every_rule(rules):
    search = Search(range(rules), 1)
    asked = play(search, lambda probe: not probe.without)
    assert set(search.proofs) == set(range(rules))
    assert len(asked) == len(set(asked))


def test_a_case_that_any_large_cut_breaks_guards_only_what_it_needs_alone():
    search = Search(range(30), 1)
    play(search, lambda probe: len(probe.without) < 3 and 7 not in probe.without)
    assert set(search.proofs) == {7}
    assert sum(map(search.is_unguarded, range(30))) == 29


def test_the_likeliest_case_is_asked_first():
    search = Search([0], 50, lambda case, rule: case == 40)
    asked = play(search, lambda probe: not (probe.case == 40 and probe.without))
    assert {probe.case for probe in asked} == {40}
