"""Logs that are diagnosed into a run file. The agent in them is scripted."""

import csv
import json
from pathlib import Path

import pytest

import misstep
from misstep.core.logged_episode import UnreadEpisode
from misstep.scoring.diagnosing import diagnose_logs
from tests.support.run_files import logged_episode, write_lines, write_references

LOGS = [logged_episode("a"), logged_episode("b", refund=9), logged_episode("c", looks=False, progression=0.5)]
DIAGNOSE = ("--references", "tasks.jsonl", "--out", "run.db")


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_lines("mine/first.jsonl", LOGS)
    write_references("tasks.jsonl", "abcd")


def column(name, path="run.db"):
    return [row[name] for row in misstep.Run(path).rows()]


def test_what_is_stored_is_what_was_diagnosed():
    odd = logged_episode("d", steps="many", probe=1, cost=0.25)
    odd["messages"][2]["content"] += " Half a pair: \ud800,\nand \0."
    write_lines("mine/second.jsonl", [odd])
    rows = misstep.score("mine", references="tasks.jsonl", out="run.db")
    run = misstep.Run("run.db")
    assert [one.diagnosed() for one in run.episodes()] == list(diagnose_logs(["mine"], references="tasks.jsonl"))
    for given, kept in zip(rows, run.rows(), strict=True):
        assert {name: kept[name] for name in given} == given
    assert column("failure_cause") == [None, "not_used", "never_found", None]
    assert (column("progression"), column("steps"), column("cost")[3]) == ([None, None, 0.5, None], [2] * 4, 0.25)
    assert (list(run.worlds()), list(run.probe_rows())) == ([], [])


@pytest.mark.parametrize("value", [float("nan"), float("inf"), -float("inf"), 2**70, 1e308, "\ud800"], ids=ascii)
def test_a_value_that_a_fast_encoder_could_lose_is_stored_as_it_was(value):
    write_lines("odd.jsonl", [{"id": "a", "steps": [{"tool": "set", "arguments": {"to": value}, "result": "Done."}]}])
    misstep.score("odd.jsonl", out="run.db")
    [episode] = misstep.Run("run.db").episodes()
    assert ascii([call.arguments for call in episode.diagnosed().episode.calls()]) == ascii([{"to": value}])


def test_the_command_prints_a_summary_or_rows(cli):
    summary = cli("score", "mine", *DIAGNOSE)
    assert (summary.code, "mine failed 2 of 3 episodes" in summary.out) == (0, True)
    rows = map(
        json.loads, cli("score", "mine", "--references", "tasks.jsonl", "--json", "--label", "v2").out.splitlines()
    )
    assert [(row["agent"], row["world_id"]) for row in rows] == [("v2", task) for task in "abc"]


def test_references_can_come_later_and_are_not_lost_by_accident(cli):
    assert "--references" in cli("score", "mine", "--out", "run.db").err
    assert column("diagnosis") == [None] * 3
    assert "0 new, 3 diagnosed again" in cli("score", "mine", *DIAGNOSE).err
    for flags in ([], ["--as-repeats"]):
        assert "another outcome or reference" in cli("score", "mine", "--out", "run.db", *flags).err
    assert column("diagnosis") == ["all_met", "not_used", "never_found"]
    write_lines("results.csv", ["id,success", "a,false", "b,false", "c,false"])
    assert cli("score", "mine", *DIAGNOSE, "--outcomes", "results.csv").code == 2
    assert cli("score", "mine", *DIAGNOSE, "--outcomes", "results.csv", "--replace").code == 0
    assert column("failure_cause") == ["all_met", "not_used", "never_found"]


def test_merging_takes_the_diagnosis_that_one_file_has():
    misstep.score("mine", out="plain.db")
    misstep.score("mine", references="tasks.jsonl", out="full.db")
    for order in (1, -1):
        misstep.merge(["plain.db", "full.db"][::order], f"{order}.db")
        assert column("diagnosis", f"{order}.db") == ["all_met", "not_used", "never_found"]


def test_a_refusal_after_the_last_episode_stores_nothing(cli):
    write_references("tasks.jsonl", "xyz")
    assert (cli("score", "mine", *DIAGNOSE).code, Path("run.db").exists()) == (2, False)


