"""ALFWorld's logs as people save them, through the command line."""

import csv
import json
from pathlib import Path

import pytest

CASES = Path(__file__).parent / "alfworld_cases"
PEN = json.loads((CASES / "one-odd-episode.jsonl").read_text().splitlines()[0])
START, STEPS = PEN["start"], [(step["action"], step["observation"]) for step in PEN["steps"]]
WON = (True, "00010000", 1, 0)  # won in 8 steps, with one exploration error, at step 4
EXAMPLE_START = "You are in the middle of a room. Looking quickly around you, you see a bed 1, and a safe 1.\n"
EXAMPLE_START += "Your task is to: put some cd on safe."
EXAMPLE_STEPS = [("go to bed 1", "On the bed 1, you see a cd 1."), ("take cd 1 from bed 1", "You pick up the cd 1.")]


@pytest.fixture
def score(cli):
    def run(path, *flags):
        result = cli("score", path, "--env", "alfworld", "--json", *flags)
        return result, [json.loads(line) for line in result.out.splitlines()]

    return run


def outcomes(rows):
    return [(row["success"], row["errors"], row["exploration_errors"], row["exploitation_errors"]) for row in rows]


@pytest.mark.parametrize(
    ("name", "flags", "right"),
    [
        ("action-tags.jsonl", [], [WON]),
        ("last-unanswered.jsonl", [], [WON]),
        ("observation-first.jsonl", [], [WON]),
        ("sharegpt.json", [], [WON]),
        ("transcript.txt", [], [WON]),
        ("other-names.jsonl", ["--fields", "action=raw_output"], [WON]),
        ("one-odd-episode.jsonl", [], [WON, WON, (True, "000001000", 0, 1)]),
        ("shared-spot-lamp.jsonl", [], [(True, "0000000", 0, 0)]),
        ("go-to-the.jsonl", [], [(False, "011111", 5, 0)] * 2),
    ],
)
def test_each_case(score, name, flags, right):
    result, rows = score(CASES / name, *flags)
    assert (result.code, outcomes(rows)) == (0, right), result.err


def chat(start, steps, reply="{}", answer="{}"):
    messages = [{"role": "user", "content": start}]
    for action, observation in steps:
        messages.append({"role": "assistant", "content": reply.format(action)})
        messages.append({"role": "user", "content": answer.format(observation)})
    return messages


def transcript(start, steps):
    return "".join([f"{start}\n", *(f"> {action}\n{observation}\n" for action, observation in steps)])


def tool_calls():
    messages = [{"role": "user", "content": START}]
    for number, (action, observation) in enumerate(STEPS):
        call = {"id": f"c{number}", "function": {"name": "play", "arguments": json.dumps({"command": action})}}
        messages.append({"role": "assistant", "content": None, "tool_calls": [call]})
        messages.append({"role": "tool", "tool_call_id": f"c{number}", "content": observation})
    return messages


WITH_HISTORY = f"Your task is to: put a pen in sofa. Earlier: {STEPS[2][1]} Your current observation is: {{}}"
PROMPT = f"Here is an example.\n{transcript(EXAMPLE_START, EXAMPLE_STEPS)}\nHere is the task.\n"
RELATIVES = {
    "labels": {"messages": chat(START, STEPS, "Thought: I look on.\nAction: {}", "Observation: {}")},
    "json replies": {"messages": chat(START, STEPS, '{{"thought": "On.", "action": "{}"}}')},
    "examples in the prompt": {"messages": chat(PROMPT + START, STEPS)},
    "examples in the system prompt": {"messages": [{"role": "system", "content": PROMPT}, *chat(START, STEPS)]},
    "examples as turns": {"messages": [*chat(EXAMPLE_START, EXAMPLE_STEPS)[:-1], *chat(START, STEPS)]},
    "history in each prompt": {"messages": chat(START, STEPS, answer=WITH_HISTORY)},
    "commands listed": {"messages": chat(START, STEPS, answer="{}\nAny other command is invalid: go to desk 1, look")},
    "tool calls": {"messages": tool_calls()},
    "transcript in a field": {"traj": transcript(START, [("Plan: search first", ""), *STEPS])},
    "a logged win with no last answer": {
        **PEN,
        "steps": [*PEN["steps"][:-1], {"action": "put pen 2 in/on sofa 1"}],
        "won": True,
    },
    "steps after the win": {**PEN, "steps": [*PEN["steps"], {"action": "look", "observation": "Nothing happens."}]},
}


@pytest.mark.parametrize("name", RELATIVES)
def test_a_relative_gives_the_same_episode(score, tmp_path, name):
    (tmp_path / "log.json").write_text(json.dumps(RELATIVES[name]))
    result, rows = score(tmp_path / "log.json")
    assert (result.code, outcomes(rows)) == (0, [WON]), result.err


def test_a_table_whose_first_row_is_the_opening(score, tmp_path):
    with (tmp_path / "log.csv").open("w", newline="") as file:
        steps = [("pen", number, *step) for number, step in enumerate([("", START), *STEPS])]
        csv.writer(file).writerows([("episode", "step", "action", "observation"), *steps])
    assert outcomes(score(tmp_path / "log.csv")[1]) == [WON]


def test_a_table_of_steps(score, tmp_path):
    with (tmp_path / "log.csv").open("w", newline="") as file:
        steps = [("pen", number, START, *step) for number, step in enumerate(STEPS)]
        csv.writer(file).writerows([("episode", "step", "task", "action", "observation"), *steps])
    assert outcomes(score(tmp_path / "log.csv")[1]) == [WON]


def test_a_transcript_may_open_with_examples_but_not_run_on_into_another_game(score, tmp_path):
    (tmp_path / "prompted.txt").write_text(PROMPT + transcript(START, STEPS))
    (tmp_path / "two.txt").write_text(transcript(EXAMPLE_START, EXAMPLE_STEPS) + transcript(START, STEPS))
    assert outcomes(score(tmp_path / "prompted.txt")[1]) == [WON]
    result, _ = score(tmp_path / "two.txt")
    assert (bool(result.code), "several games" in result.err) == (True, True), result.err


@pytest.mark.parametrize(("last", "claim"), [("move pen 2 to desk 1", {}), (STEPS[-1][0], {"success": False})])
def test_a_last_command_without_an_answer_wins_only_if_it_must(score, tmp_path, last, claim):
    (tmp_path / "log.json").write_text(json.dumps({**PEN, "steps": [*PEN["steps"][:-1], {"action": last}], **claim}))
    [row] = score(tmp_path / "log.json")[1]
    assert (row["steps"], row["terminated_reason"], row["failure_cause"]) == (7, "moves_ended", "not_returned")


def test_an_episode_that_cannot_be_read_costs_only_itself(score, tmp_path):
    odd = {**PEN, "id": "coffee", "start": START.replace("put a pen in sofa", "make me a coffee")}
    (tmp_path / "log.jsonl").write_text("\n".join(map(json.dumps, [odd, PEN])))
    result, rows = score(tmp_path / "log.jsonl")
    assert outcomes(row for row in rows if row["terminated_reason"] != "interrupted") == [WON]
    assert (bool(result.code), "episode coffee" in result.err, "make me a coffee" in result.err) == (True, True, True)
