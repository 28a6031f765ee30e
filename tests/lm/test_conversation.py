import re
from dataclasses import replace
from itertools import pairwise

from hypothesis import given
from hypothesis import strategies as st

from misstep.agents.lm.conversation import REASON_REMINDER, Conversation
from misstep.agents.lm.factors import WORDING_VERSION, Factors, reply_schema
from misstep.agents.lm.memory import PARTS
from misstep.core.episode import ScoredEpisode
from misstep.envs.grid.grid import MOVES, Grid, neighbour
from misstep.envs.grid.wording import REPLY_FORMATS, STRATEGIES
from misstep.envs.grid.world import Task
from misstep.io.json_text import digest
from tests.support.worlds import drawn, random_worlds

WORLD = drawn("#B#. A@G.", G="AB|A")
any_factors = st.builds(
    Factors,
    strategy=st.sampled_from(list(STRATEGIES)),
    reply_style=st.sampled_from(list(REPLY_FORMATS)),
    memory=st.sampled_from(["none", "summary", *(f"summary:{part}=off" for part in PARTS)]),
    history=st.sampled_from(["all", "summary", "0", "3"]),
    loop_warning=st.booleans(),
)
walks = st.lists(st.sampled_from([*MOVES, None]), max_size=40)


def prompts(world, factors, moves):
    """Each turn's observations so far, with its prompt."""
    episode = ScoredEpisode(world)
    conversation = Conversation(factors, episode.observations[0])
    turns = [(episode.observations[:], conversation.messages())]
    for move in moves:
        if not episode.ending:
            conversation.add(episode.step(move))
            turns.append((episode.observations[:], conversation.messages()))
    return turns


def last_prompt(moves, **factors):
    return prompts(WORLD, Factors(**factors), moves)[-1][1]


def cells_in(text):
    return {(int(x), int(y)) for x, y in re.findall(r"\((-?\d+), (-?\d+)\)", text)}


def names_in(observations):
    tasks = [observation.discovered for observation in observations if observation.discovered]
    linked = {name for task in tasks for name in (task.name, *task.unlocks, *sum(task.needs, ()))}
    return linked | {observations[0].goal}


@given(random_worlds(), any_factors, walks)
def test_every_cell_and_name_in_a_prompt_is_implied(world, factors, moves):
    for observations, messages in prompts(world, factors, moves):
        visited = {observation.position for observation in observations}
        opened = {neighbour(seen.position, move) for seen in observations for move in seen.legal_moves}
        around = {neighbour(cell, move) for cell in visited for move in MOVES}
        text = "\n".join(message.text for message in messages)
        assert cells_in(text) <= visited | around
        assert set(re.findall(r"T\d+", text)) <= names_in(observations)
        lines = dict(line.partition(": ")[::2] for line in messages[-1].text.splitlines())
        implied = {
            "Visited cells": visited,
            "Open cells not yet visited": opened - visited,
            "Walls": around - opened - visited,
        }
        for title in implied.keys() & lines.keys():
            assert cells_in(lines[title]) == implied[title]


@given(random_worlds(), any_factors, walks, st.randoms(use_true_random=True))
def test_worlds_that_gave_the_same_observations_give_the_same_prompts(world, factors, moves, rng):
    turns = prompts(world, factors, moves)
    observations = turns[-1][0]
    visited = {observation.position for observation in observations}
    in_sight = visited | {neighbour(cell, move) for cell in visited for move in MOVES}
    cells = world.grid.open_cells()
    width, height = world.grid.width + 9, world.grid.height + 9
    for _ in range(60):
        x, y = cell = neighbour(rng.choice(cells), rng.choice(list(MOVES)))
        if 0 <= x < width and 0 <= y < height and cell not in in_sight and cell not in cells:
            cells.append(cell)
    unvisited = [cell for cell in cells if cell not in visited]
    rng.shuffle(unvisited)
    tasks = [task if task.cell in visited else task._replace(cell=unvisited.pop()) for task in world.tasks]
    tasks += [Task(f"T9{index}", cell) for index, cell in enumerate(unvisited[:2])]
    rng.shuffle(tasks)
    other = replace(world, id="other", grid=Grid.of(width, height, cells), tasks=tuple(tasks), seed=7, canary="canary")
    assert prompts(other, factors, moves) == turns


