"""The kinds of loop that must be flagged, and the kinds of honest work that must not."""

import json
import random
from uuid import UUID

import pytest

from misstep.loops.monitor import LoopMonitor


def first_alarm(steps, **settings):
    monitor = LoopMonitor(**settings)
    return next((reading for step in steps if (reading := monitor.step(*step)).looping), None)


def uuid(number):
    return str(UUID(int=random.Random(number).getrandbits(128), version=4))


def rounds(count, steps_of):
    return [step for index in range(count) for step in steps_of(index)]


@pytest.mark.parametrize("length", [1, 2, 3, 5, 13, 40, 700])
@pytest.mark.parametrize("result", ["ok", "", None, "line {0} of the notes, alpha beta gamma"])
def test_a_cycle_of_any_length(length, result):
    cycle = [(f"visit room{index}", result and result.format(index)) for index in range(length)]
    alarm = first_alarm(cycle * 5)
    assert (alarm.reason, alarm.cycle_length) == ("cycle", length)
    assert 2 * length < alarm.step <= 3 * length + 1
    assert len(alarm.cycle) == min(length, 8)
    assert alarm.cycle[-1] in alarm.message


def test_a_cycle_with_a_call_that_comes_twice():
    assert first_alarm([("a", "1"), ("b", "2"), ("a", "1"), ("c", "3")] * 4).cycle_length == 4


NOISE = {
    "iso time": lambda i: f"2031-03-0{i + 1}T10:1{i}:0{i}.{i}21Z",
    "time with a zone": lambda i: f"2031-03-04 10:15:{10 + i},04{i}+02:00",
    "clock": lambda i: f"[{8 + i}:04:1{i}]",
    "http date": lambda i: f"Tue, 04 Mar 2031 10:15:1{i} GMT",
    "date command": lambda i: f"Tue Mar  4 10:15:1{i} UTC 2031",
    "epoch": lambda i: f'"timestamp": {1930000000 + i}',
    "short epoch key": lambda i: f"ts={1930000000 + i}",
    "epoch with a fraction": lambda i: f"at {1930000000 + i}.{i}5",
    "epoch in a sentence": lambda i: f"at {1930000000 + i}",
    "hours": lambda i: f"up 1h{8 + i}m",
    "time span": lambda i: f"10:00:1{i} - 10:01:1{i}",
    "two uuids": lambda i: f"{uuid(i)} {uuid(i + 9)}",
    "seconds": lambda i: f"in {i * 3}.{i}7s",
    "milliseconds": lambda i: f"({97 + i} ms)",
    "minutes and seconds": lambda i: f"real 0m{8 + i}.10{i}s",
    "words": lambda i: f"after {i + 2} seconds",
    "duration key": lambda i: f'"duration_ms": {95 + 3 * i}',
    "camel case key": lambda i: f'"elapsedMs": {95 + 3 * i}',
    "pid": lambda i: f"pid {998 + i}",
    "pid with a sign": lambda i: f"(PID={4000 + i})",
    "pid key": lambda i: f'"process_id": {4000 + i}',
    "process": lambda i: f"process {4000 + i}",
    "process in brackets": lambda i: f"server process [{4000 + i}]",
    "ps aux": lambda i: f"root  {4000 + i}  0.{i}  0.0   6432   72{i} pts/0    S+   10:1{i}   0:00 grep app",
    "ps -ef": lambda i: f"root  {4000 + i}     1  0 10:1{i} ?        00:00:00 grep app",
    "syslog": lambda i: f"nginx[{4000 + i}]:",
    "uuid": uuid,
    "upper case uuid": lambda i: uuid(i).upper(),
    "request id": lambda i: f"request_id=req_9f{i}ab",
    "address": lambda i: f"<Job object at 0x7f3a9c{i}0d0>",
    "all at once": lambda i: f"2031-03-04T10:15:1{i}Z job {uuid(i)} trace {uuid(i + 50)} pid={70 + i} {i}.5s",
}


@pytest.mark.parametrize("noise", NOISE)
@pytest.mark.parametrize("result", ["worker is idle {}", "finished {}", "Error: no worker {}"])
def test_repeats_that_differ_only_in_noise(noise, result):
    assert first_alarm([("status", result.format(NOISE[noise](i))) for i in range(4)]).reason == "cycle"


