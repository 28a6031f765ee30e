"""Commentary, exit codes, waiting, idle edits, re-reading, messages, turns and secrets."""

import json

import pytest

from misstep.loops.monitor import LoopMonitor
from misstep.loops.secrets import masked
from tests.loops.test_loop_kinds import first_alarm, rounds

WORDS = ["first", "second", "third", "fourth", "fifth", "sixth", "seventh", "eighth"]


def alarm_of(steps, **settings):
    """Of steps that are a tool's name, its arguments, its result and, if any, more arguments of `step`."""
    monitor = LoopMonitor(**settings)
    readings = (monitor.step(action, result, tool=tool, **dict(*more)) for tool, action, result, *more in steps)
    return next((reading for reading in readings if reading.looping), None)


def shell(command, result="", **more):
    return "bash", {"command": command}, result, more


@pytest.mark.parametrize("key", ["description", "explanation", "reason", "thought", "Justification", "summary"])
@pytest.mark.parametrize(
    "spell",
    [
        lambda arguments: ("create_file", arguments),
        lambda arguments: ("create_file", json.dumps(arguments)),
        lambda arguments: (None, {"name": "create_file", "arguments": json.dumps(arguments)}),
        lambda arguments: (None, str({"name": "create_file", "args": arguments})),
        lambda arguments: (None, f"create_file({json.dumps(arguments)})"),
    ],
)
def test_commentary_is_no_part_of_a_call(key, spell):
    alarm = alarm_of((*spell({"path": "a.md", key: f"the {word} go"}), "OK") for word in WORDS)
    assert (alarm.step, alarm.reason) == (4, "cycle")


@pytest.mark.parametrize(
    "call",
    [
        lambda word: ("write_file", {"path": "a", "toolSummary": word}),
        lambda word: ("run", {"code": "f()", "title": word}),
        lambda word: ("act", {"action": {"type": "click", "why_needed": word}}),
        lambda word: ("edit", {"path": "a", "edits": [{"old": "a", "new": "b", "explanation": word}]}),
        lambda word: ("bash", {"command": f"ls  # the {word} go"}),
        lambda word: ("python", {"code": f"# the {word} go\nf()"}),
    ],
)
def test_commentary_under_other_names_and_deeper_in(call):
    assert alarm_of((*call(word), "OK") for word in WORDS).step == 4


def test_commentary_alone_and_in_a_shell_comment():
    assert alarm_of(("reload", {"reason": word}, "OK") for word in WORDS).step == 4
    assert alarm_of(shell(f"# the {word} go\ntouch a") for word in WORDS).step == 4


@pytest.mark.parametrize(
    ("tool", "key", "others"),
    [
        ("think", "thought", {}),
        ("sequentialthinking", "thought", {"more": True}),
        ("create_task", "description", {"project": "home"}),
        ("add_comment", "comment", {"issue": 7}),
        ("add_review_comment", "comment", {"path": "a.py"}),
        ("edit_issue", "description", {"id": 7}),
        ("create_page", "title", {"body": ""}),
        ("browser_act", "instruction", {"tab": 1}),
        ("submit_claim", "description", {"order": 7}),
        ("set_description", "description", {"path": "a.png"}),
        ("edit_file", "instruction", {"path": "a.py"}),
        ("draw", "description", {}),
        (None, "reason", {}),
    ],
)
def test_words_that_are_the_point_of_a_call_are_kept(tool, key, others):
    assert alarm_of((tool, {key: word, **others}, "OK") for word in WORDS) is None


def checks_between_edits(result, **known):
    return rounds(8, lambda i: [("edit", {"path": "a.py", "text": WORDS[i]}, "ok"), shell("make", result, **known)])


