"""Input that is nearly right gives the right result, or a refusal before anything runs."""

import os
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import pytest

import misstep
from misstep.plugins.specs import parse_spec
from misstep.runs.study_file import load_study

RUN = ("run", "--agent", "frontier", "--suite", "paper", "--limit", 1)


@pytest.fixture(autouse=True)
def scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (("--budget", 0.001), "allows no step"),
        (("--repeats", 10**9), "too many episodes"),
        (("--workers", 10**5), "too many workers"),
    ],
)
def test_a_senseless_size_is_refused(cli, flags, message):
    result = cli(*RUN, *flags, "--out", "run.db")
    assert (result.code, message in result.err) == (2, True)


def test_a_run_file_is_a_plain_file(cli, tmp_path):
    os.mkfifo("pipe")
    assert "a pipe, not a run file" in cli(*RUN, "--out", "pipe").err
    assert "a folder, not a run file" in cli(*RUN, "--out", tmp_path.anchor).err


@pytest.mark.parametrize("source", ["raise SystemExit", "class Mine:\n    def __init__(self): raise SystemExit"])
def test_an_agent_that_exits_as_it_loads_is_no_success(cli, write_module, source):
    write_module("mine", source)
    assert cli("run", "--agent", "mine:Mine", "--suite", "paper", "--out", "run.db").code == 2


def test_a_spec_takes_a_fraction_without_its_zero():
    assert parse_spec("noisy:explore=.3").settings == {"explore": 0.3}


def test_a_study_reads_numbers_and_switches_as_people_type_them():
    Path("study.yaml").write_text(
        "models: [{name: m, extra: {top_p: .9, kwargs: {enable_thinking: False}, stop: ['False', '1', NO], n: ~}}]\n"
        "factors: {temperature: [.5, '1', ~], assist: [null, both], strategy: [null, explore], names: [null]}\n"
        "repeats: '2'\n"
    )
    study = load_study("study.yaml")
    extra = {"top_p": 0.9, "kwargs": {"enable_thinking": False}, "stop": ["False", "1", "NO"], "n": None}
    assert (study.models[0].extra, study.repeats) == (extra, 2)
    assert study.factors == {
        "temperature": [0.5, 1, None],
        "assist": ["none", "both"],
        "strategy": ["base", "explore"],
        "names": [None],
    }


def test_exported_rows_score_as_they_did_in_the_run():
    run = misstep.run(agents="random", suite="paper", assist=["none", "exploit"], out="run.db")
    rows = list(run.rows())
    for rules in ("released", "written"):
        assert misstep.score(rows, suite="paper", budget=3, rules=rules) == list(run.rows(rules=rules))
    cut_short = rows[0] | {"moves": "U", "terminated_reason": "interrupted"}
    assert misstep.score([cut_short], suite="paper")[0]["terminated_reason"] == "interrupted"
    with pytest.raises(misstep.InputError, match=r"walk 1: .* another world"):
        misstep.score([rows[0] | {"world_hash": "0" * 16}], suite="paper")


def test_a_walks_own_setting_can_be_any_json(cli):
    Path("walks.jsonl").write_text('{"world_id": "paper-low-easy-s0", "moves": "U", "setting": {"shots": 3}}')
    assert "'shots': 3" in cli("score", "walks.jsonl", "--suite", "paper", "--by", "setting").out


def test_export_never_writes_another_thing_than_was_asked_for(cli):
    cli(*RUN, "--out", "run.db")
    assert "not written as .xlsx" in cli("export", "run.db", "--out", "rows.xlsx").err
    assert "holds no probes" in cli("export", "run.db", "--probes").err


def test_endless_blank_lines_are_refused(cli):
    Path("walks.jsonl").write_text("\n" * 1_000_001)
    assert "blank lines in a row" in cli("score", "walks.jsonl", "--suite", "paper").err