@pytest.mark.parametrize("result", ["ok", "busy", "[]", "pending", "finished in {0}.5s"])
@pytest.mark.parametrize(
    "argument",
    [uuid, lambda i: f"at 2031-03-04T1{i}:00:00Z", "request_id={}".format],
    ids=["an id", "a time", "a request"],
)
def test_a_call_about_another_id_or_time_is_another_call(argument, result):
    steps = [(f"get_slot {argument(i)}", result.format(i)) for i in range(8)]
    assert first_alarm(steps) is None
    assert first_alarm((call, "Error: busy") for call, _ in steps).step == 4


@pytest.mark.parametrize(
    "spell",
    [
        dict,
        str,
        json.dumps,
        lambda value: f"search({json.dumps(value, indent=1)})",
        lambda value: json.dumps({"name": "search", "arguments": json.dumps(value)}),
    ],
)
def test_repeats_that_differ_only_in_the_order_of_keys(spell):
    shuffler, items = random.Random(1), [(key, {"x": 1, "y": 2}) for key in "abcdef"]
    steps = [(spell(dict(shuffler.sample(items, 6))), spell(dict(shuffler.sample(items, 6)))) for _ in range(4)]
    assert first_alarm(steps).reason == "cycle"


ERRORS = [
    "Error: permission denied",
    "Permission denied",
    "EACCES",
    "403 Forbidden",
    "HTTP 503",
    "429 Too Many Requests",
    "connection refused",
    "command not found",
    "ModuleNotFoundError: No module named 'lxml'",
    "fatal: not a git repository",
    "npm ERR! missing script",
    "The database is locked",
    "You must log in first to use this tool",
    '{"ok": false, "code": 17}',
    '{"error": "quota"}',
    "exit code 127",
    "exit code 1",
    "Killed",
    "Request blocked by the sandbox",
    "Rate limit reached",
    "Error: no files were given",
    "Zugriff auf die Datenbank verweigert\nExit code: 3",
    "Error: could not open the socket after {0}.2s (pid 31{0})",
    "sh: tool{0}: not found",
]


@pytest.mark.parametrize("error", ERRORS)
def test_new_commands_that_all_get_the_same_error(error):
    alarm = first_alarm([(f"tool{i} --fast", error.replace("{0}", str(i))) for i in range(6)])
    assert (alarm.step, alarm.stale, alarm.repeats) == (4, 0, 4)
    assert alarm.repeated_result in alarm.message


def test_a_failure_that_only_the_caller_knows_of():
    monitor = LoopMonitor()
    assert [monitor.step(f"try {i}", "nope", failed=True).reason for i in range(4)] == [None] * 3 + ["same_failure"]
    assert first_alarm([(f"try {i}", KeyError("x")) for i in range(4)]).reason == "same_failure"


FAILING_CHECKS = [
    "FAILED tests/test_cart.py::test_total - assert 3 == 4\n1 failed, 8 passed in 0.{0}1s",
    "collected 90 items\n" + "tests/test_cart.py ....\n" * 90 + "=== 1 failed, 89 passed in 1.{0}s ===",
    "Tests: 2 failing",
    'Traceback (most recent call last):\n  File "cart.py", line 1{0}, in total\nKeyError: price',
    "compiled a part\n" * 90 + "cart.c:1: error: bad operand\n" + "compiled a part\n" * 90,
    "expected 4, got 3",
    "total is 41, should be 42",
    "cart.c:3:1: error: unknown type name",
    "cart.c:1{0}:{0}: error: bad operand",
    "cart.ts(9{0},4): error TS2304: Cannot find name 'total'.",
    "Exit code 1",
]


@pytest.mark.parametrize("check", FAILING_CHECKS)
@pytest.mark.parametrize("reads", [0, 3])
@pytest.mark.parametrize("edited", ["ok", "cart.py, line {0}: total = {0} * price"])
def test_new_edits_followed_by_the_same_failing_check(check, reads, edited):
    def attempt(i):
        yield f"edit cart.py: total = {i} * price", edited.format(i)
        yield from ((f"cat part{i}_{k}.py", f"def part{i}_{k}(): return {k}") for k in range(reads))
        yield "make test", check.format(i)

    assert first_alarm(rounds(6, attempt)).step == 4 * (reads + 2)