@pytest.mark.parametrize(
    ("result", "known", "reason"),
    [
        ("All done, thanks", {"exit_code": 2}, "same_failure"),
        ("All done, thanks\nExit code: 2", {}, "same_failure"),
        ("All done, thanks\nProcess exited with code -9", {}, "same_failure"),
        ('{"isError": true, "text": "done"}', {}, "same_failure"),
        ("gcc -c cart.c -o cart.o; gcc cart.o -o cart", {"exit_code": 0}, None),
        ("gcc -c cart.c -o cart.o; gcc cart.o -o cart\nExit Code: 0", {}, None),
        ("Output: built\nError: (none)", {}, None),
        ("Output: built\nError: -", {}, None),
        ("warning: failed to load the locale\n[exit 0]", {}, None),
        ("All done, thanks\nrc=2", {}, "same_failure"),
        ("Output: built\nError:\nSignal: (none)", {}, None),
        ("1 failed, 8 passed", {"exit_code": 0}, None),
        ("<returncode>0</returncode>\n<output>\nthe child exited with code 1, as it should\n</output>", {}, None),
        ("the child exited with code 1, as it should\n[Command finished with exit code 0]", {}, None),
        ("the child exited with code 0, but late\n[Command finished with exit code 1]", {}, "same_failure"),
        ("Output: an error is raised, with exit code 1\nProcess Group PGID: 7", {}, None),
        ("Output: all done\nSignal: 9\nProcess Group PGID: 7", {}, "same_failure"),
        ("ok 1 - rejects an invalid card\n# pass 1\n# fail 0", {}, None),
        ("not ok 1 - totals the cart\n# pass 0\n# fail 1", {}, "same_failure"),
        ("  ✓ throws an error on a bad card\n\n  1 passing", {}, None),
        ("test denied ... ok\n\ntest result: ok. 1 passed; 0 failed", {}, None),
        ("1 failed, 8 passed", {}, "same_failure"),
        ("total of the cart: 42 euros for three items", {}, None),
    ],
)
def test_exit_codes_and_flags_come_before_words(result, known, reason):
    alarm = alarm_of(checks_between_edits(result, **known))
    assert (alarm and alarm.reason) == reason


@pytest.mark.parametrize(("known", "text"), [({"exit_code": 0}, ""), ({}, "\nExit code: 0")])
def test_a_warning_from_commands_that_succeed_is_no_failure(known, text):
    warning = "warning: could not read the settings, so the defaults apply" + text
    assert alarm_of(shell(f"convert {word}.png", warning, **known) for word in WORDS) is None
    assert alarm_of(shell(f"convert {word}.png", warning, exit_code=1) for word in WORDS).step == 4


@pytest.mark.parametrize("tool", ["web_search", "ask_wiki", "oracle"])
@pytest.mark.parametrize(
    "text",
    [
        "The mill was founded in 1921 and is now a gallery of local art, with no charge for children or students.",
        "City Museum, founded in 1921 on the old square.",
        "Closed on Mondays; tickets cost twelve euros",
        "The museum has been a gallery of local art since 1921, on the old market square near the river.",
        "Located on the square, the old mill houses a good collection that was donated by the family of its owner.",
    ],
)
def test_one_word_does_not_make_data_an_acknowledgement(tool, text):
    assert alarm_of((tool, {"q": word}, text) for word in WORDS).reason == "same_result"


