import gzip
import io
import json
import sys

import pytest

from misstep.api.scoring import calibrate_loops, trace
from tests.support import logs
from tests.support.logs import CYCLE, PAGING, json_lines, save


@pytest.fixture
def log(tmp_path):
    episodes = [
        ("circles", CYCLE, False),
        ("pages", PAGING, True),
        ("short", PAGING[:2], False),
        ("long", PAGING, False),
    ]
    return save(tmp_path / "log.jsonl", [logs.plain(steps, id, success=won)[0] for id, steps, won in episodes])


def rows_in(text):
    return [json.loads(line) for line in text.splitlines()]


def test_it_prints_the_episodes_that_loop(cli, tmp_path):
    result = cli(
        "trace", save(tmp_path / "a", logs.claude_code(CYCLE)), save(tmp_path / "b", logs.plain(PAGING, "fine"))
    )
    assert (result.code, result.err) == (0, "")
    assert "a cycle of 2 calls; first alarm at step 6 of 10; 4 steps and 440 tokens spent after it" in result.out
    assert "\n  ..ooo!!!!!\n" in result.out
    assert '3, 5: open {"page": "café"}\n      -> the café\'s menu\n' in result.out
    assert '4, 6: back {"pages": 1}\n      -> the list of places\n' in result.out
    assert "Looping: 1 of 2 episodes (50.0%)" in result.out
    assert "fine" not in result.out


def test_a_long_timeline_is_squeezed_and_keeps_its_alarm(cli, tmp_path):
    steps = [("next", {}, f"row {index}") for index in range(2000)]
    out = cli("trace", save(tmp_path / "a", logs.plain(steps[:1000] + CYCLE[:6] + steps[1000:]))).out
    assert out.splitlines()[1].strip() == "." * 35 + "o!" + "." * 35


def test_json_gives_the_rows_of_the_function(cli, log):
    assert rows_in(cli("trace", log, "--json").out) == trace(log)
    assert [row["id"] for row in trace(log)] == ["circles", "pages", "short", "long"]


@pytest.mark.parametrize("arguments", [["-"], [], ["-", "--follow"]])
def test_standard_input(arguments, cli, log, monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(gzip.compress(log.read_bytes()))))
    assert [row["looping"] for row in rows_in(cli("trace", *arguments, "--json").out)] == [True, False, False, False]


@pytest.mark.parametrize(("rate", "code"), [(0, 1), (0.24, 1), (0.25, 0), (1, 0)])
def test_the_gate(rate, code, cli, log):
    assert cli("trace", log, "--max-loop-rate", rate, "--json").code == code


def test_several_tools_are_exempt_before_or_after_the_logs(cli, log):
    expected = cli("trace", log, "--exempt", "open", "--exempt", "back").out
    assert expected.startswith("Looping: 0")
    assert cli("trace", log, "--exempt", "open", "back").out == expected
    assert cli("trace", "--exempt", "open", "back", log).out == expected
    assert "lost.jsonl: no such file" in cli("trace", log, "--exempt", "open", "lost.jsonl").err


def test_settings_reach_the_monitor(cli, log):
    assert rows_in(cli("trace", "--exempt", "open", "--exempt", "b*", log, "--json").out)[0]["timeline"] == "-" * 10
    assert rows_in(cli("trace", log, "--stale-threshold", 1, "--json").out)[0]["first_alarm_step"] == 5


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--max-loop-rate", "5"], "from 0 to 1"),
        (["--max-loop-rate", "nan"], "from 0 to 1"),
        (["--window", "0"], "2 or more"),
        (["missing.jsonl"], "missing.jsonl: no such file"),
        (["--jsno"], "Did you mean '--json'"),
        (["-", "--follow"], "only one log"),
    ],
)
def test_bad_arguments_stop_it_before_it_reads(arguments, message, cli, log):
    result = cli("trace", log, *arguments)
    assert (result.code, result.out) == (2, "")
    assert message in result.err


def test_a_log_without_episodes_does_not_pass_the_gate(cli, tmp_path):
    assert cli("trace", save(tmp_path / "a", [{"steps": 3}]), "--max-loop-rate", 0).code == 2