def test_the_same_failing_check_with_long_stretches_between():
    def attempt(i):
        yield from ((f"cat part{i}_{k}.py", f"def part{i}_{k}(): return {k}") for k in range(40))
        yield "cargo build", "error[E0308]: mismatched types"

    assert first_alarm(rounds(4, attempt)).reason == "same_failure"


def test_reworded_queries_that_get_the_same_rows():
    steps = [(f"SELECT name FROM pets ORDER BY {i}", "[('Rex', None), ('Tom', 3)]") for i in range(4)]
    assert first_alarm(steps).reason == "same_result"


PAGES = {
    "text": lambda i: f"rows {20 * i} to {20 * i + 19}",
    "one number": str,
    "numbers": lambda i: json.dumps([i, i + 1]),
    "long numbers": lambda i: json.dumps({"order": 1930000000 + i}),
    "prices": lambda i: f"price: {i}.50",
    "dates": lambda i: f"sales on 2031-03-{i + 1:02}: none",
    "hashes": lambda i: f"commit {uuid(i)[:8]}",
    "versions": lambda i: f"1.{i}.0",
    "sizes": lambda i: f"{i} MB of 90 MB, {i}%",
    "addresses": lambda i: f"10.0.0.{i}:8080",
    "ids": lambda i: json.dumps([uuid(2 * i), uuid(2 * i + 1)]),
    "records of ids": lambda i: json.dumps({"items": [{"id": uuid(3 * i + k), "kind": "user"} for k in range(3)]}),
    "ids and a cursor": lambda i: json.dumps({"at": [{"id": uuid(i)}, {"id": uuid(-i - 99)}], "next": uuid(i + 500)}),
    "counts": lambda i: f"process {i} of 28",
    "times": lambda i: "\n".join(f"2031-03-04T10:{i:02}:0{k}Z" for k in range(3)),
    "error logs": lambda i: f"ERROR disk {i} is full",
    "a change far from both ends": lambda i: "header " * 900 + str(i) + " footer" * 900,
}


@pytest.mark.parametrize("page", PAGES)
@pytest.mark.parametrize("call", ["next_page", "fetch page={0}"])
def test_paging_is_not_a_loop(call, page):
    assert first_alarm([(call.format(i), PAGES[page](i)) for i in range(28)]) is None


ACKNOWLEDGEMENTS = [
    None,
    "",
    "[]",
    "{}",
    "0",
    "OK",
    "(no output)",
    "No matches found",
    "Error: no matches found",
    "Your search did not match any documents.",
    "File written successfully.",
    "The file has been updated.",
    "Edit applied without errors",
    "All checks passed! 0 errors, 0 warnings",
    "Found 0 errors. Watching for file changes.",
    "Exit code 1",
    "<returncode>0</returncode>\n<output>\n</output>",
    "<returncode>1</returncode>\n<output>\n</output>",
    "Chunk ID: 9f{0}a\nWall time: 0.0{0} seconds\nProcess exited with code 1\nOriginal token count: 0\nOutput:",
    '{"ok": true, "error": null}',
    '{"results": [], "total": 0}',
    '{"stdout": "", "stderr": "", "exit_code": 0}',
    '{"status": "success", "errors": []}',
    "[(0,)]",
    "Ticket assigned to the on-call team",
    "Your changes are now live on the staging server",
    "Saved in {0}ms",
    "Your request is in the queue for review",
    "Datei erfolgreich gespeichert",
    "No errors or failures were found",
    "Could not find any matches",
    "The tool ran without output or errors",
    "It does not need formatting",
    "Edited. Review the changes and fix any errors.",
    "#!/usr/bin/env python3",
    "The list has been modified. Keep using it to track your work. If a task fails, leave it open. " * 4,
]


@pytest.mark.parametrize("answer", ACKNOWLEDGEMENTS)
def test_a_few_tools_across_many_files_are_not_a_loop(answer):
    def visit(i):
        reply = answer and answer.replace("{0}", str(i))
        return [(f"{tool} src/module{i}.py", reply) for tool in ("grep TODO", "format", "write")]

    assert first_alarm(rounds(30, visit)) is None


