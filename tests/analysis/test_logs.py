"""`compare`, `summarize` and the gate on rows of diagnosed logs."""

import json
import random
import subprocess
import sys
from statistics import fmean

import pandas
import pytest

from misstep import compare, summarize
from misstep.analysis.answers import answers
from misstep.analysis.counts import group_misses
from misstep.analysis.differences import differences
from misstep.analysis.gate import gate
from misstep.analysis.tally import tally
from misstep.cli.summary import print_summary
from misstep.errors import InputError
from misstep.reporting.sentences.logs import HOW_TO_DIAGNOSE
from misstep.reporting.table import ResultTable
from tests.support.diagnosed_rows import logged, need, planted_logs
from tests.support.logs import save
from tests.support.rows import outcomes

MIXED = [
    logged("mine", 0, ["never_found", "met"], ending="gave_up"),
    logged("mine", 1, ["never_found"], ending="hit_limit"),
    logged("mine", 2, ["not_used", "met"]),
    logged("mine", 3, ["never_found"], success=True),
    logged("mine", 4, ["met", "not_met"], success=True),
    logged("mine", 5, ["met"]),
]
SPLIT = (
    "mine failed 3 of 6 episodes: 2 never found something that the task needed and 1 found what was needed and did not "
    "use it. Of its 3 successes, 1 never found something that the task needed, 1 missed a need for which the reference "
    "names no evidence and 1 did all that the reference names. Of the failures, 1 gave up and 1 hit a limit."
)


def test_the_failures_are_split_beside_the_successes(capsys):
    found = compare(MIXED)
    assert SPLIT in found.findings
    assert summarize(MIXED).screen[0] == SPLIT
    table = next(block for block in found.screen if isinstance(block, ResultTable))
    assert [row[1:4] for row in table.text_rows] == [["failures", "3", "2 (67%)"], ["successes", "3", "1 (33%)"]]
    print_summary(tally(MIXED, "condition"), "agent", "released")
    assert SPLIT in capsys.readouterr().out


def test_the_shares_are_over_needs_with_evidence():
    values = {one.metric: one.value for one in summarize(MIXED)}
    assert (values["found_share"], values["used_share"]) == pytest.approx((5 / 8, 4 / 5))
    assert (values["never_found"], values["gave_up"]) == pytest.approx((2 / 6, 1 / 6))


def test_more_trials_of_an_easy_task_do_not_raise_a_share():
    more = [logged("mine", 5, ["met"], repeat=trial) for trial in range(1, 9)]
    assert summarize(MIXED + more, metrics="found_share")[0].value == pytest.approx(5 / 8)


def test_use_is_compared_only_on_the_needs_that_both_found():
    rows = [logged("thorough", task, ["met", "not_used"]) for task in range(30)]
    rows += [logged("hasty", task, ["met", "never_found"]) for task in range(30)]
    assert [one.value for one in summarize(rows, metrics="used_share")] == pytest.approx([0.5, 1])
    for source in (
        rows,
        pandas.DataFrame(rows),
        [row | {"need_readings": json.dumps(row["need_readings"])} for row in rows],
    ):
        found = compare(source)
        gap = found.answers[0].differences["used_share"]
        assert (gap.value, gap.baseline_value) == pytest.approx((1, 1))
        assert (found.answers[0].better, found.answers[0].worse) == ((), ("exploration",))
    assert "hasty is worse than thorough at finding what the task needs" in found.findings[0]
    assert not any("found needs used" in block.headers for block in found.screen if isinstance(block, ResultTable))


def test_each_trial_is_set_against_each_trial_of_the_other():
    rows = [logged("a", 0, [status], repeat=at) for at, status in enumerate(("met", "never_found"))]
    rows += [logged("b", 0, ["not_used"]), logged("a", 1, ["not_used"]), logged("b", 1, ["met"])]
    (gap,) = differences(rows, metrics="used_share")
    assert (gap.value, gap.baseline_value) == pytest.approx((1 / 1.5, 0.5 / 1.5))


@pytest.mark.parametrize(
    ("weak", "skill", "other"),
    [((0.1, 0.4), "exploration", "exploitation"), ((0.9, 0.0), "exploitation", "exploration")],
)
def test_the_planted_skill_is_named_though_hard_needs_are_also_hard_to_use(weak, skill, other):
    rng = random.Random(0)
    found = [answers(planted_logs(rng, {"strong": (0.9, 0.4), "weak": weak}))[0] for _ in range(100)]
    assert fmean(skill in one.worse for one in found) >= 0.95
    assert fmean(other in one.better + one.worse for one in found) <= 0.07