WAITS = {
    "sleep": lambda i: [shell("sleep 60")],
    "longer sleeps": lambda i: [shell(f"sleep {i}", "The command is still running in the background")],
    "a tool": lambda i: [("wait", {"seconds": 5}, "ok")],
    "an action": lambda i: [("computer", {"action": "wait"}, "ok"), ("computer", {"action": "screenshot"}, "<image>")],
    "python": lambda i: [("python", {"code": "import time; time.sleep(9)"}, "")],
    "an argument list": lambda i: [("shell", {"command": ["bash", "-lc", "sleep 9"]}, "")],
    "an empty command": lambda i: [shell("", "[The command has no new output after 30 seconds]")],
    "empty input": lambda i: [("write_stdin", {"session_id": 4, "chars": ""}, "Process running with session ID 4")],
    "an exit code of -1": lambda i: [shell("", "[No new output]", exit_code=-1)],
    "empty text": lambda i: [("terminal", {"id": 1, "text": ""}, "(no new output)")],
    "a subcommand": lambda i: [shell("kubectl wait pod/a", "error: timed out", exit_code=1)],
    "a poll": lambda i: [("process", {"action": "poll"}, "(no new output)")],
    "an argument": lambda i: [("command_status", {"id": 1, "waitSeconds": 30}, "Status: RUNNING")],
    "a path": lambda i: [("run", {"script": "/bin/sleep 30"}, "")],
    "a job's output": lambda i: [("BashOutput", {"bash_id": "a"}, "<status>running</status>")],
    "sleep and look": lambda i: [shell("sleep 30 && tail -1 build.log", "compiling the kernel of the system")],
    "sleep, then look": lambda i: [shell("sleep 30"), ("deploy_status", {"job": 7}, "pending")],
    "a server that starts": lambda i: [shell("sleep 2"), shell("curl localhost", "Connection refused", exit_code=7)],
    "checks that run": lambda i: [shell("sleep 30; gh pr checks", "lint pending", exit_code=8)],
}


@pytest.mark.parametrize("wait", WAITS)
def test_waiting_is_no_loop_up_to_the_limit(wait):
    assert alarm_of(rounds(100, WAITS[wait])) is None
    assert alarm_of(rounds(110, WAITS[wait]))
    assert alarm_of(rounds(6, WAITS[wait]), wait_limit=0)


def test_news_starts_the_waits_afresh():
    assert alarm_of(rounds(8, lambda i: [shell("sleep 9")] * 60 + [shell("cat log", f"{WORDS[i]} part")])) is None


@pytest.mark.parametrize(
    "steps",
    [
        [shell("systemctl restart app"), shell("sleep 5"), shell("curl localhost", "Connection refused")],
        [shell("sleep 1; pytest", "1 failed")],
        [shell("pkill app; npm start & sleep 3", "Error: address in use")],
        [shell("grep sleep app.py", "time.sleep(3)")],
        [shell("", "Error: there is no command to wait for")],
        [("write", {"path": "a.sh", "content": "sleep 5"}, "ok")],
    ],
)
def test_a_wait_does_not_excuse_a_loop(steps):
    assert alarm_of(steps * 5)


@pytest.mark.parametrize("argument", [{"wait_for_previous": True}, {"waitMs": 100}, {"wait": 1}])
def test_the_name_of_an_argument_does_not_make_a_call_a_wait(argument):
    assert alarm_of([("read_file", {"path": "a.py", **argument}, "def total(cart): return sum(cart)")] * 4).step == 4


@pytest.mark.parametrize(
    "quote", [str, repr, json.dumps, lambda reply: reply[:20] + "...", lambda reply: f"```\n{reply}\n```"]
)
def test_an_error_that_quotes_the_reply(quote):
    replies = ["The sum is 12, in all.", "Adding 5 and 7 gives 12!\nThat is your answer.", "No code is needed: 12."]
    replies.append("It comes to 12, as I said. " * 30 + "Thanks.")
    error = "Error in code parsing: no code block was found in your reply. You wrote:\n{}\nPut your code in a block."
    alarm = alarm_of((None, reply, error.format(quote(reply))) for reply in replies)
    assert (alarm.step, alarm.reason) == (4, "same_failure")


def test_different_errors_that_quote_the_call_are_no_loop():
    assert (
        alarm_of((None, f"run the {word} job", f"run the {word} job: error {i}") for i, word in enumerate(WORDS))
        is None
    )


