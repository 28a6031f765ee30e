"""What is drawn of episodes of scenes."""

import random
from itertools import pairwise, product
from math import dist

import pytest

import misstep
from misstep.api.reporting import read_subject
from misstep.core.episode import ScoredEpisode
from misstep.envs.scenes.recorded import read_episode
from misstep.reporting.colours import MAP
from misstep.reporting.figures import style
from misstep.reporting.replays.episodes import drawer_of, replay
from misstep.reporting.replays.picture import episode_figure
from misstep.reporting.replays.place_layout import lay_out
from misstep.reporting.replays.places import perch, route
from misstep.reporting.replays.symbols import NOTE, Layer
from tests.support.plain_scenes import Known, plain_verdicts, random_episode
from tests.support.reports import HOSTILE_LABELS, HOSTILE_TASK, TINY, Walker, replayed


def shown(record):
    walk = read_episode("", record, 1)
    played = ScoredEpisode(walk.world)
    played.play([scene["action"] for scene in record["scenes"][1:]])
    return replayed(played)


def cells_in(marks, layer, line=None):
    return {cell for symbol, cell, _ in marks if symbol.layer == layer and line in (None, symbol.shapes[0].line)}


def far_end(board, symbol, cell):
    """The cell that an arrow's tip is on."""
    columns, rows = (round(at / side) for at, side in zip(symbol.shapes[1].points[0], board.cell, strict=True))
    return cell + columns + rows * board.columns


@pytest.mark.parametrize("seed", range(40))
def test_each_step_shows_what_a_plain_scorer_knows(seed):
    record = random_episode(random.Random(seed))
    played, drawer = shown(record)
    cases, errors, _ = plain_verdicts(record, "released")
    assert [one.kind == "unjudged" for one in played.verdicts] == [case == "0" for case in cases]
    assert [one.kind not in ("unjudged", "sound") for one in played.verdicts] == [one == "1" for one in errors]
    known, spots = Known(record["scenes"][0]), {}
    for step, scene in enumerate(record["scenes"][1 : len(cases) + 1], 1):
        here, targets = known.here, known.case_and_targets(record["goal"])[1]
        known.learn(scene)
        marks = list(played.sketch.marks_at(step))
        boxes = [(text, cell, symbol) for symbol, cell, text in marks if symbol.layer == Layer.PLACE]
        assert all(spots.setdefault(name, cell) == cell for name, cell, _ in boxes), "a place has jumped"
        names = {cell: name for name, cell, _ in boxes}
        assert len(names) == len(boxes)
        assert {name for name, _, symbol in boxes if symbol.shapes[0].fill == MAP["observed"]} == known.stood
        assert {names[cell] for cell in cells_in(marks, Layer.AGENT)} == {known.here}
        assert {names[cell] for cell in cells_in(marks, Layer.TARGET, MAP["target"])} | {here} == targets | {here}
        lines = [(symbol, cell) for symbol, cell, _ in marks if symbol.layer == Layer.EXIT]
        assert {(names[cell], names[far_end(drawer.board, symbol, cell)]) for symbol, cell in lines} == {
            (place, far) for place, exits in known.exits.items() for far in exits.values() if far not in (None, place)
        }
        untried = {place: list(exits.values()).count(None) for place, exits in known.exits.items()}
        badges = {names[cell]: int(text[1:]) for _, cell, text in marks if text.startswith("?")}
        assert badges == {place: number for place, number in untried.items() if number}
        ready = {task["name"] for n, task in enumerate(drawer.tasks) if played.sketch.state_at(n, step) == "ready"}
        assert ready == {task["name"] for task in known.ready}


def test_an_error_shows_the_better_exit_and_the_better_untried_one():
    hall = {"place": "hall", "exits": {"east": "yard", "west": "porch", "open the chest": None}}
    yard = {"place": "yard", "exits": {"west": "hall"}}
    scenes = [hall, {"action": "east", **yard}, {"action": "west", **hall}, {"action": "east", **yard}]
    played, drawer = shown({"goal": "g", "scenes": scenes})
    assert played.verdicts[2].lines[1] == "Better: “west” or “open the chest”."
    marks = list(played.sketch.marks_at(3))
    names = {cell: text for symbol, cell, text in marks if symbol.layer == Layer.PLACE}
    assert [names[cell] for cell in sorted(names)] == ["porch", "hall", "yard"]
    halo, arrow = sorted((m for m in marks if m[0].shapes and m[0].shapes[0].line == MAP["better"]), key=_shape_count)
    assert (names[halo[1]], names[far_end(drawer.board, *arrow[:2])]) == ("hall", "porch")
    assert not cells_in(played.sketch.marks_at(2), Layer.ARROW, MAP["better"])


def _shape_count(mark):
    return len(mark[0].shapes)


def test_a_room_where_every_place_leads_to_every_other_has_no_lines_for_exits():
    exits = {f"go to shelf {number}": f"shelf {number}" for number in range(1, 41)}
    played, drawer = shown({"goal": "g", "scenes": [{"place": "middle", "exits": exits}]})
    marks = list(played.sketch.marks_at(0))
    assert not cells_in(marks, Layer.EXIT) and "too many to draw" in drawer.board.note
    names = {cell: text for symbol, cell, text in marks if symbol.layer == Layer.PLACE}
    assert [" ".join(names[cell].split()) for cell in sorted(names)] == ["middle", *exits.values()]


