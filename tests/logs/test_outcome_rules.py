"""Outcomes mean the same in every format, and agree with a benchmark's own count."""

import json

import pytest

import misstep

STEPS = [{"action": "ls", "observation": "a.py"}]


def harbor_job(folder, rewards):
    (agent := folder / "job" / "trial" / "agent").mkdir(parents=True)
    result = {"trial_name": "trial", "task_name": "task", "verifier_result": {"rewards": rewards}}
    (agent.parent / "result.json").write_text(json.dumps(result))
    (agent / "trajectory.json").write_text(json.dumps({"steps": STEPS}))
    return folder / "job"


def written(path, text):
    path.write_text(text)
    return path


def tau2(folder, reward):
    messages = [{"role": "assistant", "tool_calls": [{"id": "1", "name": "ls", "arguments": {}}]}]
    record = {"task_id": "t", "messages": messages, "reward_info": {"reward": reward}}
    return written(folder / "tau.json", json.dumps(record))


LOGS = {
    "harbor": lambda folder, reward: harbor_job(folder, {"reward": reward}),
    "harbor, under another name": lambda folder, reward: harbor_job(folder, {"points": reward}),
    "tau2": tau2,
    "table": lambda folder, reward: written(folder / "a.csv", f"action,observation,reward\nls,a.py,{reward}\n"),
    "lines": lambda folder, reward: written(folder / "a.jsonl", json.dumps(STEPS[0] | {"reward": reward})),
}


@pytest.mark.parametrize("kind", LOGS)
@pytest.mark.parametrize(("reward", "success"), [(1, True), (0.5, False)])
def test_a_reward_of_one_is_a_success(kind, reward, success, tmp_path):
    assert misstep.score(LOGS[kind](tmp_path, reward))[0]["success"] is success


@pytest.mark.parametrize("kind", LOGS)
def test_a_reward_above_one_is_refused(kind, tmp_path):
    with pytest.raises(misstep.InputError, match="has a reward of 7"):
        misstep.score(LOGS[kind](tmp_path, 7))


@pytest.fixture
def three_tasks(tmp_path):
    lines = (json.dumps({"instance_id": id, "steps": STEPS}) for id in ("x__a-1", "x__b-2", "x__c-3"))
    return written(tmp_path / "runs.jsonl", "\n".join(lines))


@pytest.mark.parametrize(
    "report",
    [
        {"resolved_ids": ["x__a-1"], "unresolved_ids": ["x__b-2"], "error_ids": ["x__c-3"]},
        {"no_generation": [], "no_logs": ["x__c-3"], "resolved": ["x__a-1"]},
    ],
)
def test_a_task_that_swe_bench_does_not_count_as_resolved_is_a_failure(report, three_tasks, tmp_path):
    rows = misstep.score(three_tasks, outcomes=written(tmp_path / "report.json", json.dumps(report)))
    assert [row["success"] for row in rows] == [True, False, False]


def test_show_takes_a_task_id_in_place_of_a_number(three_tasks, tmp_path, cli):
    run = str(tmp_path / "run.db")
    misstep.score(three_tasks, out=run)
    assert "x__b-2" in cli("show", run, "x__b-2").out
    assert cli("show", run, "x__b-2").out == cli("show", run, "2").out
    assert "Did you mean 'x__b-2'?" in cli("show", run, "x_b-2").err
