"""The map against Minigrid's own state, and against plain searches that share no code with it."""

import random
from collections import deque
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from minigrid.core.world_object import Ball, Box, Door, Key, Wall

import misstep
from misstep.agents.lm.conversation import Conversation
from misstep.agents.lm.factors import Factors
from misstep.envs.minigrid import adapter as game
from misstep.envs.minigrid.board import Pose, PoseDistances, cell_at, is_closer, most_gained, point_of
from misstep.envs.minigrid.scenes import ACTIONS, THINGS, UNSEEN
from misstep.envs.minigrid.wording import _view_in_words
from tests.support.babyai import started

LEVELS = [
    "BabyAI-MiniBossLevel-v0",
    "BabyAI-SynthSeq-v0",
    "BabyAI-PutNextS5N2Carrying-v1",
    "BabyAI-GoToSeqS5R2-v0",
    "BabyAI-KeyInBox-v0",
    "MiniGrid-DoorKey-8x8-v0",
    "MiniGrid-Empty-16x16-v0",
    "MiniGrid-MultiRoom-N6-v0",
    "MiniGrid-ObstructedMaze-1Dlhb-v0",
]
STEPS = ((1, 0), (0, 1), (-1, 0), (0, -1))


def world_of(level, seed):
    return misstep.worlds(env=f"minigrid:{level}", seeds=1, first_seed=seed)[0]


def sloppy_move(episode, rng):
    known = episode.knowledge
    return rng.choice(rng.choice([known.frontier_moves() or ACTIONS] * 2 + [known.legal_moves, ACTIONS]))