def test_misses_are_grouped_by_tool_and_argument_and_by_file():
    def refund(order, *wrong):
        differences = [{"argument": name, "expected": 1, "actual": 2} for name in wrong]
        nearest = {"step": 3, "tool": "refund", "failed": not wrong, "differences": differences}
        return need(f"refund({order})", "not_used", kind="call", tool="refund", nearest_miss=nearest)

    unwanted = [{"step": 3, "tool": "refund"}, {"step": 4, "tool": "cancel"}]
    rows = [
        logged("a", 0, [refund(1, "amount"), refund(2, "amount", "card")], unwanted_actions=unwanted),
        logged("a", 1, [refund(3, "amount"), need("db.py", "never_found")]),
        logged("a", 2, [refund(4), need("book()", "never_found", tool="book")]),
        logged("a", 3, [need("db.py", "never_found")], success=True),
    ]
    assert [(one.kind, one.name, one.argument, one.failed, one.succeeded) for one in group_misses(rows)] == [
        ("wrong_argument", "refund", "amount", 2, 0),
        ("wrong_argument", "refund", "card", 1, 0),
        ("unwanted_call", "cancel", None, 1, 0),
        ("failed_call", "refund", None, 1, 0),
        ("missing_call", "book", None, 1, 0),
        ("never_found", "db.py", None, 1, 1),
    ]
    tables = [block for block in compare(rows).screen if isinstance(block, ResultTable)]
    assert tables[1].text_rows[:2] == [
        ["a", "db.py: never found", "2", "1", "1"],
        ["a", "refund: wrong amount", "2", "2", "0"],
    ]


def test_the_table_that_ends_a_score_imports_no_numpy():
    script = (
        "import sys; from misstep.analysis.tally import tally; from misstep.cli.summary import print_summary; "
        f"print_summary(tally({MIXED!r}, 'condition'), 'agent', ''); print('numpy' in sys.modules)"
    )
    printed = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout
    assert printed.endswith(f"{SPLIT}\nFalse\n")


def test_without_references_it_compares_the_rest_and_says_once_how_to_get_a_diagnosis():
    rows = [logged(name, task, success=name == "a", looping=name == "b") for name in "ab" for task in range(20)]
    found = compare(rows)
    assert found.findings.count(HOW_TO_DIAGNOSE) == 1
    assert "b is lower than a on success" in found.findings[0]
    assert "b is higher than a on looping" in found.findings[0]
    assert summarize(rows, metrics="never_found")[1].value is None


def test_with_unknown_outcomes_the_diagnosis_is_still_given_and_gated():
    rows = [
        logged(name, task, [status], success=None)
        for name, status in (("a", "met"), ("b", "not_used"))
        for task in range(40)
    ]
    found = compare(rows)
    assert found.answers[0].worse == ("exploitation",)
    assert any("40 episodes of unknown outcome: 40 found what was needed" in line for line in found.findings)
    assert not any("failed" in line for line in found.findings)
    checks = compare(rows, baseline="a", margin=0.1).checks
    assert {one.metric: one.verdict for one in checks} == {"found_share": "no_worse", "used_share": "worse"}


def test_unknown_outcomes_enter_the_bounds():
    rows = [logged("a", task, success=True if task < 6 else None) for task in range(10)]
    assert "it is 60.0% or 100.0%" in compare(rows).warnings[0]
    assert tally(rows, "condition")["a"].success_bounds == pytest.approx((0.6, 1))


@pytest.mark.parametrize("metric", ["success", "found_share", "used_share", "looping"])
def test_the_gate_passes_only_if_nothing_is_missing(metric):
    old, new = ([logged(name, task, ["met"]) for task in range(200)] for name in ("old", "new"))

    def verdict(rows, **more):
        return gate([*old, *rows], [("new", "old")], metrics=metric, margin=0.05, **more)[0].verdict

    assert verdict(new) == "no_worse"
    assert verdict(new[1:]) == verdict(new, unread=1) == "inconclusive"
    assert verdict([logged("new", 0, success=None, looping=None), *new[1:]]) == "inconclusive"
    bad = [logged("new", task, [("never_found", "not_used")[task % 2]], looping=True) for task in range(150)]
    assert verdict(bad) == "worse"


def test_logs_and_environments_are_compared_apart_and_keep_their_own_metrics():
    found = compare([*MIXED, *outcomes("walker", "10")])
    assert (SPLIT in found.findings, found.differences) == (True, [])
    with pytest.raises(InputError, match="not measured on diagnosed logs"):
        compare(MIXED, metrics="exploration_error_rate")
    with pytest.raises(InputError, match="only on diagnosed logs"):
        compare(outcomes("walker", "10"), metrics="found_share")


def test_a_summary_warns_if_two_agents_had_different_references(caplog):
    rows = [logged(name, task, ["met"]) | {"reference_id": f"ref-{name}"} for name in "ab" for task in range(3)]
    summarize(rows)
    assert "scored against different references" in caplog.text


def test_logs_that_each_had_their_own_successes_as_references_are_not_compared(cli, tmp_path):
    for name in ("old", "new"):
        steps = [{"tool": "refund", "arguments": {"order": f"{name}-W100"}, "observation": "Refunded."}]
        log = save(tmp_path / name, [{"task_id": 1, "id": trial, "success": True, "steps": steps} for trial in "ab"])
        assert cli("score", log, "--references", "successes", "--out", tmp_path / f"{name}.db").code == 0
    refused = cli("compare", tmp_path / "old.db", tmp_path / "new.db")
    assert (refused.code, "score all of the logs in one command" in " ".join(refused.err.split())) == (2, True)
