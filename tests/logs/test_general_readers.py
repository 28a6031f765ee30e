"""The two general readers: the same episode, saved in many ways, reads the same."""

import csv
import json

import pyarrow
import pyarrow.parquet
import pytest

from misstep.core.logged_episode import UnreadEpisode
from misstep.errors import InputError
from misstep.logs.actions import action_in
from misstep.logs.reading import read_logs
from tests.support import logs
from tests.support.logs import PAGING, WRITERS, save

TASK = "You are in a hall with two doors. Your task is to: find the cake."
STEPS = [("open left", "A cupboard."), ("open right", "A kitchen."), ("take cake", "Taken.")]


def read(path, **options):
    [episode] = read_logs([path], **options)
    assert not isinstance(episode, UnreadEpisode), episode
    return episode


def steps_of(episode):
    return [(call.arguments, call.result) for call in episode.calls()]


def chat(role="role", text="content", user="user", agent="assistant", wrap="Action: {}"):
    pairs = [(user, TASK), *(pair for act, seen in STEPS for pair in ((agent, wrap.format(act)), (user, seen)))]
    return [{role: speaker, text: words} for speaker, words in pairs]


def listed(action="action", observation="observation"):
    return [{action: act, observation: seen} for act, seen in STEPS]


def observed_first(name="observation"):
    seen = [TASK, *(seen for _, seen in STEPS)]
    return [{name: before, "action": act} for before, (act, _) in zip(seen, STEPS, strict=False)] + [{name: seen[-1]}]


TRANSCRIPT = TASK + "\n" + "".join(f"Thought 1: Hm.\nAction 1: {act}\nObservation 1: {seen}\n" for act, seen in STEPS)
SAVED = {
    "messages": [{"messages": chat()}],
    "ShareGPT": [{"conversations": chat("from", "value", "human", "gpt")}],
    "any key": [{"what_happened": chat("speaker", "text", "User", "Agent")}],
    "an environment's turns": [{"history": chat(user="environment")}],
    "a string of JSON": [{"trajectory": json.dumps(chat(text="text", agent="ai"))}],
    "a message a line": chat(),
    "a stated action": [{"messages": [one | {"action": one["content"][9:]} for one in chat(wrap="```no``` {}")]}],
    "steps": [{"task": TASK, "steps": listed()}],
    "other usual names": [{"instruction": TASK, "rollout": listed("command", "feedback")}],
    "steps as a string": [{"start": TASK, "steps": json.dumps(listed())}],
    "an opening without an action": [{"steps": [{"observation": TASK}, *listed()]}],
    "an opening with a blank action": [{"steps": [{"action": "", "observation": TASK}, *listed()]}],
    "only the model's replies": [{"task": TASK, "steps": [{"llm_output": f"Act: {a}", "obs": s} for a, s in STEPS]}],
    "wrapped in a list": [{"config": {}, "results": [{"messages": chat()}]}],
    "wrapped by kind and id": [{"easy": {"game 1": {"problem": TASK, "trace": listed()}}, "overall": 1}],
    "wrapped alone": [{"task": TASK, "data": {"steps": listed()}}],
    "observations first": [{"steps": observed_first()}],
    "observations first, a step a line": [{"episode": 1} | step for step in observed_first()[:-1]]
    + [{"episode": 1, "observation": "Taken."}],
    "before and after": [
        {"steps": [step | {"next_obs": seen} for step, (_, seen) in zip(observed_first("obs"), STEPS, strict=False)]}
    ],
    "whole replies": [{"task": TASK, "steps": [{"action": f"Thought: hm\nAction: {a}", "obs": s} for a, s in STEPS]}],
    "a transcript in a field": [{"trajectory": TRANSCRIPT}],
}


@pytest.mark.parametrize("way", SAVED)
def test_the_same_episode(way, tmp_path):
    episode = read(save(tmp_path / "log", SAVED[way]))
    assert (episode.task, steps_of(episode)) == (TASK, STEPS)


@pytest.mark.parametrize("way", ["messages", "ShareGPT", "a string of JSON", "steps", "a message a line"])
def test_parquet(way, tmp_path):
    pyarrow.parquet.write_table(pyarrow.Table.from_pylist(SAVED[way]), tmp_path / "train.parquet")
    episode = read(tmp_path)
    assert (episode.task, steps_of(episode)) == (TASK, STEPS)


def write_csv(path, rows):
    with path.open("w", newline="") as file:
        writer = csv.DictWriter(file, list(rows[0]))
        writer.writeheader()
        writer.writerows(rows)
    return path


@pytest.mark.parametrize("rows", [chat(), [{"id": "a", "messages": json.dumps(chat())}]], ids=["messages", "episodes"])
def test_tables_of_messages_and_of_episodes(rows, tmp_path):
    episode = read(write_csv(tmp_path / "log.csv", rows))
    assert (episode.task, steps_of(episode)) == (TASK, STEPS)