def test_too_many_factor_levels_are_refused_before_they_are_crossed():
    with pytest.raises(misstep.InputError, match="too many combinations"):
        misstep.estimate(models="openai:m", suite="paper", history=range(1, 201), max_output_tokens=range(1, 201))


def test_one_label_in_two_runs_is_not_pooled_in_silence():
    runs = [misstep.run(agents=name, label="mine", suite="paper", out=f"{name}.db") for name in ("frontier", "random")]
    assert "Pooled over several run files: mine" in misstep.compare(runs, by="agent").warnings[0]
    apart = misstep.compare(runs, by=["agent", "run"])
    assert len([one for one in apart.summary if one.metric == "success"]) == 2
    assert not any("Pooled" in warning for warning in apart.warnings)


def test_tasks_that_cannot_fit_are_refused_without_trying(monkeypatch):
    monkeypatch.delattr("misstep.envs.grid.generation.draws.Draws.shuffled")
    with pytest.raises(misstep.InputError, match="Lower tasks or spacing"):
        misstep.worlds(generate={"tasks": 2000, "spacing": 10})


@pytest.mark.parametrize(("flag", "seconds"), [("--workers", 3600), ("--concurrency", 0.2)])
@pytest.mark.slow
def test_ctrl_c_does_not_wait_for_running_episodes(write_module, flag, seconds):
    write_module("stuck", f"import time\nclass Stuck:\n def move(self, _): open('playing', 'w'); time.sleep({seconds})")
    command = f"-m misstep run --agent stuck:Stuck --suite paper --budget 1000 {flag} 2 --out run.db"
    with subprocess.Popen(
        [sys.executable, *command.split()],
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        try:
            while process.poll() is None and not Path("playing").exists():
                time.sleep(0.02)
            os.killpg(process.pid, signal.SIGINT)
            _, said = process.communicate(timeout=120)
        finally:
            with suppress(ProcessLookupError):
                process.kill()
    assert (process.returncode, said) == (130, "Stopped. Repeat the command to go on from here.\n")


def test_an_agent_that_exits_or_answers_oddly_does_not_pass_in_silence(cli, write_module):
    write_module(
        "odd", "class Exit:\n def move(self, _): raise SystemExit(0)\nclass Zero:\n def move(self, _): return 0"
    )
    exited, odd = (cli("run", "--agent", f"odd:{name}", *RUN[3:], "--out", "run.db") for name in ("Exit", "Zero"))
    assert (exited.code, "SystemExit" in exited.err) == (1, True)
    assert (odd.code, odd.err.count("not up, down, left or right")) == (0, 1)


def test_the_table_says_when_its_rows_cover_different_worlds(cli):
    other = "run", "--agent", "random", "--suite", "paper", "--out", "run.db", "--limit"
    cli(*RUN, "--out", "run.db")
    assert "different worlds" not in cli(*other, 1).out
    assert "different worlds" in cli(*other, 2).out


def test_a_list_flag_leaves_the_file_that_follows_it(cli):
    Path("walks.jsonl").write_text('{"world_id": "paper-low-easy-s0", "moves": "U"}')
    worlds = "--suite", "paper", "--world", "paper-low-easy-s0", "paper-low-easy-s1"
    assert cli("score", *worlds, "walks.jsonl") == cli("score", "walks.jsonl", *worlds)
    assert cli("score", "walks.jsonl", *worlds).code == 0
    assert "name the file of walks" in cli("score", *worlds).err
    assert "'absent'" in cli("check", "--set", "url=a:b", "size=2", "absent:Env").err
    Path("log.jsonl").write_text("".join(f'{{"tool": "look", "result": "a{n}z, b{n}z"}}\n' for n in "ghijklmnop"))
    both = cli("trace", "log.jsonl", "--noise", "a.z", "--noise", "[b].z")
    assert cli("trace", "--noise", "a.z", "[b].z", "log.jsonl") == both != cli("trace", "log.jsonl", "--noise", "a.z")