GRAPHS = {
    "corridor": list(pairwise(range(100))),
    "tree": [(place, (place - 1) // 2) for place in range(1, 100)],
    "mesh": [(place, place + 1) for place in range(100) if place % 10 < 9] + [(n, n + 10) for n in range(90)],
}


@pytest.mark.parametrize("kind", GRAPHS)
def test_a_hundred_places_fill_a_small_square_with_short_exits(kind):
    names = [f"room {number}" for number in random.Random(0).sample(range(100), 100)]
    exits = [(names[one], "go", names[other]) for one, other in GRAPHS[kind]]
    spots = lay_out(names, exits)
    assert len(set(spots.values())) == 100 and max(map(max, spots.values())) <= 10
    lengths = [max(abs(a - b) for a, b in zip(spots[one], spots[other], strict=True)) for one, _, other in exits]
    assert lengths.count(1) >= 0.75 * len(lengths)


def test_places_that_never_repeat_are_laid_out_in_their_order():
    names = [f"page?session={number}" for number in range(3000)]
    spots = lay_out(names, [(one, "click", other) for one, other in pairwise(names)])
    assert {abs(x - u) + abs(y - v) for (x, y), (u, v) in pairwise(map(spots.get, names))} == {1}


def test_long_names_that_differ_only_in_their_middle_are_told_apart():
    pages = [
        f"https://shop.example/catalogue/{aisle}/all-that-is-in-stock?page={page}&colour=red&session=abc"
        for aisle in ("lamps", "bulbs")
        for page in range(1, 12)
    ]
    played, _ = shown({"goal": "g", "scenes": [{"place": "home", "exits": {page: page for page in pages}}]})
    labels = {text for symbol, _, text in played.sketch.marks_at(0) if symbol.layer == Layer.PLACE}
    assert len(labels) == 23 and {"home", "…gue/lamps/all-…\n…age=11&colour=…"} <= labels


@pytest.mark.parametrize("width", [56, 77, 98, 126])
def test_the_agent_hides_no_arrow_from_a_neighbouring_place(width):
    for dx, dy in set(product((-1, 0, 1), repeat=2)) - {(0, 0)}:
        assert dist(route(width, dx, dy)[0], perch(width)) > 9


def test_minigrid_is_drawn_as_minigrid_itself_has_it(play):
    gymnasium = pytest.importorskip("gymnasium")
    pytest.importorskip("minigrid")
    level = "BabyAI-KeyCorridorS3R2-v0"
    episode = read_subject(play(env=f"minigrid:{level}", seeds=1, agents="noisy:explore=0.3,exploit=0.3")).episodes[0]
    drawer = drawer_of(episode.world)
    played, game = replay(episode, drawer), gymnasium.make(level).unwrapped
    game.reset(seed=episode.world.seed)
    (left, top, _), (start_x, start_y), seen = drawer.board.axes, game.agent_pos, set()

    def point(cell):
        return start_x + left + cell % drawer.board.columns, start_y + top + cell // drawer.board.columns

    for step, move in enumerate(episode.row["moves"], 1):
        game.step(game.actions[move])
        assert point(played.sketch.path[step]) == tuple(game.agent_pos)
        for symbol, cell, text in played.sketch.marks_at(step):
            if symbol is NOTE:
                thing = game.carrying if text.startswith("holding") else game.grid.get(*point(cell))
                assert text.endswith(f"{thing.color} {thing.type}")
                assert thing.type != "door" or text.startswith("open") == thing.is_open
                seen.add(thing.type)
    assert seen == {"door", "key", "ball"}
    assert {played.sketch.state_at(number, step) for number in range(len(drawer.tasks))} == {"achieved"}


def texts_in(episode, step):
    with style.styled():
        figure = episode_figure(episode, step)
        assert style.render(figure, "svg")
    return [text.get_text() for axes in figure.axes for text in axes.texts]


def test_a_saved_image_has_the_verdict_the_text_and_a_key_to_its_tasks(play, tmp_path):
    texts = texts_in(read_subject(play(agents=Walker, worlds=[TINY])).episodes[0], 16)
    assert {"Move 16, left: sound", "Wasted steps, counted on arrival: 4", "1 · G (goal)"} <= set(texts)
    place = HOSTILE_LABELS[1]
    first = {"place": place, "exits": {}, "ready": [{"name": HOSTILE_TASK, "action": "do"}], "text": "$x^$\0"}
    record = {"goal": "g", "scenes": [first, {"action": "look", "place": place, "neutral": True}]}
    misstep.score([record], out=tmp_path / "scenes.db")
    texts = texts_in(read_subject(tmp_path / "scenes.db").episodes[0], 1)
    assert {"Move 1, “look”: not judged", r"Read before the move: $x^$\x00", f"1 · {HOSTILE_TASK}"} <= set(texts)