@pytest.mark.parametrize("text", [TRANSCRIPT, TASK + "\n" + "".join(f"> {act}\n{seen}\n" for act, seen in STEPS)])
def test_transcripts_and_their_outcomes(text, tmp_path):
    (tmp_path / "log.txt").write_text(f"{text}STATUS: OK\n\n#####\n{text}STATUS: FAIL\n")
    episodes = list(read_logs([tmp_path]))
    assert [(one.task, steps_of(one), one.success) for one in episodes] == [(TASK, STEPS, True), (TASK, STEPS, False)]


@pytest.mark.parametrize(
    ("reply", "action"),
    [
        ("<think>Action: no</think>\n<action>go north</action> Thanks.", "go north"),
        ("I will look.\n<execute_bash>ls -l</execute_bash>", "ls -l"),
        ("THOUGHT: hm\n ACTION: go north", "go north"),
        ("Think: hm\nact: go north", "go north"),
        ("Thought: hm. Action: go north\nObservation: I imagine a door.", "go north"),
        ("**Action:** go north", "go north"),
        ("Action:\n```bash\nls\n```", "ls"),
        ("```bash\ncat > a.yml <<E\naction: <b>x</b>\nE\n```", "cat > a.yml <<E\naction: <b>x</b>\nE"),
        ("For example ```ls```. So:\nAction: go north", "go north"),
        ("The transaction: done", "The transaction: done"),
    ],
)
def test_the_action_in_a_reply(reply, action):
    assert action_in(reply) == (None, action)


@pytest.mark.parametrize(
    "reply",
    [
        'Action: find\nAction Input: {"city": "Oslo"}',
        '```json\n{"thought": "hm", "name": "find", "arguments": {"city": "Oslo"}}\n```',
        'Hm. <tool_call>{"name": "find", "arguments": {"city": "Oslo"}}</tool_call>',
        "Hm.\n<function=find>\n<parameter=city>Oslo</parameter>\n</function>",
    ],
)
def test_a_tool_call_that_is_written_as_text(reply, tmp_path):
    messages = [{"role": "assistant", "content": reply}, {"role": "user", "content": "Found."}]
    [call] = read(save(tmp_path / "log", messages)).calls()
    assert (call.tool, call.arguments, call.result) == ("find", {"city": "Oslo"}, "Found.")


ODD = {"name": "cake", "meta": {"ok": 1}, "brief": TASK, "data": {"moves": listed("cmd", "screen")}}


def test_a_refusal_shows_the_fields_and_flags_that_work(cli, tmp_path):
    result = cli("trace", log := save(tmp_path / "log", [ODD]))
    assert result.code == 2
    assert "It has the fields name, meta, brief, data, and the items of data.moves have cmd, screen." in result.err
    flags = result.err.partition("Try ")[2].splitlines()[0].split()
    assert json.loads(cli("trace", log, *flags, "--json").out)["steps"] == 3


def test_fields_name_every_part(tmp_path):
    names = "id=name success=meta.ok task=brief steps=data.moves action=cmd observation=screen"
    episode = read(save(tmp_path / "log", [ODD]), fields=names.split())
    assert (episode.id, episode.success, episode.task, steps_of(episode)) == ("cake", True, TASK, STEPS)


def test_fields_name_the_columns_of_a_table(tmp_path):
    rows = [{"Game No": game, "action": "ignored"} | step for game in "ab" for step in listed("Typed", "Screen")]
    names = {"id": "Game No", "action": "Typed", "observation": "Screen"}
    episodes = read_logs([write_csv(tmp_path / "log.csv", rows)], fields=names)
    assert [(one.id, steps_of(one)) for one in episodes] == [("a", STEPS), ("b", STEPS)]


def test_fields_say_that_an_observation_comes_first(tmp_path):
    steps = [{"action": "a", "view": "zero"}, {"action": "b", "view": "one"}]
    episode = read(save(tmp_path / "log", [{"steps": steps}]), fields="observation_before=view")
    assert (episode.task, steps_of(episode)) == ("zero", [("a", "one"), ("b", None)])


@pytest.mark.parametrize(
    ("names", "message"),
    [("acton=cmd", "Did you mean 'action'"), ("cmd", "PART=FIELD"), ("success=sucess", "no record has 'sucess'")],
)
def test_a_mistake_in_fields(names, message, tmp_path):
    with pytest.raises(InputError, match=message):
        read(save(tmp_path / "log", SAVED["steps"]), fields=names)


@pytest.mark.parametrize("name", WRITERS)
def test_every_format_keeps_its_calls_and_results(name, tmp_path):
    calls = list(read(save(tmp_path / "log", WRITERS[name][0](PAGING))).calls())
    assert all(result in str(call.result) for call, (_, _, result) in zip(calls, PAGING, strict=True))


def test_a_subagents_own_file_belongs_to_its_session(tmp_path):
    save(tmp_path / "s.jsonl", logs.claude_code(PAGING))
    side = [record | {"isSidechain": True, "agentId": "x", "uuid": None} for record in logs.claude_code(PAGING[:2])]
    save(tmp_path / "s" / "subagents" / "agent-x.jsonl", side)
    assert [len(list(one.calls())) for one in read(tmp_path).subagents] == [2]


def test_a_file_that_is_named_twice_counts_once(tmp_path):
    log = save(tmp_path / "a.jsonl", SAVED["steps"])
    assert len(list(read_logs([log, tmp_path]))) == 1
