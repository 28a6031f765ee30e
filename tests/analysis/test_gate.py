import random
from statistics import fmean

import pytest

from misstep.analysis.gate import gate, overall
from misstep.errors import InputError
from misstep.reporting.sentences.results import sentence_of
from tests.support.rows import episode, outcomes, probes


def check(old, new, metric="success", margin=0.05):
    (found,) = gate([*old, *new], [("new", "old")], metrics=metric, margin=margin)
    return found


@pytest.mark.parametrize(
    ("new", "margin", "verdict"),
    [
        ("10" * 50, 0.05, "worse"),
        ("10" * 50, 0.5, "inconclusive"),
        ("10" * 50, 0.7, "no_worse"),
        ("1" * 95 + "0" * 5, 0.05, "inconclusive"),
        ("1" * 100, 0.05, "no_worse"),
    ],
)
def test_the_verdict_is_where_the_interval_lies_against_the_margin(new, margin, verdict):
    assert check(outcomes("old", "1" * 100), outcomes("new", new), margin=margin).verdict == verdict


def test_more_errors_are_worse_and_fewer_are_not():
    few, many = ({"cases": "1111", "errors": errors} for errors in ("1000", "1110"))
    metric, worlds = "exploration_error_rate", "1" * 20
    assert check(outcomes("old", worlds, **few), outcomes("new", worlds, **many), metric).verdict == "worse"
    assert check(outcomes("old", worlds, **many), outcomes("new", worlds, **few), metric).verdict == "no_worse"


def test_the_same_moves_pass_at_any_margin_but_the_same_score_does_not():
    old = outcomes("old", "1101", moves="UD")
    same = outcomes("new", "1101", moves="UD")
    assert check(old, same, margin=0).verdict == "no_worse"
    assert check(old, [*same, *(row | {"repeat": 1} for row in same)], margin=0).identical
    assert check(old, same[:3], margin=0).verdict == "inconclusive"
    assert check(old, outcomes("new", "1101", moves="LR"), margin=0).verdict == "inconclusive"


def test_the_same_moves_at_a_higher_cost_are_worse():
    old, new = (outcomes(name, "1" * 9, moves="UD", calls=2, cost=cost) for name, cost in (("old", 1), ("new", 2)))
    assert check(old, new, "cost", 0.1).verdict == "worse"
    assert check(old, [row | {"cost": None} for row in new], "cost", 0.1).verdict == "inconclusive"


def test_an_interrupted_run_does_not_pass():
    broken = episode("new", 99, success=False, terminated_reason="interrupted")
    old = outcomes("old", "1" * 100)
    found = check(old, [*outcomes("new", "1" * 99), broken])
    assert found.verdict == "inconclusive"
    assert "resume" in sentence_of(found)
    assert check(old, [broken]).verdict == "inconclusive"


def test_the_run_that_it_asks_for_settles_it():
    found = check(outcomes("old", "1" * 27), outcomes("new", "1" * 27))
    assert found.verdict == "inconclusive"
    assert check(outcomes("old", "1" * found.n_needed), outcomes("new", "1" * found.n_needed)).verdict == "no_worse"


def test_an_agent_against_itself_is_seldom_worse_however_many_checks():
    rng = random.Random(0)

    def verdict():
        chances = [chance for _ in range(9) for chance in [rng.random()] * 3]
        rows = [row for name in "abcd" for row in outcomes(name, ["01"[rng.random() < p] for p in chances], 3)]
        return overall(gate(rows, [(name, "a") for name in "bcd"], metrics="success", margin=0))

    assert fmean(verdict() == "worse" for _ in range(400)) <= 0.025


def test_lapses_are_gated():
    old = probes("old", 0.3, 3000)
    assert check(old, probes("new", 0.8, 3000), "exploitation_lapse", 0.15).verdict == "worse"
    assert check(old, probes("new", 0.3, 3000), "exploitation_lapse", 0.15).verdict == "no_worse"
    with pytest.raises(InputError, match="different probe sets"):
        check(old, [row | {"probe_set": "other"} for row in probes("new", 0.3)], "lapse")


@pytest.mark.parametrize(
    ("metric", "margin", "change", "message"),
    [
        ("success", 5, {}, "give 0.05"),
        ("success", -0.1, {}, "0 or more"),
        ("success", float("nan"), {}, "0 or more"),
        ("coverage", 0.1, {}, "cannot be gated"),
        ("success", 0.1, {"budget": 7}, "different budgets"),
    ],
)
def test_a_gate_that_could_mislead_is_refused(metric, margin, change, message):
    with pytest.raises(InputError, match=message):
        check(outcomes("old", "11"), outcomes("new", "11", **change), metric, margin)
