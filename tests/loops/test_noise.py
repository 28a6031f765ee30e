"""Tokens that are new each time hide no loop, and real news is never taken for them."""

import hashlib
import json
import random

import pytest

from misstep.errors import InputError
from misstep.loops.monitor import LoopMonitor
from tests.loops.test_loop_kinds import first_alarm, rounds, uuid


def digest(number, length=12):
    return hashlib.sha256(str(number).encode()).hexdigest()[:length]


STATUS_LINES = {
    "score and moves": lambda i: f"\n> -= Kitchen =-0/{i + 1}",
    "labelled": lambda i: f"\nScore: 10   Moves: {i + 1}",
    "label after": lambda i: f" ({i + 1} moves so far)",
    "falling": lambda i: f" Moves left: {90 - i}",
    "of a limit": lambda i: f" [step {i + 1}/90]",
    "short clause": lambda i: f" Round {i + 1}.",
    "a key": lambda i: f' {{"frame": {7 * i}}}',
    "hex": lambda i: f" [{digest(i)}]",
    "long id": lambda i: f" event_id={digest(i, 32)}",
    "prefixed id": lambda i: f" (msg_{digest(i, 20).upper()})",
    "process": lambda i: f"\nBackground PIDs: {random.Random(i).randrange(99, 99999)}",
    "a unit": lambda i: f" You have {90 - i} steps remaining.",
    "an ordinal": lambda i: f" It is the {i + 4}th time.",
    "a time of day": lambda i: f" Time: 9:{10 + i} am",
    "a drawn number": lambda i: f" Ticket: {random.Random(i).randrange(10**5, 10**6)}",
    "a tag": lambda i: f" (req_{random.Random(i).randrange(9999)})",
}


@pytest.mark.parametrize("line", STATUS_LINES)
@pytest.mark.parametrize("length", [1, 2, 5])
def test_a_status_line_does_not_delay_the_alarm(line, length):
    rooms = ["kitchen", "hall", "cellar", "garden", "attic"][:length] * 6
    plain = [(f"go to {room}", f"You stand in the {room}. It is dark here.") for room in rooms]
    noisy = [(call, result + STATUS_LINES[line](i)) for i, (call, result) in enumerate(plain)]
    assert first_alarm(noisy).step == first_alarm(plain).step


@pytest.mark.parametrize("line", STATUS_LINES)
def test_new_calls_that_get_one_failure_with_a_status_line(line):
    words = ["north", "south", "east", "west", "up", "down"]
    steps = [(f"go {word}", "You can't go that way." + STATUS_LINES[line](i)) for i, word in enumerate(words)]
    assert first_alarm(steps).steps == (1, 2, 3, 4)


NEWS = {
    "failing tests": lambda i: f"Ran the suite: {40 - i} failed, 50 passed",
    "failing tests by label": lambda i: f"Tests run: 50, Failures: {40 - i}, Skipped: 0",
    "a falling field": lambda i: f"the queue is draining, backlog: {4000 - 9 * i}",
    "a count": lambda i: f"The import is under way. Records: {1000 * (i + 1)}",
    "a share": lambda i: f"The download is under way: {i}%",
    "a part of a whole": lambda i: f"The upload is under way [{i}/40]",
    "a step of a job": lambda i: f"Step {i} of 40",
    "a position": lambda i: f"You walk on. You are now at ({i}, 3)",
    "a room": lambda i: f"You walk on and come to room {i}",
    "a score": lambda i: f"You pick a berry. Score: {i}  Moves: {i}",
    "a number that rises by one": lambda i: f"You dig in the sand and find a coin.\nGold: {i}",
    "a serial number": lambda i: f"The next customer is at the desk, id: {1000 + i}",
    "a measure": lambda i: f"one more epoch is over, loss: 0.{99 - i}",
    "a number that outruns the steps": lambda i: f"The oven is heating. Temperature: {100 + 7 * i}",
    "a large count that falls": lambda i: json.dumps({"queue": "mail", "depth": 950_000 - 9_001 * i}),
    "a size": lambda i: f"{100_000 + 5_713 * i}\tdata/raw",
    "a numbered file": lambda i: f"Now at work on the file img_{1000 + i}.png",
    "a square": lambda i: f"Your opponent has played {'abcdefgh'[i % 8]}{i // 8 + 3}",
    "a name": lambda i: f"The cursor is in the function read{'ABCDEFGHIJ'[i % 10]}{'aeo'[i // 10]}ne",
    "an error's code": lambda i: f"cart.ts: error TS{2300 + 7 * i}",
    "the next failing test": lambda i: f"FAILED test_cart.py::test_case[{i}]",
    "a value that comes closer": lambda i: f"FAILED test_total - assert {5000 - 100 * i} == 1000",
    "tests that pass": lambda i: f"The suite failed. Passing: {i}",
    "the answer": lambda i: str(1000 + i),
    "a digest": digest,
    "a screenshot": lambda i: f"Here is the screen as it stands <image {digest(i, 32)}>",
    "a table": lambda i: "\n".join(f"reading of sensor: {10 * i + k}" for k in range(5)),
    "a list of ids": lambda i: json.dumps({"jobs": [{"id": digest(3 * i + k), "state": "new"} for k in range(3)]}),
}


