import signal
import termios
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

import misstep
from misstep.cli.keyboard import split_keys
from misstep.core.episode import ScoredEpisode
from misstep.envs.grid.drawing import map_lines
from misstep.envs.grid.world import Task
from misstep.envs.world_files import write_worlds
from tests.support.players import terminal
from tests.support.worlds import drawn

UP, DOWN, RIGHT, LEFT = (f"\x1b[{letter}" for letter in "ABCD")
LEAVE_SCREEN, SHOW_CURSOR = "\x1b[?1049l", "\x1b[?25h"
HALL = drawn("A@G.", G="A")


@pytest.fixture
def play(tmp_path):
    def start(world=HALL, *more, out="play.db"):
        write_worlds([world], tmp_path / "worlds.jsonl")
        return terminal("play", "--worlds", "worlds.jsonl", "--out", out, *more, cwd=tmp_path)

    return start


def stored(folder):
    return [(r["agent"], r["moves"], r["terminated_reason"]) for r in misstep.Run(folder / "play.db").rows()]


def begin(screen, keys="", until="Step 0."):
    screen.wait_for("Press Enter")
    screen.press("\n" + keys)
    screen.wait_for(until)


def is_restored(screen):
    wanted = termios.ECHO | termios.ICANON
    after = screen.output.rpartition("\x1b[?1049h")[2]
    return screen.modes()[3] & wanted == wanted and LEAVE_SCREEN in after and SHOW_CURSOR in after


def test_a_person_is_scored_and_stored(play, tmp_path):
    with play() as screen:
        begin(screen, RIGHT + UP + "x\x1b[15~", 'You discovered "G" here.')
        assert not is_restored(screen)
        screen.press("q" + LEFT + "a\x1bODl" + RIGHT + DOWN)  # the key after q only dismisses the question
        assert screen.finish() == 0
        assert is_restored(screen)
    assert stored(tmp_path) == [("human", "RULLRR", "goal_activated")]
    assert "You achieved the goal after 6 steps." in screen.output
    assert "Exploration errors: 1 in 4 steps" in screen.output


@pytest.mark.parametrize(("how", "code"), [("qy", 0), (signal.SIGINT, 130), (signal.SIGTERM, 143)])
@pytest.mark.slow
def test_leaving_abandons_the_episode_and_restores_the_terminal(play, tmp_path, how, code):
    with play() as screen:
        begin(screen, LEFT, "Step 1.")
        screen.press(how) if isinstance(how, str) else screen.process.send_signal(how)
        assert screen.finish() == code
        assert is_restored(screen)
    assert "Traceback" not in screen.output
    assert stored(tmp_path) == [("human", "L", "abandoned")]


@pytest.mark.slow
def test_leaving_at_the_rules_stores_nothing(tmp_path):
    with terminal("play", cwd=tmp_path) as screen:
        screen.wait_for("Press Enter")
        screen.press(UP + "q")
        assert screen.finish() == 0
    assert stored(tmp_path) == []


@pytest.mark.slow
def test_worlds_that_differ_only_in_what_is_unseen_look_the_same(play):
    def shown(world):
        with play(world, out=f"{world.id}.db") as screen:
            begin(screen, RIGHT + LEFT + LEFT + "qy", LEAVE_SCREEN)
            screen.finish()
        return screen.output.partition(LEAVE_SCREEN)[0]

    first = shown(HALL)
    assert "needs A" in first
    assert first == shown(drawn("###....Z ###.#.#. A@G....Y", id="larger", G="A", Z="Y"))


@pytest.mark.slow
def test_names_stay_text_and_no_map_shows_none(play):
    world = replace(drawn("@.G"), tasks=(Task("[red]x[/]", (1, 0)), Task("G", (2, 0))))
    for flags in [], ["--no-map"]:
        with play(world, *flags, out=f"{len(flags)}.db") as screen:
            begin(screen, RIGHT + RIGHT, LEAVE_SCREEN)
        assert '"[red]x[/]"' in screen.output
        assert ("1 [red]x[/]" in screen.output) == ("@" in screen.output) == (not flags)


def test_without_a_terminal(cli, tmp_path):
    code, _, error = cli("play", "--out", tmp_path / "play.db")
    assert code == 2
    assert "needs a terminal" in error
    assert list(tmp_path.iterdir()) == []


def test_a_small_window_keeps_the_player_in_view():
    episode = ScoredEpisode(drawn("@" + "." * 60 + "G"))
    for move in ["right"] * 50 + ["left"] * 50:
        episode.step(move)
        [line] = ["".join(piece.text for piece in line) for line in map_lines(episode.knowledge, 20, 1)]
        assert "@" in line
        assert len(line) <= 20


KEYS = {
    **{UP: "up", "\x1bOB": "down", "\x1b[1;5C": "right", "H": "left", "\r": "enter", "q": "quit"},
    **dict.fromkeys(["\x1b[H", "\x1bOS", "\x1b[15~", "\x1b[[A", "\x1bw", "5"], "other"),
}


@given(st.lists(st.sampled_from(list(KEYS)), max_size=8), st.integers(0, 30))
def test_keys_are_read_whole_wherever_the_input_is_cut(keys, cut):
    data = "".join(keys).encode()
    first, rest = split_keys(data[:cut])
    second, rest = split_keys(rest + data[cut:])
    assert (first + second, rest) == ([KEYS[key] for key in keys], b"")