def in_view(env):
    """Minigrid's own word on which cells the agent sees."""
    _, visible = env.gen_obs_grid()
    size = env.agent_view_size
    corner = env.agent_pos + env.dir_vec * (size - 1) - env.right_vec * (size // 2)
    return {tuple(map(int, corner - env.dir_vec * j + env.right_vec * i)) for i, j in np.argwhere(visible)}


def done_by_verifier(instruction, done=False):
    if not hasattr(instruction, "instr_a"):
        return int(done)
    parts = ((instruction.instr_a, instruction.a_done), (instruction.instr_b, instruction.b_done))
    return sum(done_by_verifier(part, state == "success") for part, state in parts)


def name_of(thing):
    if thing is None or thing.type in ("wall", "goal"):
        return thing.type if thing else "floor"
    state = ("open ", "closed ", "locked ")[thing.encode()[2]] if thing.type == "door" else ""
    return f"{state}{thing.color} {thing.type}"


@pytest.mark.parametrize("level", LEVELS)
def test_the_map_is_true_and_foresees_each_verdict(level):
    for seed in range(20 if "MiniBoss" in level else 2):
        rng, env = random.Random(seed), started(level, seed).unwrapped
        episode = misstep.ScoredEpisode(world_of(level, seed), 120, rng.choice(["released", "written"]))
        (x0, y0), seen = env.agent_pos, in_view(env)
        while not episode.ending:
            known, before = episode.knowledge, episode.knowledge.drawing()
            inside = [(x + x0, y + y0) for (x, y), thing in before.cells.items() if thing.kind != "wall"]
            unseen = {(x + dx, y + dy) for x, y in inside for dx, dy in STEPS} - seen
            move, legal, sound = sloppy_move(episode, rng), known.legal_moves, episode.sound_moves()
            episode.step(move)
            _, _, won, _, _ = env.step(ACTIONS.index(move))
            seen |= in_view(env)
            verdict, drawing = episode.verdict, known.drawing()

            assert verdict.valid == (move in legal) or won or verdict.progress
            assert verdict.error == (move not in sound) or move not in legal
            assert verdict.progress or not unseen & seen
            assert won == (not known.to_do)
            if hasattr(env, "instrs"):
                assert len(drawing.done) == done_by_verifier(env.instrs, won)
            assert point_of(known.pose.cell) == (env.agent_pos[0] - x0, env.agent_pos[1] - y0)
            assert str(known.held or "floor") == name_of(env.carrying)
        cells = {(x + x0, y + y0): str(thing) for (x, y), thing in drawing.cells.items()}
        assert cells.keys() == seen
        on_grid = [(x, y) for x, y in seen if 0 <= x < env.width and 0 <= y < env.height]
        assert all(cells[cell] == name_of(env.grid.get(*cell)) for cell in on_grid)


def told_and_judged(episode):
    """Each prompt, with the memory summary, and each verdict."""
    again = misstep.ScoredEpisode(episode.world.recorded(episode.observations))
    conversation = Conversation(Factors(memory="summary", history="0"), again.observation, episode.world.wording)
    story = [conversation.messages()]
    for move in episode.moves:
        story.append(again.sound_moves())
        conversation.add(again.step(move))
        story += [again.verdict, conversation.messages()]
    return story, episode.row()


@settings(max_examples=30)
@given(st.sampled_from(LEVELS), st.integers(0, 1000), st.integers(0, 40))
def test_what_was_never_seen_changes_no_verdict_and_no_prompt(level, seed, steps):
    rng, world, env = random.Random(seed), world_of(level, seed), started(level, seed).unwrapped
    episode, seen = misstep.ScoredEpisode(world), in_view(env)
    while len(episode.moves) <= steps and not episode.ending:
        env.step(ACTIONS.index(episode.step(sloppy_move(episode, rng)).action))
        seen |= in_view(env)
    still_shut = [thing.init_pos for thing in env.grid.grid if isinstance(thing, Box)]
    others = [lambda: None, Wall, lambda: Ball("blue"), lambda: Key("yellow"), lambda: Door("red", is_locked=True)]

    class Changed(game.MinigridGame):
        def reset(self, seed):
            scene, grid = super().reset(seed), self._game.grid
            for x, y in np.ndindex(grid.width, grid.height):
                if (x, y) not in seen:
                    grid.set(x, y, rng.choice(others)())
                elif (x, y) in still_shut and grid.get(x, y):  # a box that starts in hand is on no cell
                    grid.get(x, y).contains = Ball("blue")
            assert self._game.gen_obs()["image"].tolist() == started(level, seed).unwrapped.gen_obs()["image"].tolist()
            return scene

    changed = misstep.ScoredEpisode(replace(world, make=lambda: Changed(world)))
    changed.play(episode.moves)
    assert told_and_judged(changed) == told_and_judged(episode)


def plain_distances(start, passable, closed):
    """The fewest actions to face each cell. A door that is closed takes one to open."""
    steps, queue, faced = {(*start, False): 0}, deque([(*start, False)]), {}
    while queue:
        x, y, facing, opened = state = queue.popleft()
        front = x + STEPS[facing][0], y + STEPS[facing][1]
        faced.setdefault(front, steps[state])
        after = [(x, y, (facing + turn) % 4, False) for turn in (1, 3)]
        if front in passable:
            after.append((x, y, facing, True) if front in closed and not opened else (*front, facing, False))
        for one in after:
            if one not in steps:
                steps[one] = steps[state] + 1
                queue.append(one)
    return faced


@pytest.mark.parametrize("seed", range(30))
def test_distances_are_those_of_a_plain_search(seed):
    rng = random.Random(seed)
    passable = {(x, y) for x in range(-4, 5) for y in range(-4, 5) if rng.random() < 0.7} | {(0, 0), (1, 0)}
    closed = {cell for cell in sorted(passable) if rng.random() < 0.15} - {(0, 0), (1, 0)}
    ways = PoseDistances(*(sum(1 << cell_at(*cell) for cell in cells) for cells in (passable, closed)))
    start, before = Pose(cell_at(0, 0), 0), plain_distances((0, 0, 0), passable, closed)
    assert {cell: ways.to_face(start, 1 << cell_at(*cell)) for cell in before} == before
    for x, y, facing in ((1, 0, 0), (0, 0, 1), (0, 0, 3)):
        end, after = Pose(cell_at(x, y), facing), plain_distances((x, y, facing), passable, closed)
        targets = rng.sample(sorted(before), 2)
        cells, gained = sum(1 << cell_at(*cell) for cell in targets), max(before[t] - after[t] for t in targets)
        assert is_closer(ways.faced(start), ways.faced(end), cells) == (gained > 0)
        assert most_gained(ways.faced(start), ways.faced(end), cells) == max(0, gained)


@given(st.text([*THINGS, *(UNSEEN + ".#") * 20], min_size=49, max_size=49), st.integers(0, 48))
@settings(max_examples=25)
def test_the_words_tell_every_cell_of_the_view(cells, index):
    """All but the agent's own, where Minigrid shows what is held."""
    words = {tuple(_view_in_words(cells[:index] + letter + cells[index + 1 :])) for letter in [*THINGS, UNSEEN]}
    assert len(words) == (1 if index == 3 else len(THINGS) + 1)
