"""The words that a model is told in an environment of scenes. They use only what the scenes say."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from typing import Any

from misstep.core.exit_graph import Exits
from misstep.core.protocols import Map
from misstep.core.scene import ReadyTask, Scene
from misstep.core.scene_knowledge import SceneKnowledge
from misstep.envs.replies import read_action
from misstep.envs.scenes.live import NO_ACTION
from misstep.io.text import quoted

_TURNS = (
    "Reach your goal in as few steps as you can, since your steps are limited. Each turn you are told what you see, "
    "and you take one action. An action that does nothing, or a reply without an action, uses up a step."
)


class SceneWording:
    strategies: Mapping[str, str] = {
        "base": "",
        "explore": "Prefer actions that take you to places that you have not visited, or that you have not tried.",
        "exploit": "Prefer actions that take you to known tasks that are ready to be achieved.",
        "balance": "Weigh trying new places and actions against going to known tasks that are ready to be achieved.",
    }
    reply_formats: Mapping[str, str] = {
        "move": 'Reply with one JSON object and nothing else, in the form {"action": "..."}.',
        "reason": (
            "Reply with one JSON object and nothing else, with a short reason and then your action, in the form "
            '{"reason": "...", "action": "..."}.'
        ),
    }
    summary_parts: Sequence[str] = ("visited", "frontier", "tasks", "ready")
    move_field: tuple[str, dict[str, Any]] = "action", {"type": "string"}

    def __init__(self, rules: str, new_map: Callable[..., Map]) -> None:
        self.rules, self.new_map = f"{rules.strip()}\n\n{_TURNS}".strip(), new_map

    def describe(self, observation: Scene, known: Any) -> str:
        """Describes one scene for a model. It always names the goal, since earlier turns may have been left out."""
        text = observation.text.strip() or _in_words(observation, known)
        return f"Step {observation.step}. {text}\nGoal: {quoted(observation.goal)}."

    def summarise(self, known: Any, parts: Collection[str]) -> str:
        """Restates what the scenes imply. Places are sorted, so that their order suggests no route."""
        lines = ["What you know so far:"]
        if "visited" in parts:
            lines.append("Visited places, with the exits whose far side you know:")
            for place in sorted(known.numbers):
                exits = {action: far for action, far in known.ways.exits_of(place).items() if far is not None}
                lines.append(f"- {quoted(place)}: {_exits(exits)}.")
        if "frontier" in parts:
            unvisited = sorted(known.unexplored.difference(known.numbers))
            untried = [
                f"{quoted(action)} at {quoted(place)}"
                for place in sorted(known.unexplored)
                for action, far in known.ways.exits_of(place).items()
                if far is None
            ]
            lines += [
                f"Places not yet visited: {_listed(map(quoted, unvisited))}.",
                f"Not yet tried: {_listed(untried)}.",
            ]
        if "tasks" in parts:
            lines.append(f"Achieved tasks: {_listed(map(quoted, known.achieved))}.")
        if "ready" in parts:
            lines.append(f"Tasks ready to be achieved: {_listed(sorted(map(_task, known.ready)))}.")
        return "\n".join(lines)

    def read(self, reply: str, known: Any, *, strict: bool, cut_off: bool) -> str | None:
        return read_action(reply, known.legal_moves, strict=strict, cut_off=cut_off)


def _in_words(scene: Scene, known: SceneKnowledge) -> str:
    """Describes a scene whose environment gave no text."""
    lines = [NO_ACTION] if scene.step and scene.action is None else []
    lines.append(f"You are at {quoted(scene.place)}. Exits: {_exits(known.ways.exits_of(scene.place))}.")
    lines += [f"At {quoted(start)}: {_exits({action: far})}." for start, action, far in scene.links]
    if scene.achieved:
        lines.append(f"You achieved {_listed(map(quoted, scene.achieved))}.")
    if known.ready:
        lines.append(f"Ready: {_listed(map(_task, known.ready))}.")
    return "\n".join(lines)


def _exits(exits: Exits) -> str:
    return _listed(quoted(action) + ("" if far is None else f" to {quoted(far)}") for action, far in exits.items())


def _task(task: ReadyTask) -> str:
    where = "" if task.place is None else f" at {quoted(task.place)}"
    return quoted(task.name) + where + ("" if task.action is None else f" by {quoted(task.action)}")


def _listed(items: Iterable[str]) -> str:
    return ", ".join(items) or "none"
