"""What becomes of each kind of need."""

import json

import pytest

from misstep.scoring.diagnosing import diagnose_logs
from tests.support import logs
from tests.support.logs import save

LOOK_UP = ("get_user", {"name": "Ada"}, '{"orders": ["W123", "W456"]}')
REFUND = {"calls": [{"tool": "refund", "arguments": {"order": "W123", "amount": 10}}]}


def refund(order="W123", amount=10.0, result="Refunded.", **more):
    return "refund", {"order": order, "amount": amount, **more}, result


def only_need(columns):
    [need] = columns["need_readings"]
    return need["status"], need["found_step"], need["met_step"]


@pytest.mark.parametrize(
    ("steps", "need", "cause", "ending"),
    [
        ([LOOK_UP, refund(note="thanks")], ("met", 1, 2), "all_met", "finished"),
        ([refund()], ("met", 1, 1), "all_met", "finished"),
        ([LOOK_UP], ("not_used", 1, None), "not_used", "gave_up"),
        ([LOOK_UP, refund(amount=12)], ("not_used", 1, None), "not_used", "finished"),
        ([LOOK_UP, refund(result="Error: too late")], ("not_used", 1, None), "not_used", "finished"),
        ([refund("W999")], ("never_found", None, None), "never_found", "acted_without_evidence"),
        ([("get_user", {"name": "W123"}, "Nobody.")], ("never_found", None, None), "never_found", "gave_up"),
        ([LOOK_UP, refund(), refund("W456")], ("met", 1, 2), "unwanted_action", "finished"),
        ([LOOK_UP, refund("W456", result="Error: no"), refund()], ("met", 1, 3), "all_met", "finished"),
    ],
)
def test_an_expected_call(steps, need, cause, ending, diagnose):
    columns = diagnose(steps, REFUND)
    assert (only_need(columns), columns["failure_cause"], columns["ending"]) == (need, cause, ending)


def test_the_nearest_miss_has_the_arguments_that_differ(diagnose):
    [need] = diagnose([LOOK_UP, refund(amount=True), refund("W456", 3)], REFUND)["need_readings"]
    assert need["nearest_miss"]["step"] == 2
    assert need["nearest_miss"]["differences"] == [{"argument": "amount", "expected": 10, "actual": True}]


def test_an_identifier_in_the_task_is_no_evidence(diagnose):
    columns = diagnose([LOOK_UP], REFUND, task="Refund W123.")
    assert (columns["diagnosis"], columns["found_share"], columns["used_share"]) == ("not_met", None, None)
    assert diagnose([LOOK_UP], REFUND | {"evidence": ["paid  10"]}, task="Refund W123.")["diagnosis"] == "never_found"


def test_a_result_after_the_last_turn_was_never_shown(diagnose):
    assert diagnose([LOOK_UP], REFUND, final_answer=None)["diagnosis"] == "never_found"


def test_a_log_without_results_gets_no_diagnosis(diagnose, caplog):
    columns = diagnose([("get_user", {"name": "Ada"}, None)], REFUND)
    assert (columns["diagnosis"], columns["found_share"]) == (None, None)
    assert "omits the results" in caplog.text


def test_a_success_is_diagnosed_and_has_no_cause_of_failure(diagnose):
    for success in (True, None):
        columns = diagnose([LOOK_UP], REFUND, success=success)
        assert (columns["diagnosis"], columns["failure_cause"]) == ("not_used", None)


def test_a_logged_limit_is_the_ending(diagnose):
    assert diagnose([LOOK_UP], REFUND, exit_status="LimitsExceeded")["ending"] == "hit_limit"


@pytest.mark.parametrize(
    ("tool", "options", "reference", "needs"),
    [
        ("mcp__bank__transferMoney", {}, {}, 0),
        ("transfer_money", {"changing": ["transfer_*"]}, {}, 1),
        ("transfer_money", {}, {"changing": ["transfer_money"]}, 1),
        ("getaway_booking", {}, {}, 1),
        ("check_stock", {"read_only": "check_stock"}, {}, 0),
    ],
)
def test_which_tools_are_needs(tool, options, reference, needs, diagnose, caplog):
    caplog.set_level("INFO")
    assert diagnose([LOOK_UP], {"calls": [{"tool": tool}]} | reference, options=options)["needs"] == needs
    assert (tool in caplog.text) == (not (needs or options))


def test_the_reference_that_fits_best_counts(diagnose):
    other = {"calls": [{"name": "refund", "kwargs": {"order": "W456"}}]}
    assert diagnose([LOOK_UP, refund("W456")], REFUND, other)["diagnosis"] == "all_met"


@pytest.mark.parametrize("action", ['refund(order="W123", amount=10)', 'refund {"order": "W123", "amount": 10}'])
def test_a_call_that_is_logged_as_text(action, diagnose):
    assert diagnose([(None, action, "Refunded.")], REFUND)["diagnosis"] == "all_met"


def test_what_a_subagent_was_shown_counts_for_its_parent(tmp_path):
    [parent], [subagent] = logs.atif([("get_help", {}, "Nothing.")] * 2), logs.atif([LOOK_UP])
    record = parent | {"reference": REFUND, "subagent_trajectories": [subagent | {"trajectory_id": "x"}]}
    [found] = diagnose_logs([save(tmp_path / "log", [record])])
    assert (found.columns["diagnosis"], found.columns["steps"]) == ("not_used", 2)


