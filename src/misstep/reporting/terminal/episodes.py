"""A stored episode as text for a terminal: its map, and each step's prompt, reply and verdict."""

from collections.abc import Iterator, Sequence

from misstep.core.row import Row
from misstep.core.scene import Scene
from misstep.core.verdict import AGENT, ASSISTANT
from misstep.envs.grid import world as grid
from misstep.envs.grid.drawing import draw_world, plain
from misstep.envs.grid.grid import LETTER_OF_MOVE
from misstep.errors import InputError
from misstep.io.text import count
from misstep.reporting.replays.dialogue import turn_blocks
from misstep.reporting.replays.symbols import ERROR_NAMES
from misstep.reporting.terminal.runs import quoted_lines
from misstep.store.episodes import Playback, Step
from misstep.store.reader import StoredEpisode
from misstep.store.transcript import transcript

_WORD_OF_LETTER = {letter: move for move, letter in LETTER_OF_MOVE.items()}


def episode_text(stored: StoredEpisode, place: int, only_step: int | None = None) -> str:
    """The episode step by step, with only the new part of each prompt. With `only_step`, that step is shown in full."""
    row, world = stored.row, stored.world()
    playback = Playback(world, stored.moves, stored.movers, row.get("budget"), row.get("rules", "released"))
    start, steps = playback.episode.observation, list(playback.steps())
    turns = {turn.step: turn for turn in transcript(stored)}
    last = max([len(steps), *turns])
    if only_step is not None and not 1 <= only_step <= last:
        raise InputError(f"episode {place} has {count(last, 'step')}, and no step {only_step}.")
    on_grid = isinstance(world, grid.World)
    # The drawing's first two lines are left out, since they give the world's own budget and not this episode's.
    picture = plain(draw_world(world)[2:]) if isinstance(world, grid.World) else _places(playback.episode.observations)
    lines = [*_heading(place, row), "", picture, ""]
    if not turns and not on_grid and only_step is None:
        lines += _said("start", start.text)
    for number in range(1, last + 1) if only_step is None else [only_step]:
        if turn := turns.get(number):
            for heading, text in turn_blocks(turn, whole=only_step is not None or number == min(turns)):
                lines += _said(heading, text)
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
    """The map of an episode that is not on the grid: the places and exits that its scenes showed."""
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


def _said(who: str, text: str) -> list[str]:
    return [f"  {who}:", quoted_lines(text.rstrip("\n"))] if text.strip() else []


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
        text += f" {ERROR_NAMES[verdict.kind].upper()}. {verdict.why}{sound}"
    else:
        text += " Sound." if verdict.case and not verdict.lost else f" {verdict.why}"
    return text.replace("\n", "\\n")
