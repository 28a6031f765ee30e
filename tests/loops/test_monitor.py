import pickle
import random
import subprocess
import sys
from collections import Counter
from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from misstep.errors import InputError
from misstep.loops.monitor import LoopMonitor


def test_the_terms_are_those_of_the_walk_since_the_last_new_state():
    walker, monitor, seen, segment = random.Random(5), LoopMonitor(), set(), []
    for step in range(400):
        state = walker.randrange(3 + step // 25)
        segment = [*segment, state] if state in seen else [state]
        seen.add(state)
        edges = Counter(frozenset(pair) for pair in pairwise(segment))
        c = len(edges) - len(set(segment)) + 1
        e, n = (sum(max(uses - 2, 0) for uses in counts.values()) for counts in (edges, Counter(segment)))
        reading = monitor.step("move", state=state)
        assert (reading.c, reading.e, reading.n, reading.stale) == (c, e, n, c + e + n)
        assert reading.looping == (c + e + n >= 3) == bool(reading.message)


def test_walking_a_corridor_and_back_is_not_a_loop_but_pacing_is():
    monitor = LoopMonitor()
    cells = [*range(20), *range(18, -1, -1)]
    assert not any(monitor.step("move", "Error: a wall", state=[x, 0]).looping for x in cells)
    assert [monitor.step("move", state=[x, 0]).looping for x in (1, 0, 1)] == [False, False, True]


def test_marked_progress_clears_the_alarm():
    monitor = LoopMonitor()
    assert [monitor.step("retry", "Error").looping for _ in range(4)][-1]
    assert monitor.step("retry", "Error", progress=True)[1:3] == (False, 0)
    assert not monitor.step("retry", "Error").looping


def test_a_new_state_that_is_not_progress_keeps_the_score():
    monitor = LoopMonitor()
    before = [monitor.step("move", state=index % 2) for index in range(6)][-1]
    assert monitor.step("move", state="new", progress=False).stale == before.stale == 3
    assert monitor.step("move", state="newer").stale == 0


def test_thresholds():
    monitor = LoopMonitor(stale_threshold=1)
    assert [monitor.step("a").looping for _ in range(2)] == [False, True]
    monitor = LoopMonitor(repeat_threshold=2)
    assert [monitor.step(call, "Error").looping for call in "ab"] == [False, True]


@pytest.mark.parametrize(("window", "loops"), [(6, False), (7, True)])
def test_different_calls_must_get_the_failure_within_the_window(window, loops):
    monitor = LoopMonitor(window=window)
    assert any(monitor.step(f"call {i}", "ok" if i % 2 else "Error").looping for i in range(30)) == loops


def test_calls_made_together_count_once():
    monitor = LoopMonitor()
    repeats = [
        max(monitor.step(f"get {turn} {k}", "Error: offline", parallel=k > 0).repeats for k in range(6))
        for turn in range(4)
    ]
    assert repeats == [1, 2, 3, 4]


@pytest.mark.parametrize("result", [None, "ok", "Error: offline", "the price of tea is three euros a box today"])
def test_one_call_many_times_in_one_turn_is_no_loop(result):
    monitor = LoopMonitor()
    turns = [[monitor.step("press Down", result, parallel=k > 0).looping for k in range(9)] for _ in range(4)]
    assert list(map(any, turns)) == [False, False, False, True]


def test_a_pickle_holds_no_text_and_goes_on_as_the_monitor_would():
    dice, monitor, copy = random.Random(3), LoopMonitor(), LoopMonitor()
    calls = [
        "cat a.py",
        "sleep 5",
        "edit a.py",
        "make",
        "click e3",
        "sed -n '{},90p' a.py",
        "login --password hushhush",
    ]
    results = ["", "Error: hushhush at line {}", "no changes", "hushhush\na\nb\nc\nd\ne\nf\nMoves: {}", "pending"]
    reasons = set()
    for index in range(200):
        if dice.random() < 0.4 or not index:
            call, result = dice.choice(calls), dice.choice(results)
        step = call.format(index), result.format(index)
        saved = pickle.dumps(copy)
        assert b"hushhush" not in saved
        copy = pickle.loads(saved)
        reading = monitor.step(*step)
        assert copy.step(*step) == reading
        reasons.add(reading.reason)
    assert reasons >= {"cycle", "same_failure"}


@pytest.mark.parametrize(("length", "loops"), [(50, True), (51, False)])
def test_memory_is_the_longest_cycle_seen(length, loops):
    monitor = LoopMonitor(memory=50)
    assert any(monitor.step(f"call {i % length}").looping for i in range(500)) == loops


@pytest.mark.parametrize(
    "step",
    [
        lambda monitor, i, dice: monitor.step(f"call {i}", f"Error {i}"),
        lambda monitor, i, dice: monitor.step("move", state=i, progress=False),
        lambda monitor, i, dice: monitor.step("move", state=dice.randrange(45)),
    ],
)
def test_memory_stays_bounded(step):
    monitor, dice, sizes = LoopMonitor(memory=50), random.Random(2), []
    for index in range(5000):
        step(monitor, index, dice)
        if index % 10 == 0:
            sizes.append(len(pickle.dumps(monitor)))
    assert max(sizes) < 1.2 * max(sizes[:50])


@pytest.mark.parametrize("setting", [{"stale_threshold": 0}, {"repeat_threshold": 1}, {"window": 1}, {"memory": 2.5}])
def test_bad_settings(setting):
    with pytest.raises(InputError, match="Give a whole number"):
        LoopMonitor(**setting)


VALUES = st.recursive(
    st.none() | st.floats() | st.binary() | st.text() | st.text('{}[]":,\\ 01-.sİpid\ud800'),
    lambda inner: st.lists(inner) | st.dictionaries(st.text() | st.integers(), inner),
    max_leaves=6,
)


@given(VALUES, VALUES)
def test_any_call_with_any_result_loops_at_the_fourth_time(action, result):
    monitor = LoopMonitor()
    assert [monitor.step(action, result).looping for _ in range(4)] == [False, False, False, True]


def test_it_needs_only_the_standard_library():
    code = (
        "import sys; before = set(sys.modules); import misstep.loops.monitor;"
        "print({name.partition('.')[0] for name in set(sys.modules) - before} - sys.stdlib_module_names)"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "{'misstep'}"


def test_a_result_that_holds_itself():
    monitor, result = LoopMonitor(), {}
    result["parent"] = result
    assert [monitor.step("get", result).looping for _ in range(4)] == [False, False, False, True]