def test_a_secret_in_a_miss_is_masked(diagnose):
    key = "sk-ant-api03-" + "Zq7x" * 12
    assert "Zq7x" not in json.dumps(diagnose([LOOK_UP, refund(key)], REFUND))


def patch(path="shop/cart.py", at=10):
    lines = [
        " def total(items):",
        '     """The "net" price."""',
        "-    return sum(items) + 1",
        "+    return sum(items)",
    ]
    return "\n".join([f"--- a/{path}", f"+++ b/{path}", f"@@ -{at},4 +{at},4 @@", *lines, "     # the last line", ""])


NEW_FILE = "--- /dev/null\n+++ b/NEWS\n@@ -0,0 +1 @@\n+Fixed.\n"
HALF = '10:\tdef  total(items):\n11:\t"""The "net" price."""'
READ = ("bash", {"command": "cat -n shop/cart.py"}, HALF)
GREP = ("bash", {"command": "grep -r total ."}, "shop/cart.py:def total(items):")


@pytest.mark.parametrize(
    ("steps", "submitted", "status"),
    [
        ([READ], patch(at=90), "met"),
        ([READ], patch("shop/tax.py"), "not_used"),
        ([("bash", {}, json.dumps({"output": HALF}))], "", "not_used"),
        ([GREP], "", "never_found"),
        ([GREP], patch(at=14), "met"),
        ([GREP], patch(at=90), "never_found"),
        ([("bash", {"command": f"echo '{HALF}'"}, "")], "", "never_found"),
        ([READ], None, "not_used"),
        ([READ, ("Edit", {"file_path": "/repo/shop/cart.py"}, "Edited.")], None, "met"),
        ([READ, ("Edit", {"file_path": "/repo/workshop/cart.py"}, "Edited.")], None, "not_used"),
        ([READ, ("Edit", {"file_path": "shop/cart.py"}, "Error: no match")], None, "not_used"),
        ([READ, ("str_replace_editor", {"command": "view", "path": "shop/cart.py"}, "")], None, "not_used"),
        ([READ, ("bash", {"command": "sed -i s/a/b/ shop/cart.py"}, "")], None, "met"),
        ([READ, ("bash", {"command": "cat shop/cart.py > /tmp/copy"}, "")], None, "not_used"),
    ],
)
def test_a_file_of_a_patch(steps, submitted, status, diagnose):
    assert only_need(diagnose(steps, {"patch": patch() + NEW_FILE}, model_patch=submitted))[0] == status


@pytest.mark.parametrize("shape", ["lines", "by id"])
def test_the_patch_from_a_predictions_file(shape, diagnose, tmp_path):
    prediction = {"instance_id": "t", "model_name_or_path": "m", "model_patch": patch()}
    file = save(tmp_path / "preds.json", [prediction if shape == "lines" else {"t": prediction}])
    assert diagnose([READ], {"patch": patch()}, options={"predictions": file})["diagnosis"] == "all_met"


SEARCH = ("search", {"for": "the capital"}, "It moved to ST. LOUIS, in 1,900.")


@pytest.mark.parametrize(
    ("reference", "said", "cause"),
    [
        ({"answer": "St Louis"}, "It is st. louis!", "all_met"),
        ({"answer": "St Louis"}, "St Louisville", "not_used"),
        ({"answer": ["Saint Louis", "St Louis"]}, "Paris", "not_used"),
        ({"answer": 1900}, "1800", "not_used"),
        ({"answer": "Lou"}, "Paris", "never_found"),
        ({"answer": "Yes"}, "No", None),
        ({"answer": "help"}, "No", None),
        ({"answer": "Yes", "evidence": ["It moved"]}, "No", "not_used"),
        ({"answer": "東京"}, "首都は東京です", "all_met"),
    ],
)
def test_an_answer(reference, said, cause, diagnose):
    assert diagnose([SEARCH], reference, final_answer=said)["diagnosis"] == cause


def test_an_answer_counts_in_the_call_that_hands_it_in_and_not_in_a_search(diagnose):
    for tool, cause in (("submit", "all_met"), ("search", "not_used")):
        assert diagnose([SEARCH, (tool, {"text": "St Louis"}, "")], {"answer": "St Louis"})["diagnosis"] == cause


@pytest.mark.parametrize(
    ("need", "status"),
    [
        ({"see": ["W123", "W456"]}, "met"),
        ({"see": ["W123", "W789"], "do": "Sorry"}, "never_found"),
        ({"see": [{"tool": "get_user", "arguments": {"name": "Ada"}}], "do": "Sorry"}, "not_used"),
        ({"see": [{"tool": "get_user", "arguments": {"name": "Bo"}}], "do": "Sorry"}, "never_found"),
        ({"see": "W123", "do": "Done"}, "met"),
        ({"see": "W123", "do": {"tool": "transfer"}}, "not_used"),
        ({"do": {"tool": "refund"}}, "not_met"),
    ],
)
def test_a_users_own_need(need, status, diagnose):
    assert only_need(diagnose([LOOK_UP], {"needs": [need]}))[0] == status