@given(random_worlds(), any_factors, walks)
def test_roles_alternate_and_only_the_latest_summary_is_sent(world, factors, moves):
    for step, (_, messages) in enumerate(prompts(world, factors, moves)):
        kept = step if factors.history == "all" else min(step, 3 if factors.history == "3" else 0)
        assert [message.role for message in messages] == ["system", *["user", "assistant"] * kept, "user"]
        assert messages[1].text.startswith(f"Step {step - kept}.")
        summaries = ["What you know" in message.text for message in messages]
        assert summaries == [False] * (len(messages) - 1) + [factors.memory != "none"]


@given(random_worlds(), any_factors, walks)
def test_a_whole_history_only_grows_so_that_it_can_be_cached(world, factors, moves):
    sent = [messages for _, messages in prompts(world, replace(factors, history="all"), moves)]
    for before, after in pairwise(sent):
        assert after[: len(before) - 1] == before[:-1]


def test_the_summary():
    assert last_prompt(["right", "left", "left"], history="summary")[-1].text.splitlines() == [
        "Step 3. You moved left to (0, 0).",
        'You discovered "A" here. It needs nothing. It is needed by "G". You achieved it.',
        'Goal: "G". Legal moves: right.',
        "",
        "What you know so far:",
        "Visited cells: (0, 0), (1, 0), (2, 0).",
        "Open cells not yet visited: (1, 1), (3, 0).",
        "Walls: (-1, 0), (0, -1), (0, 1), (1, -1), (2, -1), (2, 1).",
        "Discovered tasks:",
        '- "G" at (2, 0), not achieved. It needs either "A", or "A" and "B".',
        '- "A" at (0, 0), achieved. It needs nothing. It is needed by "G".',
        'Tasks ready to be achieved: "G" at (2, 0).',
    ]


def test_each_part_can_be_left_out():
    whole = set(last_prompt([], memory="summary")[-1].text.splitlines())
    left_out = [whole - set(last_prompt([], memory=f"summary:{part}=off")[-1].text.splitlines()) for part in PARTS]
    assert [line.split()[0] for (line,) in left_out] == ["Visited", "Open", "Walls:", "Discovered", "Tasks"]


def test_replies_are_carried_as_they_came_and_other_moves_are_told_as_the_models_own():
    episode = ScoredEpisode(WORLD)
    conversation = Conversation(Factors(reply_style="reason"), episode.observations[0])
    conversation.add(episode.step("up"), "Up!", raw="signed")
    conversation.add(episode.step(None), " ")
    assert REASON_REMINDER not in conversation.messages()[-1].text
    conversation.add(episode.step("down"))
    messages = conversation.messages()
    assert [message[1:3] for message in messages[2::2]] == [
        ("Up!", "signed"),
        ("(empty reply)", None),
        ('{"move": "down"}', None),
    ]
    assert messages[-1].text.endswith(REASON_REMINDER)


def test_the_loop_warning_comes_with_a_loop_and_goes_with_progress():
    pacing = ["left", "right"] * 4
    for moves, warned in ((pacing[:2], False), (pacing, True), ([None] * 8, True), ([*pacing, "up"], False)):
        with_warning, without = last_prompt(moves, loop_warning=True), last_prompt(moves)
        assert with_warning[:-1] == without[:-1]
        assert with_warning[-1].text.startswith(without[-1].text)
        assert (with_warning != without) == warned


def test_changed_wording_needs_a_new_version():
    """Otherwise a run could resume with other prompts than it began with."""
    walk = ["down", None, "right", "left", "left", "right", "right"]
    every = [Factors(strategy, style, memory="summary") for strategy in STRATEGIES for style in REPLY_FORMATS]
    walk = [*["left", "right"] * 4, *walk]
    every.append(Factors(loop_warning=True))
    said = [[[m.text for m in sent] for _, sent in prompts(WORLD, factors, walk)] for factors in every]
    assert (WORDING_VERSION, digest([said, reply_schema(every[1])])[:12]) == (1, "3f869b667484")