def test_needs_and_steps_are_exported(cli):
    cli("score", "mine", *DIAGNOSE)
    needs = list(csv.DictReader(cli("export", "run.db", "--needs", "--format", "csv").out.splitlines()))
    assert [(one["status"], one["found_step"], one["met_step"], one["nearest_miss_step"]) for one in needs] == [
        ("met", "1", "2", ""),
        ("not_used", "1", "", "2"),
        ("never_found", "", "", "2"),
    ]
    assert json.loads(needs[1]["nearest_miss_differences"]) == [{"argument": "amount", "expected": 10, "actual": 9}]
    assert needs[2]["evidence_not_shown"] == '["AB12"]'
    first, second, *_ = misstep.Run("run.db").step_rows()
    assert (first["tool"], first["result"], first["needs_found"]) == (
        "get_orders",
        "Order AB12: a lamp.",
        [needs[0]["need"]],
    )
    assert (json.loads(second["arguments"]), second["needs_met"]) == (
        {"order": "AB12", "amount": 10},
        [needs[0]["need"]],
    )
    pandas = pytest.importorskip("pandas")
    for flags, count in (([], 3), (["--needs"], 3), (["--steps"], 6)):
        assert cli("export", "run.db", *flags, "--out", "rows.parquet").code == 0
        assert len(pandas.read_parquet("rows.parquet")) == count


def test_needs_are_asked_of_a_file_that_has_none(cli, copy_of):
    assert "holds no needs" in cli("export", copy_of("scored"), "--needs").err


def test_an_unread_episode_costs_only_itself_until_it_is_mended(cli):
    write_lines("mine/second.jsonl", [json.dumps(logged_episode("d"))[:-20]])
    for _ in range(2):
        result = cli("score", "mine", *DIAGNOSE)
        assert (result.code, "1 episode could not be read" in result.err, "second.jsonl" in result.err) == (
            3,
            True,
            True,
        )
    [unread] = misstep.Run("run.db").unread()
    assert ("second.jsonl" in unread.place, unread.agent, len(list(misstep.Run("run.db").episodes()))) == (
        True,
        "mine",
        3,
    )
    assert [one.place for one in misstep.score("mine").unread] == [unread.place]
    misstep.rename("run.db", "mine", "v1")
    kept = misstep.drop("run.db", "v1")
    assert (misstep.Run("run.db").unread(), [one.agent for one in misstep.Run(kept).unread()]) == ([], ["v1"])
    misstep.merge([kept, kept], "run.db")
    assert len(misstep.Run("run.db").unread()) == 1
    assert "was renamed to 'v1'" in cli("score", "mine", *DIAGNOSE).err
    write_lines("mine/second.jsonl", [logged_episode("d")])
    assert cli("score", "mine/second.jsonl", "--label", "v1", *DIAGNOSE).code == 0
    assert (misstep.Run("run.db").unread(), column("world_id")) == ([], list("abcd"))


def test_an_unread_episode_of_a_known_task_has_a_row_and_fails_a_gate(cli, monkeypatch):
    write_lines("mine/first.jsonl", [logged_episode(task) for task in ("c", *map(str, range(30)))])
    for out in ("before.db", "again.db"):
        cli("score", "mine", "--out", out)
    unread = UnreadEpisode("mine/first.jsonl, line 4", "it is cut off.", "mine/first.jsonl", "c", "mine")
    episodes = [*diagnose_logs(["mine"]), unread]
    monkeypatch.setattr("misstep.scoring.diagnosing.diagnose_logs", lambda *_, **__: episodes)
    assert cli("score", "mine", "--out", "run.db").code == 3
    *scored, missing = misstep.Run("run.db").rows()
    assert (missing["world_id"], missing["repeat"], missing["terminated_reason"]) == ("c", 1, "interrupted")
    assert missing.keys() == scored[0].keys()
    gate = ("--baseline", "before.db", "--metric", "success", "--margin", "0.5")
    assert (cli("compare", "again.db", *gate).code, cli("compare", "run.db", *gate).code) == (0, 3)


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--budget", "2"], "--budget is for steps on a map"),
        (["--references", "tasks.jsonl", "--env", "alfworld"], "--references is for files of logs"),
        (["--replace"], "along with --out"),
        (["--env", "alfworld"], "no episode could be scored"),
    ],
)
def test_flags_that_do_not_fit_the_input_are_refused(cli, flags, message):
    result = cli("score", "mine", *flags)
    assert (result.code, message in result.err) == (2, True)


def test_logs_and_maps_do_not_share_a_file(cli, copy_of):
    assert "env: 'scenes' in the file, 'logs' now" in cli("score", "mine", "--out", copy_of("scored")).err