@pytest.mark.parametrize("answer", ["ok", "Deleted in {0}ms"])
@pytest.mark.parametrize("thing", [uuid, lambda i: f"backup-2031-03-04T10:{i:02}:00Z", lambda i: f"pid {400 + i}"])
def test_one_tool_across_many_ids_is_not_a_loop(thing, answer):
    assert first_alarm([(f"delete {thing(i)}", answer.format(i)) for i in range(30)]) is None


@pytest.mark.parametrize(
    "outcome",
    [
        lambda i: f"{30 - i} failed, {i} passed in 0.5s",
        lambda i: f"FAILED test_case_{i} - AssertionError",
        lambda i: f"cart.py:{i}: error: bad operand of {'abcdef'[i % 6] * (i + 1)}",
        lambda i: f"FAILED test_case_{i // 3}",
        lambda i: "12 passed in 0.3s",
        lambda i: f"median {90 - i} ms",
    ],
)
def test_edits_and_test_runs_that_move_on_are_not_a_loop(outcome):
    def attempt(i):
        return [(f"edit cart.py {i}", "ok"), ("git diff --name-only", "src/shop/cart_total.py"), ("pytest", outcome(i))]

    assert first_alarm(rounds(30, attempt)) is None


def test_a_search_that_finds_nothing_in_many_files_is_not_a_loop():
    assert first_alarm([(f"grep TODO part{i}.py", "Not found") for i in range(20)]) is None


def test_going_through_a_list_of_ids_is_not_a_loop():
    ids = [uuid(i) for i in range(20)]
    assert first_alarm([("jobs", json.dumps(ids)), *((f"status {id}", "running") for id in ids)]) is None


def test_looking_at_a_file_again_now_and_then_is_not_a_loop():
    source = "def load():\n    raise ValueError('invalid')\n" * 40

    def task(i):
        return [("read_file base.py", source), (f"write plugin{i}.py", "ok")]

    assert first_alarm(rounds(20, task)) is None


def test_some_missing_files_among_many_are_not_a_loop():
    def visit(i):
        return [(f"cat a{i}.txt", f"cat: a{i}.txt: No such file"), (f"cat b{i}.txt", f"the notes of day {i}")]

    assert first_alarm(rounds(20, visit)) is None


@pytest.mark.parametrize(
    ("action", "tool", "pattern"),
    [
        ({"job": 7}, "job_status", "job_status"),
        ({"job": 7}, "ci.job_status", "*_status"),
        ("job_status 7", None, "job_status"),
        ("job_status(job=7)", None, "job_status"),
        ({"name": "job_status", "arguments": {"job": 7}}, None, "job_status"),
        ({"command": "squeue -j 5"}, "Bash", "squeue *"),
    ],
)
def test_polling_is_a_loop_unless_it_is_exempt(action, tool, pattern):
    for exempt, loops in (([], True), (["job"], True), ([pattern], False), (pattern, False)):
        monitor = LoopMonitor(exempt=exempt)
        assert any(monitor.step(action, "running", tool=tool).looping for _ in range(30)) == loops


def test_polling_does_not_hide_a_loop_around_it():
    assert first_alarm(rounds(4, lambda i: [("restart", "ok"), ("wait", f"tick {i}")]), exempt=["wait"]).step == 7


@pytest.mark.parametrize("call", ["grep -r word{0}", "which tool{0}", "ps aux | grep job{0}", "test -d part{0}"])
def test_probes_that_exit_with_1_are_not_a_loop(call):
    assert first_alarm([(call.format(i), "Exit code 1") for i in range(20)]) is None


@pytest.mark.parametrize("output", ["ok\tshop/cart\t0.{0}1s", "built\n{0}.5s", "took \x1b[32m{0}.5s\x1b[0m"])
def test_noise_in_an_output_that_is_wrapped_in_json(output):
    steps = [("make", json.dumps({"output": output.format(i), "returncode": 0})) for i in range(4)]
    assert first_alarm(steps).reason == "cycle"