@pytest.mark.parametrize(
    "frame",
    [
        "{text}\n[shown in full; read number {n} of this file]",
        "Note: this is view {n} of the same file\n{text}",
        "{text}\n(you have opened this file {n} times)",
        "{text}\n[the file is unchanged, read count: {n}]",
    ],
)
def test_a_tally_of_reads_hides_no_repeat(frame):
    steps = [("read_file", {"path": "a.py"}, frame.format(text=read(1, 6)[2], n=n)) for n in range(1, 9)]
    assert alarm_of(steps).step == 4


@pytest.mark.parametrize("last_line", ["done: {}", "the import has done part {} of 40"])
def test_a_file_that_reports_progress_is_news(last_line):
    text = "job: import\nowner: sales\nsource: the shop\n" + last_line
    assert alarm_of(("read_file", {"path": "job.txt"}, text.format(n)) for n in range(9)) is None


@pytest.mark.parametrize(
    "edit",
    [
        lambda word: ("Edit", {"file_path": "a.py", "old_string": word, "new_string": word}, "The file was updated."),
        lambda word: ("modify", {"oldText": word, "newText": word}, "ok"),
        lambda word: ("apply_patch", {"path": "a.py", "patch": word}, "Done. The file is unchanged."),
        lambda word: ("replace", {"path": "a.py", "pattern": word}, "0 replacements"),
        lambda word: ("update_file", {"path": "a.py", "patch": word}, "The file is already up to date."),
        lambda word: ("edit", {"path": "a.py", "patch": word}, "The edit did not change the file."),
        lambda word: ("edit", {"path": "a.py", "patch": word}, '{"changed": false}'),
        lambda word: ("edit", {"path": "a.py", "edits": [{"find": word, "replace": word}]}, "Applied 1 edit"),
        lambda word: ("write", {"path": "a.py", "text": "the same"}, "ok"),
    ],
)
def test_edits_that_change_nothing(edit):
    alarm = alarm_of(rounds(8, lambda i: [edit(WORDS[i]), shell(f"cat {WORDS[i]}.py", f"def {WORDS[i]}(): return it")]))
    assert (alarm.reason, len(alarm.steps)) == ("no_change", 4)


@pytest.mark.parametrize("result", ["Made 10 replacements, no other changes", "Updated:\n 3 if not changed: pass"])
def test_edits_that_only_sound_idle(result):
    assert alarm_of(("edit", {"path": "a.py", "patch": word}, result) for word in WORDS) is None


def test_edits_that_leave_many_files_unchanged_are_not_a_loop():
    assert alarm_of(("replace", {"path": f"{word}.py", "pattern": "x"}, "No changes") for word in WORDS) is None


@pytest.mark.parametrize(
    "step",
    [
        shell("pytest tests/test_db.py -k test_insert", "1 passed"),
        ("str_replace_editor", {"command": "view", "path": "a.py"}, "def total(cart): return sum(cart)"),
    ],
)
def test_a_call_that_only_sounds_like_an_edit(step):
    assert alarm_of(rounds(8, lambda i: [step, shell(f"cat {WORDS[i]}.py", f"def {WORDS[i]}(): return it")])) is None


def read(start, length=20, path="a.py", line="{0}\ttotal_{0} = rate * weight[{0}]\n"):
    text = "".join(line.format(number) for number in range(start, start + length))
    return "read_file", {"path": path, "offset": start, "limit": length}, text


def test_the_same_text_at_shifted_offsets():
    assert alarm_of(read(100 + shift) for shift in (0, 2, -1, 3, 1, -2)).steps == (2, 3, 4, 5)
    sed = [shell(f"sed -n '{i},{i + 30}p' a.py", read(i, 30)[2]) for i in range(1, 12, 2)]
    assert alarm_of(sed).reason == "reread"
    framed = [
        shell(f"cd app && nl a.py | sed -n '{i},+30p'", f"a.py:\n{read(i, 30)[2]}More follows.") for i in range(8)
    ]
    assert alarm_of(framed).reason == "reread"
    assert alarm_of(read(i, 8, line="{0}\traise ValueError({0})\n") for i in range(8)).reason == "reread"
    prose = "".join(f"Sentence {number} is here. " for number in range(99))
    assert alarm_of(("fetch", {"url": "a.org", "start": i}, prose[i : i + 600]) for i in range(0, 150, 25)).step == 5


