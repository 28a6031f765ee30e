"""Where references come from, and what happens when they do not fit the logs."""

import json
import tarfile

import pandas
import pytest

from misstep.errors import InputError
from misstep.scoring.diagnosing import diagnose_logs
from tests.support import logs
from tests.support.logs import save

CALL = {"tool": "refund", "arguments": {"order": "W123"}}
LOOK_UP = {"tool": "get_user", "arguments": {}, "observation": "W123"}


def episode(id, success=False, refunds=None, **fields):
    steps = [LOOK_UP, *([CALL | {"observation": "Refunded."}] if (success if refunds is None else refunds) else [])]
    return {"id": id, "success": success, "steps": steps, "final_answer": "Bye."} | fields


def diagnoses(*paths, **options):
    return [one.columns["diagnosis"] for one in diagnose_logs(paths, **options)]


@pytest.mark.parametrize("way", ["jsonl", "array", "by id", "csv", "data frame csv", "parquet"])
def test_every_kind_of_file(way, tmp_path):
    records, file = [{"task_id": id, "calls": [CALL]} for id in (1, 2)], tmp_path / "references"
    {
        "jsonl": lambda: save(file, records),
        "array": lambda: save(file, [records]),
        "by id": lambda: save(file, [{one["task_id"]: {"calls": one["calls"]} for one in records}]),
        "csv": lambda: pandas.DataFrame(records).assign(calls=json.dumps([CALL])).to_csv(file, index=False),
        "data frame csv": lambda: pandas.DataFrame(records).to_csv(file),
        "parquet": lambda: pandas.DataFrame(records).to_parquet(file),
    }[way]()
    assert diagnoses(save(tmp_path / "log", [episode(1), episode("2", True)]), references=file) == [
        "not_used",
        "all_met",
    ]


@pytest.mark.parametrize(
    ("record", "message"),
    [
        ({"id": "b", "patch": "Change the total."}, "not a unified diff"),
        ({"id": "b", "calls": ["refund"]}, "a call is such as"),
        ({"id": "b", "calls": [{"tool": "refund", "params": {"a": 1}}]}, "name them 'arguments'"),
        ({"id": "b", "answer": "?"}, "no letter or digit"),
        ({"id": "b", "needs": [{"see": ["a"], "does": "b"}]}, "Did you mean 'do'"),
        ({"id": "b", "anser": "x"}, "this has id, anser"),
        ({"answer": "x"}, "names no task"),
    ],
)
def test_a_malformed_reference_is_refused_with_its_line(record, message, tmp_path):
    file = save(tmp_path / "references", [{"id": "a", "answer": "x"}, record])
    with pytest.raises(InputError, match=f"line 2: .*{message}"):
        diagnoses(save(tmp_path / "log", [episode("a")]), references=file)


def test_ids_without_a_reference_are_named_and_get_no_cause(tmp_path, caplog):
    file = save(tmp_path / "references", [{"id": id, "calls": [CALL]} for id in "ab"])
    assert diagnoses(save(tmp_path / "log", list(map(episode, "abc"))), references=file) == ["not_used"] * 2 + [None]
    assert "no reference for 1 task: 'c'" in caplog.text
    with pytest.raises(InputError, match="such as 'b', and the logs such as 'x'"):
        diagnoses(save(tmp_path / "log", list(map(episode, "axy"))), references=file)


def test_a_log_without_an_id_goes_by_its_files_or_folders_name(tmp_path):
    save(tmp_path / "runs" / "a.traj.json", [episode(None)])
    save(tmp_path / "runs" / "b" / "trajectory.json", [episode(None)])
    file = save(tmp_path / "runs" / "references.jsonl", [{"id": id, "calls": [CALL]} for id in "ab"])
    for options in ({}, {"references": file}):
        found = diagnose_logs([tmp_path / "runs"], **options)
        assert [(one.episode.task_id, one.episode.agent) for one in found] == [("a", "runs"), ("b", "runs")]


def test_the_agents_name(tmp_path):
    def agents(*paths, **options):
        return [one.episode.agent for one in diagnose_logs(paths, **options)]

    log = save(tmp_path / "first.jsonl", [episode("a", agent="Ada"), episode("b")])
    assert (agents(log), agents(log, label="mine")) == (["Ada", "first"], ["mine", "mine"])
    assert agents(*(save(tmp_path / "second" / f"{id}.json", [episode(id)]) for id in "ab")) == ["second", "second"]


def test_other_successes_are_references_and_an_episode_is_never_its_own(tmp_path):
    episodes = [episode("a"), episode("a", True), episode("b"), episode("c", True), episode("c", True)]
    found = diagnoses(save(tmp_path / "log", episodes), references="successes")
    assert found == ["not_used", None, None, "all_met", "all_met"]


def test_a_log_that_carries_its_reference(tmp_path):
    steps = [("get_user", {}, "W123"), ("get_user", {}, "Paris")]
    [tau2], [inspect] = logs.tau2(steps), logs.inspect(steps)
    actions = [{"name": "refund", "arguments": {"order": "W123"}}, {"name": "reboot", "requestor": "user"}]
    tau2["tasks"] = [{"id": tau2["simulations"][0]["task_id"], "evaluation_criteria": {"actions": actions}}]
    inspect["samples"][0]["target"] = "W123"
    assert diagnoses(save(tmp_path / "a", [tau2]), save(tmp_path / "b", [inspect])) == ["not_used", "not_used"]


@pytest.mark.parametrize("name", [pytest.param("swe", marks=pytest.mark.slow), "tau", "hotpot"])
def test_real_logs_get_the_diagnoses_of_a_second_implementation(name, shared_data, tmp_path):
    folder = shared_data / "needs"
    if name == "swe":
        with tarfile.open(folder / "swe-runs.tar.xz") as archive:
            archive.extractall(tmp_path, filter="data")
    log, options = {
        "swe": (tmp_path, {"references": folder / "swe-references.jsonl.gz", "outcomes": folder / "swe-outcomes.csv"}),
        "tau": (shared_data / "agent-logs" / "outcomes" / "tau-bench-airline.json.gz", {}),
        "hotpot": (folder / "hotpot-runs.jsonl.gz", {"references": folder / "hotpot-references.csv"}),
    }[name]
    found = {one.episode.id: one.columns for one in diagnose_logs([log], **options)}
    expected = [json.loads(line) for line in (folder / f"{name}-expected.jsonl").read_text().splitlines()]
    assert len(found) == len(expected)
    for right in expected:
        columns, statuses = found[right["id"]], right["needs"]
        assert (columns["success"], columns["diagnosis"]) == (right["success"], right["diagnosis"])
        statuses = list(statuses.values()) if isinstance(statuses, dict) else statuses
        assert [need["status"] for need in columns["need_readings"]] == statuses