def test_an_unreadable_log_loses_no_other(cli, log, tmp_path):
    (tmp_path / "cut.gz").write_bytes(gzip.compress(log.read_bytes())[:30])
    result = cli("trace", tmp_path / "cut.gz", log, "--json")
    assert (result.code, len(rows_in(result.out))) == (2, 4)
    assert "cut.gz" in result.err


def test_calibration_agrees_with_running_at_each_threshold(cli, tmp_path):
    episodes = [CYCLE[:length] for length in range(3, 11)]
    episodes += [[("run", {"way": f"w{k}"}, "Error") for k in range(length)] for length in range(1, 9)]
    log = save(tmp_path / "a", [logs.plain(steps, success=i % 3 == 0)[0] for i, steps in enumerate(episodes)])
    table = rows_in(cli("trace", log, "--calibrate", "--json").out)
    assert table == calibrate_loops(trace(log))
    assert len({line["caught"] for line in table}) > 3
    for line in table:
        rows = trace(log, stale_threshold=line["stale_threshold"], repeat_threshold=line["repeat_threshold"])
        failed, won = ([row for row in rows if row["success"] is outcome] for outcome in (False, True))
        assert [sum(row["looping"] for row in group) for group in (failed, won)] == [
            line["caught"],
            line["false_alarms"],
        ]
        cap = line["step_cap"]
        assert sum(row["steps"] > cap for row in failed) == line["step_cap_caught"]
        assert sum(row["steps"] > cap for row in won) == line["step_cap_false_alarms"] <= line["false_alarms"]
        assert cap == 0 or sum(row["steps"] >= cap for row in won) > line["false_alarms"]
    assert "step cap" in cli("trace", log, "--calibrate").out


def test_calibration_needs_outcomes(cli, tmp_path):
    result = cli("trace", save(tmp_path / "a", logs.plain(CYCLE)), "--calibrate")
    assert result.code == 2
    assert "no episode has an outcome" in result.err


def test_logged_text_stays_text(cli, tmp_path):
    text = "<b>x</b> [red]{{ 7 }} \x1b]0;title\x07 \u202e \ud800"
    (tmp_path / "a").write_text(json.dumps(logs.plain([(text, {}, text)] * 5, id=text + "\nnext")[0]))
    out = cli("trace", tmp_path / "a", "--html", tmp_path / "page.html").out
    page = (tmp_path / "page.html").read_text()
    assert out.count("<b>x</b> [red]{{ 7 }}") >= 3
    assert not set(out + page) & set("\x1b\x07\u202e")
    assert "\nnext" not in out
    assert "<b>x" not in page  # what the browser then shows is tested with the report


def test_the_page_never_replaces_a_log(cli, log):
    before = log.read_bytes()
    assert cli("trace", log.parent, "--html", log).code == 2
    assert log.read_bytes() == before


def test_following_reports_an_alarm_while_the_log_grows(cli, tmp_path, monkeypatch, capsys):
    log, text = tmp_path / "log", json_lines(logs.claude_code(CYCLE)).encode()
    log.touch()
    printed = []

    def grow(_):
        printed.append(capsys.readouterr().out)
        size = log.stat().st_size
        if size == len(text):
            raise KeyboardInterrupt
        with log.open("ab") as file:
            file.write(text[size : size + 37])

    monkeypatch.setattr("time.sleep", grow)
    result = cli("trace", log, "--follow", "--json")
    [alarm], [end] = rows_in("".join(printed)), rows_in(result.out)
    assert (alarm["steps"], alarm["ended"], alarm["looping"]) == (6, False, True)
    assert [end] == trace(log)
    assert (result.code, result.err) == (0, "")


def test_following_a_log_that_is_replaced(cli, log, monkeypatch):
    def replace(_):
        if b"fresh" in log.read_bytes():
            raise KeyboardInterrupt
        save(log, logs.plain(CYCLE, "fresh"))

    monkeypatch.setattr("time.sleep", replace)
    assert [row["id"] for row in rows_in(cli("trace", log, "--follow", "--json").out)][-2:] == ["long", "fresh"]


@pytest.mark.parametrize("content", [gzip.compress(b"{}", mtime=0), b'{\n "steps": []\n}\n'])
def test_what_cannot_be_followed(content, cli, tmp_path):
    (tmp_path / "a").write_bytes(content)
    assert "Leave out --follow" in cli("trace", tmp_path / "a", "--follow").err