@pytest.mark.parametrize(
    "steps",
    [
        [read(10 * i) for i in range(30)],
        [read(0, 200), *(read(20 * i) for i in range(10))],
        [read(i, path=f"part{i}.py") for i in range(30)],
        rounds(20, lambda i: [read(i), ("edit", {"path": "a.py", "text": i}, "ok")]),
        [("get", {"url": f"a.org/rows?offset={i}"}, f"row {i}\n" + "\n".join(WORDS)) for i in range(30)],
        [shell(f"tail -n {20 + i} a.log", read(i, 20 + i)[2]) for i in range(30)],
    ],
    ids=["overlapping pages", "a second look", "like files", "edits between", "like records", "a growing log"],
)
def test_reading_on_is_not_a_loop(steps):
    assert alarm_of(steps) is None


@pytest.mark.parametrize(("heard", "alarm_at"), [(lambda i: "Any news?", 4), (lambda i: WORDS[i], 7), (None, 4)])
def test_a_message_that_is_repeated_after_the_last_call(heard, alarm_at):
    monitor, readings = LoopMonitor(), []
    monitor.step("get_order", "two lamps")
    for i in range(8):
        if heard:
            monitor.user_turn(heard(i))
        readings.append(monitor.message("One moment."))
    assert [reading.looping for reading in readings].index(True) + 1 == alarm_at
    assert (readings[-1].step, readings[-1].reason) == (1, "same_message")
    monitor.step("get_order", "two lamps")
    assert not monitor.message("One moment.").looping


def test_a_persons_turn_starts_the_counts_afresh():
    monitor = LoopMonitor()
    for _ in range(5):
        monitor.user_turn("Run the tests again.")
        assert not any(monitor.step("pytest", "1 failed").looping for _ in range(3))
    assert monitor.step("pytest", "1 failed").steps == (13, 14, 15, 16)


def test_the_steps_behind_an_alarm_may_lie_far_apart():
    def attempt(i):
        return [*((f"cat part{i}_{k}.py", f"def part{i}_{k}(): return {k}") for k in range(19)), ("make", "Error")]

    assert first_alarm(rounds(4, attempt)).steps == (20, 40, 60, 80)


FAKE = "aB3dE5gH7jK9mN1pQ3sT5vW7yZ9bC1dE3fG5"


@pytest.mark.parametrize(
    "text",
    [
        "curl -H 'Authorization: Bearer {}' a.org",
        "export OPENAI_API_KEY={}",
        "AWS_SECRET_ACCESS_KEY = '{}'",
        "use sk-ant-{} now",
        "ghp_{}",
        "AIza{}",
        "eyJhbGciOiJIUzI1NiJ9.{}.sig",
        "psql postgres://me:{}@db/shop",
        "curl -u me:{} a.org",
        "login --password {}",
        "a.org/?access_token={}&page=2",
        '{{"password": "two words {}"}}',
        "-----BEGIN RSA PRIVATE KEY-----\n" + "{0}\n" * 40 + "-----END RSA PRIVATE KEY-----",
        "x " * 900 + "token={}",
    ],
    ids=lambda text: text[:20],
)
def test_excerpts_mask_secrets(text):
    text = text.format(FAKE)
    for action in (text, {"command": text}):
        shown = str(first_alarm([(action, text)] * 4))
        assert "[secret]" in shown
        assert not any(FAKE[start : start + 6] in shown for start in range(30))


@pytest.mark.parametrize(
    "text",
    ["max_tokens=4096", "Unexpected token: }", "git push -u origin main", "https://a.org:8080/x", "task-list-of-all"],
)
def test_ordinary_text_is_not_masked(text):
    assert masked(text) == text
