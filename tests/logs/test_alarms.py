"""The calls and results behind each alarm, in the rows, the terminal and the page."""

import gzip
import json

from tests.support import logs
from tests.support.logs import CYCLE, PAGING, save

FAILURE = "Error: the build broke\n" + "".join(f"in part {letter * 9}\n" for letter in "abcdefghijklmnopqrstuvwxyz")
FAILING = [("build", {"way": way}, FAILURE) for way in ("north", "south", "east", "west")]


def test_each_loop_is_listed_once_with_its_steps(rows_of):
    [row] = rows_of(logs.plain(CYCLE + PAGING + FAILING))
    cycle, failure = row["alarms"]
    assert (row["alarm_count"], cycle["step"], cycle["reason"], failure["reason"]) == (2, 6, "cycle", "same_failure")
    assert cycle["steps"][-1] == {"step": 6, "call": 'back {"pages": 1}', "result": "the list of places"}
    assert failure["steps"] == [
        {"step": step, "call": f"build {json.dumps(arguments)}", "result": FAILURE}
        for step, (_, arguments, _) in enumerate(FAILING, 21)
    ]


def test_the_terminal_gives_excerpts_or_the_full_text(cli, tmp_path):
    log = save(tmp_path / "log", logs.plain(FAILING))
    brief, full = cli("trace", log).out, cli("trace", log, "--full").out
    for out in (brief, full):
        assert 'step 4: build {"way": "west"}\n      -> (the same as at step 1)' in out
    assert "mmmmmmmmm" not in brief
    assert all(line in full for line in FAILURE.splitlines())


def test_long_calls_are_shown_where_they_differ(cli, tmp_path):
    ways = ("north", "south", "east", "west")
    steps = [("go", {"by": "road " * 40, "way": way, "with": "care " * 40}, FAILURE) for way in ways]
    shown = cli("trace", save(tmp_path / "log", logs.plain(steps))).out
    assert all(f'"way": "{way}"' in shown for way in ways)


def test_secrets_are_masked_everywhere(cli, tmp_path):
    key = "sk-ant-api03-" + "Zq7x" * 12
    log = save(
        tmp_path / "log", logs.plain([("curl", {"header": f"x-api-key: {key}"}, f"{FAILURE} bad key {key}")] * 5)
    )
    shown = cli("trace", log, "--full", "--html", tmp_path / "page.html").out + cli("trace", log, "--json").out
    assert "Zq7x" not in shown + (tmp_path / "page.html").read_text()
    assert "[secret]" in shown


def test_an_alarm_shows_steps_from_far_back(cli, tmp_path):
    reads = (
        [("cat", {"file": f"{turn}{name}.py"}, f"def {name * 5}_{turn}(): ...") for name in "abcdefg"]
        for turn in "wxyz"
    )
    log = save(tmp_path / "log", logs.plain([step for others in reads for step in (FAILING[0], *others)]))
    assert "steps 1, 9, 17, 25: build" in cli("trace", log).out


def test_a_page_never_replaces_the_first_of_many_logs(cli, tmp_path):
    packed = gzip.compress(logs.json_lines(logs.plain(CYCLE)).encode())
    for name in "ab":
        (tmp_path / f"{name}.gz").write_bytes(packed)
    result = cli("trace", "--html", tmp_path / "a.gz", tmp_path / "b.gz")
    assert (result.code, result.out, (tmp_path / "a.gz").read_bytes()) == (2, "", packed)


def test_noise_and_waiting_reach_the_monitor(cli, tmp_path):
    def loops(steps, *flags):
        return json.loads(cli("trace", save(tmp_path / "log", logs.plain(steps)), "--json", *flags).out)["looping"]

    tips = [("look", {}, f"A door. Tip: {' '.join([word] * 9)}") for word in ("run", "hide", "wait", "sing", "eat")]
    assert (loops(tips), loops(tips, "--noise", "[T]ip: .{1,99}", "--noise", "x")) == (False, True)
    waits = [("bash", {"command": "sleep 60"}, "")] * 8
    assert (loops(waits), loops(waits, "--wait-limit", 0)) == (False, True)
    assert cli("trace", tmp_path / "log", "--noise", "(").code == 2
