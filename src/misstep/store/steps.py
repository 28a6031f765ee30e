"""One row for each step of a stored episode."""

from collections.abc import Iterator, Sequence

from misstep.core.protocols import World
from misstep.core.row import FACTORS, Row
from misstep.envs.grid.moves import LETTER_OF_MOVE
from misstep.envs.grid.world import GRID
from misstep.store.calls import ASKED, MOVE, Call
from misstep.store.playback import Playback, Step
from misstep.store.sent import reply_columns

_EPISODE_COLUMNS = ("agent", "condition", "world_id", "repeat", "setting", "model", *FACTORS, "rules")


def step_rows(row: Row, world: World, calls: Sequence[Call]) -> Iterator[Row]:
    shared = {name: row[name] for name in _EPISODE_COLUMNS}
    calls_by_step: dict[int, list[Call]] = {}
    for call in calls:
        calls_by_step.setdefault(call.step, []).append(call)
    whole = Playback.of(row, world)  # a stretch's waste is known only at its end
    whole.scores(row["terminated_reason"])
    wasted = whole.wasted()
    for step in Playback.of(row, world).steps():
        verdict = step.verdict
        yield {
            **shared,
            **verdict.columns(),
            "move": step.move,
            "mover": step.mover,
            **(_grid_columns if world.env == GRID else _scene_columns)(step),
            "wasted": wasted.get(verdict.step, 0),
            **_call_columns(calls_by_step.get(verdict.step, [])),
        }


def _grid_columns(step: Step) -> Row:
    observation = step.observation
    return {
        "targets": [list(cell) for cell in step.verdict.targets],
        "x": observation.position[0],
        "y": observation.position[1],
        "discovered": observation.discovered and observation.discovered.name,
        "achieved": observation.achieved and observation.achieved.name,
        "sound_moves": "".join(LETTER_OF_MOVE[move] for move in step.sound_moves),
    }


def _scene_columns(step: Step) -> Row:
    scene = step.observation
    return {
        "targets": sorted(map(str, step.verdict.targets)),
        "place": scene.place,
        "text": scene.text,
        "achieved": list(scene.achieved),
        "sound_moves": step.sound_moves,
    }


def _call_columns(calls: Sequence[Call]) -> Row:
    reply = next((call.answer for call in reversed(calls) if call.purpose in (MOVE, ASKED)), None)
    columns = reply_columns(reply)
    for name in ("input_tokens", "output_tokens", "cached_tokens", "cost"):
        amounts = [getattr(call.answer, name) for call in calls if call.answer.raw]
        columns[name] = sum(amounts) if amounts and None not in amounts else None
    return columns