@pytest.mark.parametrize("news", NEWS)
def test_the_same_call_with_real_news_is_not_a_loop(news):
    assert first_alarm([("proceed", NEWS[news](i)) for i in range(30)]) is None


MOVING_FAILURES = [
    "error[E0308]: mismatched types\n --> src/main.rs:{0}:5\n   |\n{0} |     total(cart)",
    "cart.js\n  {0}:5  error  'x' is not defined",
    "[ERROR] Cart.java:[{0},8] cannot find symbol",
    "Error: unexpected token at position {0}",
    "Error: unclosed block at lines {0}-1{0}",
    "Parse error at L{0}",
    "cart.py:{0}:1: F821 Undefined name `x`",
    "1 example, 1 failure\nRandomized with seed {0}",
    "npm error The log is in 2031-01-02T10_{0}_07_1{0}Z-debug.log",
    "bash: line 1: 4{0} Segmentation fault",
    "==4{0}== Invalid read\n==4{0}== in total",
]


@pytest.mark.parametrize("failure", MOVING_FAILURES)
def test_one_failure_at_a_place_that_each_edit_moves(failure):
    places = [31, 17, 44, 12]
    steps = rounds(4, lambda i: [(f"edit cart {'abcd'[i]}", "ok"), ("make", failure.format(places[i]))])
    assert first_alarm(steps).steps == (2, 4, 6, 8)


def test_a_counter_at_the_end_of_a_long_result():
    rows = "".join(f"row {number}: {number * 7}\n" for number in range(900))
    assert first_alarm(("look", f"{rows}Moves: {8 + i}") for i in range(4)).step == 4


def test_an_id_is_news_if_the_agent_types_it_and_not_if_it_only_points():
    def log_in(i):
        return [("get_key", f"Your key is {digest(i)}"), ({"tool": "fill", "ref": "e3", "text": digest(i)}, "ok")]

    def sign(i):
        return [("snapshot", f'- textbox "Name" [ref=s{i}e3]'), ({"tool": "fill", "ref": f"s{i}e3", "text": "Bo"}, "")]

    assert first_alarm(rounds(20, log_in)) is None
    assert first_alarm(rounds(6, sign)).reason == "cycle"


def test_news_beside_a_counter():
    steps = [("dig", f"You dig in the sand. Gold: {i // 3}  Moves: {i}") for i in range(30)]
    assert first_alarm(steps) is None


@pytest.mark.parametrize("new_id", [digest, uuid])
@pytest.mark.parametrize("answer", ["ok", "the worker has it in hand for tonight"])
def test_an_id_is_news_if_the_agent_uses_it(new_id, answer):
    def take(i):
        return "claim_job", f"Here is a job for this worker, id: {new_id(i)}"

    assert first_alarm(rounds(20, lambda i: [take(i), (f"finish {new_id(i)}", answer)])) is None
    assert first_alarm(rounds(20, lambda i: [take(i), ("finish", answer)])).step <= 8


