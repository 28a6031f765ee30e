"""Each episode gets its own reference, outcome, patch and agent, or scoring stops and says why."""

import json

import pytest

from misstep.errors import InputError
from misstep.loops.secrets import masked
from misstep.scoring.diagnosing import diagnose_logs
from tests.support.logs import save


def refund(task):
    return {"tool": "refund", "arguments": {"order": f"W10{task}"}}


def episode(task, **fields):
    return {"task_id": task, "steps": [refund(task) | {"observation": "Refunded."}]} | fields


def test_an_episodes_own_number_is_not_taken_for_another_task(tmp_path):
    log = save(tmp_path / "log", [episode(task, id=task + 1) for task in range(4)])
    references = save(tmp_path / "references", [{"id": task, "calls": [refund(task)]} for task in range(3)])
    outcomes = save(tmp_path / "outcomes", [{"task_id": task, "success": task == 1} for task in range(4)])
    found = [one.columns for one in diagnose_logs([log], references=references, outcomes=outcomes)]
    assert [one["diagnosis"] for one in found] == ["all_met", "all_met", "all_met", None]
    assert [one["success"] for one in found] == [False, True, False, False]


@pytest.mark.parametrize(("option", "entry"), [("outcomes", {"success": True}), ("predictions", {"model_patch": ""})])
def test_one_entry_does_not_serve_two_trials(option, entry, tmp_path):
    log, file = save(tmp_path / "log", [episode(1), episode(1)]), save(tmp_path / option, [{"task_id": 1} | entry])
    with pytest.raises(InputError, match="with its own"):
        list(diagnose_logs([log], **{option: file}))


def test_a_reward_above_one_tells_no_outcome(tmp_path):
    log = save(tmp_path / "log", [episode(1, reward=0), episode(2, reward=35)])
    with pytest.raises(InputError, match="a reward of 35"):
        list(diagnose_logs([log]))
    with pytest.raises(InputError, match="35 is no outcome"):
        list(diagnose_logs([log], outcomes=save(tmp_path / "scores", [{"id": 2, "score": 35}])))
    outcomes = save(tmp_path / "outcomes", [{"id": 2, "success": False}])
    assert [one.columns["success"] for one in diagnose_logs([log], outcomes=outcomes)] == [False, False]


def test_files_of_one_name_are_two_agents(tmp_path):
    for folder in ("old", "new"):
        (tmp_path / folder).mkdir()
    logs = [save(tmp_path / folder / "logs.jsonl", [episode(1), episode(2)]) for folder in ("old", "new")]
    assert [one.episode.agent for one in diagnose_logs(logs)] == ["old/logs"] * 2 + ["new/logs"] * 2


@pytest.mark.parametrize(
    ("logged", "expected", "met"),
    [("25.0", 25, 1), (25, "25", 1), ("true", True, 1), ("[1, 2]", [1, 2], 1), ("26", 25, 0), ("1.10", "1.1", 0)],
)
def test_an_argument_that_is_logged_as_text(logged, expected, met, diagnose):
    reference = {"calls": [{"tool": "pay", "arguments": {"amount": expected}}]}
    assert diagnose([("pay", {"amount": logged}, "Paid.")], reference)["needs_met"] == met


@pytest.mark.parametrize("wrap", [lambda given: given, lambda given: {"account": given}])
def test_a_secret_that_only_its_argument_gives_away_is_masked(wrap, diagnose):
    reference = {"calls": [{"tool": "log_in", "arguments": wrap({"password": "horse9battery"})}]}
    row = json.dumps(diagnose([("log_in", wrap({"password": "hunter2"}), "No.")], reference))
    assert "horse9battery" not in row
    assert "hunter2" not in row


@pytest.mark.parametrize("code", ["token = self.make(user)", "token = tokens[0]", "self.password = raw_password"])
def test_code_is_no_secret(code):
    assert masked(code) == code


@pytest.mark.parametrize("text", ["password = correct.horse", "PGPASSWORD=my_password", "password=ab(3x!9"])
def test_a_password_without_quotes_is_a_secret(text):
    assert masked(text).endswith("[secret]")


def test_agents_that_speak_as_named_users_take_steps(tmp_path):
    said = [("Coder", "```sh\nls\n```"), ("Terminal", "a.py"), ("Tester", "```sh\npytest\n```"), ("Terminal", "ok")]
    messages = [{"role": "user", "name": name, "content": text} for name, text in said]
    [found] = diagnose_logs([save(tmp_path / "log", [{"messages": messages}])])
    assert [(call.arguments, call.result) for call in found.episode.calls()] == [("ls", "a.py"), ("pytest", "ok")]


def test_runs_with_different_references_are_not_compared(cli, tmp_path):
    log = save(tmp_path / "log", [episode(task, success=True) for task in range(3)])
    for label, shift in [("old", 0), ("same", 0), ("other", 1)]:
        file = save(tmp_path / "references", [{"id": task, "calls": [refund(task + shift)]} for task in range(3)])
        cli("score", log, "--references", file, "--label", label, "--out", tmp_path / f"{label}.db")
    assert cli("compare", tmp_path / "old.db", tmp_path / "same.db").code == 0
    refused = cli("compare", tmp_path / "old.db", tmp_path / "other.db")
    assert refused.code == 2
    assert "different references" in " ".join(refused.err.split())


def test_walks_that_open_with_a_comment_are_refused_by_their_line(cli, tmp_path):
    (file := tmp_path / "walks.jsonl").write_text('# my walks\n{"id": "a", "scenes": [{"place": "hall"}]}\n')
    refused = cli("score", file)
    assert "line 1" in refused.err
    assert "These formats are read" not in refused.err


def test_an_unread_episode_of_balrog_has_its_submissions_name(tmp_path):
    (folder := tmp_path / "submissions/2024_a/textworld/coin").mkdir(parents=True)
    (folder.parents[1] / "metadata.yaml").write_text("name: Model A\n")
    (folder / "coin_run_00.csv").write_text("Step,Action,Observation,Reward,Done\n0,look,A hall.,0,False\n")
    [_, unread] = diagnose_logs([save(tmp_path / "log", [episode(1)]), tmp_path / "submissions"])
    assert unread.agent == "Model A"


@pytest.mark.parametrize(
    ("answer", "reply", "met"),
    [("5", "3.5", 0), ("5", "5.2", 0), ("5", "-5", 0), ("-5", "5", 0), ("5", "It is 5.0.", 1), ("5", "pages 3-5", 1)],
)
def test_an_answer_is_the_whole_number(answer, reply, met, diagnose):
    assert diagnose([("search", {}, "Nothing.")], {"answer": answer}, final_answer=reply)["needs_met"] == met
