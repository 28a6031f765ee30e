import gc
import json
import tempfile

import pytest

from misstep import InputError, Run
from misstep.analysis.metrics import LAPSES
from misstep.api.running import estimate_probes, probe
from misstep.runs.probes import load_probes
from tests.support.fake_models import erratic, solver
from tests.support.model_servers import ChatServer, faults_in_turn

NOISY = "noisy:explore=0.6,exploit=0.1"


@pytest.fixture(autouse=True)
def own_folders(tmp_path, monkeypatch):
    for name in ("cwd", "temporary"):
        (tmp_path / name).mkdir()
    monkeypatch.chdir(tmp_path / "cwd")
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "temporary"))


def files_in(folder):
    return sorted(path.name for path in folder.iterdir())


def rows_of(result, code=0):
    assert result.code == code, result.err
    return [json.loads(line) for line in result.out.splitlines()]


def ask(cli, server, *flags, probes=12):
    return cli("probe", "--model", "m", "--base-url", server.url, "--probes", probes, "--json", *flags)


def test_json_has_a_row_an_agent_with_an_interval_for_each_lapse(cli):
    rows = rows_of(cli("probe", "--agent", "random", NOISY, "--probes", 90, "--json"))
    assert [(row["agent"], row["probes"], row["cost"]) for row in rows] == [("random", 90, None), (NOISY, 90, None)]
    for row in rows:
        assert all(row[f"{lapse}_low"] <= row[lapse] < row[f"{lapse}_high"] for lapse in LAPSES)


def test_a_lapse_is_errors_over_those_of_a_random_move():
    result = probe(agents=NOISY, probes=90, progress=False)
    for third in ("exploration", "exploitation", "mixed"):
        rows = [row for row in result.probe_rows() if row["third"] == third]
        expected = sum(row["error"] for row in rows) / sum(row["chance"] for row in rows)
        assert result.lapses()[0][f"{third}_lapse"] == pytest.approx(expected)


def test_the_table_and_a_third_with_no_probe(cli):
    result = cli("probe", "--agent", "frontier", "--probes", 2)
    assert result.code == 0
    assert result.out.splitlines()[3].split()[:3] == ["frontier", "2", "0.00"]
    assert result.out.splitlines()[3].endswith("-")


def test_scripted_agents_leave_no_file(cli, tmp_path):
    assert cli("probe", "--agent", "random", "--probes", 6).code == 0
    gc.collect()
    assert files_in(tmp_path / "cwd") == files_in(tmp_path / "temporary") == []


def test_rows_cover_only_what_this_command_asked_for(cli):
    cli("probe", "--agent", "random", NOISY, "--probes", 90, "--repeats", 2, "--out", "run.db")
    asked = ("probe", "--agent", "sweep", NOISY, "--probes", 30, "--json")
    again = cli(*asked, "--out", "run.db")
    assert rows_of(again) == rows_of(cli(*asked))
    assert "30 new, 30 already in run.db" in again.err


@pytest.mark.slow
def test_workers_give_the_same_rows(cli):
    asked = ("probe", "--agent", NOISY, "--probes", 60, "--json")
    assert rows_of(cli(*asked, "--workers", 2)) == rows_of(cli(*asked))


def test_probes_and_episodes_share_a_file(cli):
    assert cli("run", "--agent", "frontier", "--suite", "wide", "--limit", 2, "--out", "run.db").code == 0
    assert cli("probe", "--agent", "frontier", "--probes", 6, "--out", "run.db").code == 0
    assert (len(list(Run("run.db").rows())), len(list(Run("run.db").probe_rows()))) == (2, 6)


def test_a_model_gets_one_call_a_probe_with_all_it_needs_to_be_flawless(cli):
    with ChatServer(reply=solver) as server:
        (row,) = rows_of(ask(cli, server, probes=30))
    assert [row[lapse] for lapse in LAPSES] == [0, 0, 0]
    assert row["calls"] == 30
    sizes = sorted(len(request.messages) for request in server.requests)
    assert sizes == sorted(2 + 2 * len(one.script) for one in load_probes(30))


