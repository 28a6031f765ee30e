import json

from hypothesis import given, settings
from hypothesis import strategies as st

from misstep.agents.lm.conversation import Conversation
from misstep.agents.lm.factors import Factors
from misstep.agents.scripted import frontier_move
from misstep.core.episode import ScoredEpisode
from misstep.core.scorer import RULES
from misstep.models.calls import ModelAnswer
from misstep.reporting.replays import symbols
from misstep.reporting.replays.dialogue import dialogue_data
from misstep.reporting.replays.grid import graph_layout
from misstep.store.transcript import ModelTurn
from tests.support.reports import replayed
from tests.support.worlds import drawn, random_worlds


@settings(max_examples=60)
@given(random_worlds(), st.text("UDLRUDLRX", min_size=20, max_size=60), st.sampled_from(RULES))
def test_the_replay_of_a_grid_gives_back_every_state_and_verdict(world, moves, rules):
    whole, live = ScoredEpisode(world, rules=rules), ScoredEpisode(world, rules=rules)
    whole.play(moves)
    shown, _ = replayed(whole)
    width, height = world.grid.width, world.grid.height
    assert sum(shown.wasted.values()) == whole.row()["wasted_steps"]

    def cells(*wanted):
        return {(cell % width, height - 1 - cell // width) for symbol, cell, _ in marks if symbol in wanted}

    for step, move in enumerate(whole.moves, 1):
        sound, position = live.sound_moves(), live.step(move).position
        verdict, known, judgement = live.verdict, live.knowledge, shown.verdicts[step - 1]
        marks = list(shown.sketch.marks_at(step))
        assert (judgement.kind, shown.stale[step - 1]) == (verdict.kind or "sound", verdict.stale)
        assert judgement.lines[0] == verdict.why
        assert ("with no sound move on offer" in judgement.name) == (verdict.error and not sound)
        assert (f"Better: {' or '.join(sound)}." in judgement.lines) == bool(verdict.error and sound)
        assert cells(symbols.agent(), symbols.agent((18, -18))) == {position}
        assert cells(symbols.target()) == set(verdict.targets)
        assert cells(symbols.floor("unobserved")) - cells(symbols.floor("observed")) == set(known.unobserved)
        assert cells(symbols.floor("wall")) == {(x, y) for x, y in known.walls if 0 <= x < width and 0 <= y < height}
        states = [shown.sketch.state_at(number, step) for number in range(len(world.tasks))]
        for task, state in zip(world.tasks, states, strict=True):
            expected = [task.name in names for names in (known.tasks, known.pending, known.achieved)]
            assert [state != "undiscovered", state == "ready", state == "achieved"] == expected


@settings(max_examples=60)
@given(random_worlds(max_tasks=9))
def test_the_graph_has_a_link_for_each_need_and_a_gate_for_each_group(world):
    graph = graph_layout(world)
    names = {spot: task.name for spot, task in zip(graph["tasks"], world.tasks, strict=True)}
    assert len(names) == len(world.tasks)
    for number, task in enumerate(world.tasks):
        sources = [names[spots[0]] for target, spots in graph["links"] if target == number and spots[0] in names]
        assert sorted(sources) == sorted(name for group in task.needs for name in group)
    gates = [text for text, _ in graph["gates"]]
    assert gates.count("OR") == sum(len(task.needs) > 1 for task in world.tasks)
    assert gates.count("AND") == sum(len(group) > 1 for task in world.tasks for group in task.needs)


def sizes(length):
    """The bytes of the walk and of the dialogue, for a corridor that makes the prompts grow at every step."""
    world = drawn("@" + "." * length + "G")
    played = ScoredEpisode(world)
    conversation, turns = Conversation(Factors(memory="summary"), played.observation), []
    while not played.ending:
        answer = ModelAnswer("right", "", "", False, None, None, None, None)
        turns.append(ModelTurn(len(turns) + 1, conversation.messages(), answer, []))
        conversation.add(played.step(frontier_move(played.knowledge)), answer.text)
    walk = replayed(played)[0].sketch.frames
    return len(json.dumps(walk, default=lambda symbol: 0)), len(json.dumps(dialogue_data(turns)))


def test_the_data_grows_in_step_with_the_episode():
    for short, long in zip(sizes(100), sizes(400), strict=True):
        assert long < 5 * short
