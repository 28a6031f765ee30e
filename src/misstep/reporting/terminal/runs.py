"""Run files of episodes with a map as text for a terminal: what a file holds, and one episode step by step."""

import json
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from textwrap import indent
from typing import Any

from tabulate import tabulate

from misstep.core.endings import INTERRUPTED
from misstep.core.row import Row
from misstep.core.scene import Scene
from misstep.core.verdict import AGENT, ASSISTANT
from misstep.envs.adapters import GRID
from misstep.envs.grid import world as grid
from misstep.envs.grid.drawing import draw_world, plain
from misstep.envs.grid.grid import LETTER_OF_MOVE
from misstep.errors import InputError
from misstep.io.text import count, dollars
from misstep.reporting.replays.dialogue import turn_blocks
from misstep.reporting.replays.symbols import ERROR_NAMES
from misstep.store import ledger
from misstep.store.episodes import Playback, Step
from misstep.store.reader import Run, StoredEpisode
from misstep.store.rows import StoredCondition, read_conditions, rule_note
from misstep.store.schema import NOT_A_PROBE
from misstep.store.transcript import transcript

_PLAYED = f"""
SELECT condition, CASE WHEN ending = '{INTERRUPTED}' THEN 'unfinished' WHEN probe = {NOT_A_PROBE} THEN 'episodes'
ELSE 'probes' END AS kind, count(*), count(DISTINCT world) FROM episodes GROUP BY condition, kind
"""
_WORD_OF_LETTER = {letter: move for move, letter in LETTER_OF_MOVE.items()}


def contents_text(run: Run) -> str:
    """The run's settings, and each condition with its numbers of episodes, calls and tokens, and its cost."""
    played: dict[int, Counter[str]] = defaultdict(Counter)
    with run.opened() as connection:
        connection.execute("BEGIN")
        conditions, bills = read_conditions(connection), ledger.bills(connection)
        for key, kind, number, worlds in connection.execute(_PLAYED):
            played[key].update({kind: number, "worlds": worlds * (kind == "episodes")})
        [(worlds,)] = connection.execute("SELECT count(*) FROM worlds")
        commands = connection.execute("SELECT started, details FROM invocations ORDER BY started").fetchall()
    settings = ", ".join(
        f"{name} {value}" for name, value in {"env": GRID, **run.settings}.items() if value is not None
    )
    lines = [f"{run.path}: {count(len(conditions), 'condition')}, {count(worlds, 'world')}; {settings}."]
    if commands:
        releases = dict.fromkeys(json.loads(details)["misstep"] for _, details in commands)
        days = " to ".join(dict.fromkeys(started[:10] for started, _ in (commands[0], commands[-1])))
        lines.append(
            f"Format {run.format}. {count(len(commands), 'command')} of misstep {', '.join(releases)}, {days}."
        )
    rows = [_condition_cells(one, played[key], bills.get(key)) for key, one in conditions.items()]
    lines += ["", text_table(rows, left=2), ""]
    if apart := sum(bill.apart for bill in bills.values()):
        lines.append(f"Among the calls: {apart:,} that were paid for and are part of no episode.")
    for one in conditions.values():
        rules = filter(None, (one.notes.get(rule_note(probes=probes)) for probes in (False, True)))
        lines += [f"{one.name} could stop early on {rule['metric']}." for rule in rules]
    lines += [
        f"{change['condition']} went on after a change to {change['code']}: {change['reason']!r}."
        for change in run.accepted_changes()
    ]
    return "\n".join(lines)


def _condition_cells(one: StoredCondition, played: Counter[str], bill: ledger.Bill | None) -> dict[str, Any]:
    player = next((one.identity[name] for name in ("model", "agent", "played through") if name in one.identity), "")
    cells = {"condition": one.name, "player": player}
    cells |= {
        name: f"{played[name]:,}" if played[name] else None for name in ("episodes", "worlds", "probes", "unfinished")
    }
    return cells | {
        "calls": bill and f"{bill.calls:,}",
        "tokens": bill and ("unknown" if bill.tokens is None else f"{bill.tokens:,}"),
        "cost": bill and ("unknown" if bill.cost is None else dollars(bill.cost)),
    }


def episode_cells(number: int, episode: StoredEpisode) -> dict[str, Any]:
    """The episode's row in the list of a run file's episodes."""
    row = episode.row
    cells = {"number": number, "condition": row["condition"], "world": row["world_id"]}
    cells |= {"ending": row["terminated_reason"], "probe": row.get("probe"), "repeat": row["repeat"]}
    return cells | {"steps": len(episode.movers), "errors": row.get("union_errors", row.get("error"))}


def text_table(rows: Sequence[dict[str, Any]], left: int) -> str:
    """The rows as a table whose first `left` columns are aligned left. An empty column is left out."""
    if not rows:
        return "Nothing has been played."
    names = [name for name in rows[0] if any(row[name] is not None for row in rows)]
    aligned = ["left" if place < left else "right" for place in range(len(names))]
    cells = [[row[name] for name in names] for row in rows]
    return tabulate(cells, names, missingval="-", disable_numparse=True, colalign=aligned)


def quoted_lines(text: str) -> str:
    """Starts every line with a bar, so that a reply or a result cannot be mistaken for misstep's own words."""
    return indent(text, "  | ", lambda _: True)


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