def test_prompt_and_memory_levels_are_crossed(cli):
    with ChatServer(reply=erratic) as server:
        flags = "--memory", "none", "summary", "--history", "all", 2, "--strategy", "explore", "--reply-style", "reason"
        rows = rows_of(ask(cli, server, *flags, probes=3))
    assert len({(row["memory"], row["history"]) for row in rows}) == len({row["condition"] for row in rows}) == 4
    assert {(row["strategy"], row["probes"]) for row in rows} == {("explore", 3)}
    assert len({json.dumps(request.messages) for request in server.requests}) == 12


def test_without_out_a_models_answers_are_kept_and_found_again(cli, tmp_path):
    with ChatServer(reply=erratic) as server, ChatServer(reply=solver) as other:
        first = ask(cli, server)
        (name,) = files_in(tmp_path / "cwd")
        assert name in first.err
        assert rows_of(ask(cli, server)) == rows_of(first)
        rows_of(ask(cli, server, probes=15))
        assert server.answered == 15
        rows_of(ask(cli, other))
        assert other.answered == 12


def test_a_cap_stops_it_with_equal_denominators_and_it_resumes(cli):
    with ChatServer(reply=erratic) as server:
        flags = "--agent", "random", "--out", "run.db", "--concurrency", 1
        capped = rows_of(ask(cli, server, *flags, "--max-tokens", 14_000), code=3)
        assert 0 < capped[0]["probes"] == capped[1]["probes"] == server.answered < 12
        assert [row["unfinished"] for row in capped] == [0, 12 - server.answered]
        resumed = rows_of(ask(cli, server, *flags))
        assert server.answered == 12
        assert resumed == rows_of(ask(cli, server, "--agent", "random", "--out", "fresh.db"))


def test_limits_count_as_errors_in_plain_sight(cli):
    with ChatServer(reply=solver, fault=faults_in_turn("overflow", "cut_off")) as server:
        (row,) = rows_of(ask(cli, server, "--concurrency", 1, "--out", "run.db"))
    assert (row["probes"], row["context_overflow"], row["output_limit"]) == (12, 1, 1)
    assert sum(answer["error"] for answer in Run("run.db").probe_rows()) == 2


def test_a_dry_run_calls_nothing_and_writes_nothing(cli, tmp_path):
    with ChatServer() as server:
        (row,) = rows_of(ask(cli, server, "--dry-run"))
    assert (row["calls_low"], row["calls_high"], server.requests, files_in(tmp_path / "cwd")) == (12, 12, [], [])
    assert "Step 0. You start at" in cli("probe", "--model", "openai:gpt-4.1", "--probes", 3, "--dry-run").out


def test_compare_gates_on_a_lapse(cli):
    cli("probe", "--agent", "noisy:explore=0.1,exploit=0.1", "--label", "old", "--probes", 600, "--out", "run.db")
    cli("probe", "--agent", NOISY, "--label", "new", "--probes", 600, "--out", "run.db")

    def gate(metric):
        return cli("compare", "run.db", "--baseline", "old", "--metric", metric, "--margin", 0.1).code

    assert (gate("exploration_lapse"), gate("exploitation_lapse")) == (1, 0)


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ((), "no player was named"),
        (("--agent", "frontier", "--probes", 9001), "from 1 to 9,000"),
        (("--agent", "frontier", "--probes", 0), "from 1 to 9,000"),
        (("--agent", "frontier", "--repeats", 0), "1 or more"),
        (("--agent", "frontier", "--names", "meaningful"), "symbols for names"),
        (("--agent", "frontier", "--memory", "summary"), "only a language model"),
    ],
)
def test_bad_input_is_refused_before_a_file_is_made(cli, tmp_path, flags, message):
    result = cli("probe", *flags, "--out", "run.db")
    assert (result.code, result.out, files_in(tmp_path / "cwd")) == (2, "", [])
    assert message in result.err


@pytest.mark.parametrize("function", [probe, estimate_probes])
@pytest.mark.parametrize("setting", ["suite", "assist", "budget", "rules"])
def test_settings_of_whole_episodes_are_refused_not_ignored(function, setting):
    with pytest.raises(InputError, match=f"unknown setting '{setting}'"):
        function(agents="frontier", **{setting: "x"})