@pytest.mark.parametrize(
    "ref", [lambda i, k: f"s{i}e{k}", lambda i, k: f"e{20 * i + k}", lambda i, k: digest((i, k), 8), "{}_{}".format]
)
@pytest.mark.parametrize("click_shows_page", [False, True])
def test_clicks_on_a_page_whose_parts_get_new_names(ref, click_shows_page):
    def visit(i, title):
        page = f'- heading "{title}" [ref={ref(i + 2, 3)}]\n- button "Pay" [ref={ref(i + 2, 14)}]'
        click = f"click {ref(i + 1, 14)}"
        return [(click, page)] if click_shows_page else [(click, "Clicked."), ("snapshot", page)]

    assert first_alarm(rounds(6, lambda i: visit(i, "Checkout")))
    assert first_alarm(rounds(20, lambda i: visit(i, "Part " + "abcdefghijklmnopqrst"[i]))) is None


def test_reworded_searches_that_get_one_text_in_a_new_wrapper():
    def search(i):
        return f"search {'abcdefgh'[i]}", f'<page id="{digest(i)}">\n{"The museum shows local art. " * 3}\n</page>'

    assert first_alarm(map(search, range(8))).reason == "same_result"


def test_records_that_differ_only_in_the_id_that_was_asked_for():
    def record(i):
        return json.dumps({"id": i, "role": "member of staff", "team": "sales", "office": "north wing of the old mill"})

    warm_up = [("whoami", record(500 + i)) for i in range(2)]
    assert first_alarm(warm_up + [(f"get_user {i}", record(i)) for i in range(20)]) is None


@pytest.mark.parametrize(
    "answer", [uuid, digest, lambda i: f"10:1{i}:00", lambda i: f"{900 + i} steps", "{} minutes".format]
)
def test_a_time_an_id_or_a_count_may_be_the_answer_to_each_of_several_calls(answer):
    assert (
        first_alarm((f"lookup {name}", f"The record shows {answer(i)} for them") for i, name in enumerate("abcdefgh"))
        is None
    )


def test_declared_noise():
    steps = [(f"ask --tag {word}", f"The oracle ({word}) is asleep") for word in ("red", "blue", "pink", "grey")]
    assert first_alarm(steps) is None
    assert first_alarm(steps, noise=[r"--tag \w+", r"\(\w+\)"]).reason == "cycle"
    assert first_alarm(steps, noise="red|blue|pink|grey|").reason == "cycle"
    with pytest.raises(InputError, match=r"noise pattern '\('"):
        LoopMonitor(noise=["("])


class Page:
    def __init__(self, text):
        self.text = text


class Slotted:
    __slots__ = ("text",)
    __init__ = Page.__init__


@pytest.mark.parametrize("kind", [Page, Slotted, lambda text: {"pages": [Page(text)]}])
def test_objects_with_a_default_repr_are_compared_by_their_attributes(kind):
    assert first_alarm(("look", kind("x" * i)) for i in range(30)) is None
    assert first_alarm((kind("x" * i), "ok") for i in range(30)) is None
    assert first_alarm([("look", kind("same")) for _ in range(4)]).step == 4


def test_objects_without_attributes_equal_only_themselves():
    assert first_alarm(("look", object()) for _ in range(200)) is None
    assert first_alarm([("look", object())] * 4).step == 4


def test_a_bare_counter_in_a_status_line_is_noise_whatever_the_call():
    steps = [(f"ask {'abcd'[i]}", f"The clerk points at the timetable\n-= Hall =-0/{i + 1}") for i in range(4)]
    assert first_alarm(steps).reason == "same_result"


def test_a_wrapper_does_not_make_an_empty_result_data():
    steps = [(f"ask {i}", f'<<<OUTSIDE_TEXT id="{digest(i)}">>>\n\n<<<END id="{digest(i)}">>>') for i in range(20)]
    assert first_alarm(steps) is None
