"""Stand-ins for a model, as `reply` functions for the loopback servers. Each depends on its prompt alone."""

import itertools
import json
import re
import threading
import zlib
from contextlib import suppress

from misstep.agents.scripted import frontier_move
from misstep.envs.grid.knowledge import Knowledge, Observation, TaskInfo

_TURN = re.compile(
    r"Step (?P<step>\d+)\. .* \((?P<x>\d+), (?P<y>\d+)\)\.\n"
    r"(?:You (?P<news>discovered|achieved) \"(?P<name>[^\"]+)\".*? It needs (?P<needs>.*?)\."
    r"(?: It is needed by (?P<unlocks>.*?)\.)?(?P<done> You achieved it\.)?(?: You cannot achieve it yet\.)?\n)?"
    r"Goal: \"(?P<goal>[^\"]+)\"\. Legal moves: (?P<legal>.*)\."
)


def _names(text):
    return tuple(re.findall(r'"([^"]+)"', text or ""))


def _observation(text):
    turn = _TURN.match(text)
    groups = tuple(map(_names, (turn["needs"] or "").split(", or ")))
    task = turn["name"] and TaskInfo(turn["name"], groups, _names(turn["unlocks"]))
    return Observation(
        int(turn["step"]),
        (int(turn["x"]), int(turn["y"])),
        tuple(turn["legal"].split(", ")),
        turn["goal"],
        discovered=task if turn["news"] == "discovered" else None,
        achieved=task if turn["news"] == "achieved" or turn["done"] else None,
    )


def knowledge_of(messages):
    """Reads a whole conversation back into observations."""
    first, *later = (_observation(message["content"]) for message in messages if message["role"] == "user")
    knowledge = Knowledge(first)
    for observation in later:
        knowledge.update(observation)
    return knowledge


def solver(messages):
    """Moves as `frontier` does."""
    return json.dumps({"move": frontier_move(knowledge_of(messages))})


def erratic(messages):
    """Any change to a prompt changes its reply. Some replies are unreadable, and some walk into walls."""
    number = zlib.crc32(json.dumps(messages).encode())
    move = ("up", "down", "left", "right")[number % 4]
    return f"Hmm, {number}." if number % 11 == 0 else f'Thought {number}. {{"move": "{move}"}}'


def overlapping(reply):
    """Holds the second call until the third has come, so that calls that may overlap do, however busy the machine."""
    numbers, meeting = itertools.count(1), threading.Barrier(2)

    def held(messages):
        if next(numbers) in (2, 3):
            with suppress(threading.BrokenBarrierError):
                meeting.wait(30)
        return reply(messages)

    return held
