"""A stored episode as text for a terminal: its map, and each step's prompt, reply and verdict."""

from collections.abc import Iterator, Sequence
from textwrap import indent

from misstep.core.row import Row
from misstep.core.scene import Scene
from misstep.core.verdict import AGENT, ASSISTANT
from misstep.envs.grid import world as grid
from misstep.envs.grid.drawing import draw_world, plain
from misstep.envs.grid.grid import LETTER_OF_MOVE
from misstep.errors import InputError
from misstep.io.text import count
from misstep.reporting.replays.dialogue import turn_blocks
from misstep.store.episodes import Playback, Step
from misstep.store.reader import StoredEpisode
from misstep.store.transcript import Turn, transcript

_WORD_OF_LETTER = {letter: move for move, letter in LETTER_OF_MOVE.items()}
_ERRORS = {"exploration": "EXPLORATION ERROR", "exploitation": "EXPLOITATION ERROR", "both": "ERROR OF BOTH KINDS"}


def episode_text(stored: StoredEpisode, place: int, only_step: int | None = None) -> str:
    """Each turn shows what is new in its prompt. With `only_step`, that turn shows all that was sent."""
    row, world = stored.row, stored.world()
    playback = Playback(world, stored.moves, stored.movers, row.get("budget"), row.get("rules", "released"))
    start, steps = playback.episode.observation, list(playback.steps())
    turns = {turn.step: turn for turn in transcript(stored)}
    last = max([len(steps), *turns])
    if only_step is not None and not 1 <= only_step <= last:
        raise InputError(f"episode {place} has {count(last, 'step')}, and no step {only_step}.")
    on_grid = isinstance(world, grid.World)
    # Its heading would give the world's own budget, and not this episode's.
    picture = plain(draw_world(world)[2:]) if isinstance(world, grid.World) else _places(playback.episode.observations)
    lines = [*_heading(place, row), "", picture, ""]
    if not turns and not on_grid and only_step is None:
        lines += _said("start", start.text)
    for number in range(1, last + 1) if only_step is None else [only_step]:
        if turn := turns.get(number):
            lines += _turn(turn, whole=only_step is not None or number == min(turns))
        if number <= len(steps):
            lines.append(_step(steps[number - 1], on_grid))
            lines += [] if turns or on_grid else _said("scene", steps[number - 1].observation.text)
        lines += [""] * bool(turn)
    return "\n".join(lines).rstrip()


def _heading(number: int, row: Row) -> Iterator[str]:
    probe = "" if row.get("probe") is None else f"probe {row['probe']}, "
    yield f"Episode {number}: {row['condition']} on {row['world_id']}, {probe}repeat {row['repeat']}."
    if probe:
        yield f"{row['terminated_reason']}, after a script of {count(row['history_length'], 'step')}."
        return
    budget = "" if row["budget"] is None else f" of {row['budget']:,}"
    errors = (
        f"{skill} errors in {row[f'{skill}_errors']:,} of {count(row[f'{skill}_eligible_steps'], 'step')}"
        for skill in ("exploration", "exploitation")
    )
    yield f"{row['terminated_reason']} after {count(row['steps'], 'step')}{budget}; {', '.join(errors)}."


def _places(scenes: Sequence[Scene]) -> str:
    """Beyond the grid, the map is what the scenes told of it."""
    exits: dict[str, dict[str, str | None]] = {}
    for scene in scenes:
        exits.setdefault(scene.place, {})
        told = [(scene.place, action, to) for action, to in (scene.exits or {}).items()]
        for origin, action, to in [*told, *scene.links]:
            known = exits.setdefault(origin, {})
            known[action] = to or known.get(action)
    lines = [f"Goal: {scenes[0].goal}. The places and exits that were shown:"]
    for place, known in exits.items():
        ways = (f"{action} -> {to}" if to else action for action, to in known.items())
        lines.append(f"  {place}: {'; '.join(ways)}".removesuffix(": "))
    return "\n".join(lines)


def _turn(turn: Turn, whole: bool) -> Iterator[str]:
    for heading, text in turn_blocks(turn, whole=whole):
        yield from _said(heading, text)


def _said(who: str, text: str) -> list[str]:
    """Every line is marked, so that a reply cannot pass for a verdict."""
    return [f"  {who}:", indent(text.rstrip("\n"), "  | ", lambda _: True)] if text.strip() else []


def _step(step: Step, on_grid: bool) -> str:
    verdict, seen = step.verdict, step.observation
    if on_grid:
        move, place, achieved = _WORD_OF_LETTER[step.move or "X"], seen.position, seen.achieved and [seen.achieved.name]
    else:
        move, place, achieved = step.move, seen.place, seen.achieved
    mover = {AGENT: "", ASSISTANT: " (by the assistant)"}.get(step.mover, " (by the script)")
    text = f"Step {verdict.step}{mover}: {move or 'no move'}, at {place}"
    text += f", achieved {', '.join(achieved)}." if achieved else "."
    text += " LOST THE GAME." * verdict.lost
    if verdict.kind:
        sound = f" Sound: {', '.join(verdict.sound_moves)}." if verdict.sound_moves else ""
        text += f" {_ERRORS[verdict.kind]}. {verdict.why}{sound}"
    else:
        text += " Sound." if verdict.case and not verdict.lost else f" {verdict.why}"
    return text.replace("\n", "\\n")
