"""The adapter for ALFWorld. It finds the game in a logged episode, and turns that into scenes."""

import re
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from misstep.core.graph_map import GraphMap
from misstep.core.logged_episode import LoggedEpisode, ToolCall, UnreadEpisode
from misstep.core.protocols import NOWHERE
from misstep.core.scene import Scene
from misstep.core.verdict import INVALID
from misstep.core.vocabulary import Vocabulary
from misstep.envs.adapters import Adapter
from misstep.envs.alfworld.room import (
    APPLIANCES,
    ARRIVAL,
    FAILED,
    NAME,
    Chore,
    Room,
    kind_of,
    read_chore,
    tells_of_an_effect,
)
from misstep.envs.scenes.recorded import read_scenes
from misstep.envs.scenes.world import SceneWorld
from misstep.envs.walks import Walk
from misstep.errors import InputError
from misstep.io.json_stream import Record
from misstep.io.json_text import digest
from misstep.io.lines import at
from misstep.logs import names
from misstep.logs.actions import action_in
from misstep.logs.scan import Scan
from misstep.logs.values import text_of

_ROOM = re.compile(r"(?:around you,? |^\W*)you see ([^.]*)", re.IGNORECASE)
_TASK = re.compile(r"your task is to:?\s*([^\n.]*)", re.IGNORECASE)
_LABELLED_TASK = re.compile(r"^(?:task|goal):\s*([^\n.]*)", re.IGNORECASE | re.MULTILINE)
_PROMPT_SIGN = re.compile(r"^[\s>]*")
_THOUGHT = re.compile(r"(?:think|thought(?: \d+)?)\s*[:\[]", re.IGNORECASE)
_THOUGHT_ANSWER = re.compile(r"\s*(?:observation(?: \d+)?:\s*)?ok\.?\s*", re.IGNORECASE)
_CURRENT_ANSWER = re.compile(r"current observation(?: is)?:", re.IGNORECASE)
_COMMAND = re.compile(rf"(?:go to|open|close|take|put|move|use|clean|heat|cool|slice) {NAME}", re.IGNORECASE)


class GameOpening(NamedTuple):
    text: str
    task: str
    receptacles: tuple[str, ...]


class Dialogue(NamedTuple):
    opening: GameOpening
    steps: list[tuple[str, str]]  # each command, and the game's answer
    unanswered: str | None  # a last command whose answer the log lacks
    examples: int  # the games that were shown to the agent before its own


def read_dialogue(episode: LoggedEpisode) -> Dialogue:
    """Finds the agent's own game, which is the last one in the log. Earlier games are the prompt's worked examples."""
    opening, examples = None, 0
    calls: list[ToolCall] = []
    earlier_text = ""
    for text, call in _texts(episode):
        found = _opening_in(text)
        if found and (opening is None or found[1:] != opening[1:]):
            examples += bool(opening and calls)
            opening, calls, earlier_text = found, [], earlier_text + text
        elif call:
            calls.append(call)
    if opening is None:
        raise InputError("the log lacks the game's first text, with what is in the room and 'Your task is to: ...'.")
    # A conversation is one episode, but a transcript may well run on from one game into the next.
    if examples and episode.format == "transcript" and "example" not in earlier_text.lower():
        raise InputError("the transcript holds several games. End each with a line of #####.")
    steps, unanswered = _steps(calls)
    last = episode.turns[-1] if episode.turns else None
    if last and last.role == "assistant" and not last.calls and last.text:
        unanswered = str(action_in(last.text).arguments)
    return Dialogue(opening, steps, unanswered, examples)


def _texts(episode: LoggedEpisode) -> Iterator[tuple[str, ToolCall | None]]:
    """Yields each text that the agent was told, in order, with the call that it answers, if any."""
    yield from ((turn.text, None) for turn in episode.turns if turn.role == "system")
    yield episode.task, None
    for turn in episode.turns:
        if turn.role in ("user", "program"):
            yield turn.text, None
        yield from ((text_of(call.result), call) for call in turn.calls)


def _opening_in(text: str) -> GameOpening | None:
    rooms = [room for room in _ROOM.finditer(text) if re.search(NAME, room[1].lower())]
    tasks = rooms and (list(_TASK.finditer(text)) or list(_LABELLED_TASK.finditer(text)))
    if not tasks:
        return None
    room, task = rooms[-1], tasks[-1]
    start = text.rfind("\n", 0, min(room.start(1), task.start())) + 1
    end = text.find("\n", max(room.end(), task.end()))
    receptacles = tuple(dict.fromkeys(re.findall(NAME, room[1].lower())))
    return GameOpening(text[start : end if end >= 0 else None], task[1].strip().lower(), receptacles)


def _steps(calls: list[ToolCall]) -> tuple[list[tuple[str, str]], str | None]:
    """Gives the answered commands, and a last unanswered one. Thoughts are left out, since the game never gets them."""
    steps: list[tuple[str, str]] = []
    unanswered = None
    for call in calls:
        # Some harnesses repeat the whole history in each prompt, before the newest answer.
        command, answer = _command_of(call), _CURRENT_ANSWER.split(text_of(call.result))[-1].strip()
        if _THOUGHT.match(command) and tells_of_an_effect(answer):
            raise InputError(f"a thought cannot have led to {answer[:200]!r}. Log the action that the game was sent.")
        if _THOUGHT.match(command) or _THOUGHT_ANSWER.fullmatch(answer) or not (answer or _COMMAND.match(command)):
            continue
        if unanswered:
            raise InputError(f"step {len(steps) + 1}: the log lacks the game's answer to {unanswered[:200]!r}.")
        if answer:
            steps.append((command, answer))
        else:
            unanswered = command
    return steps, unanswered


def _command_of(call: ToolCall) -> str:
    """Gives the command of a call. If the game is a tool, the command is in the call's arguments."""
    command = call.arguments
    if isinstance(command, dict):
        command = names.first(command, names.ACTION) or " ".join(map(text_of, command.values()))
    return _PROMPT_SIGN.sub("", text_of(command)).strip()


class RoomMap(GraphMap):
    def __init__(self, first: Scene) -> None:
        self._refused_at: dict[str | None, str] = {}  # the moves on offer that the game refused, each with its place
        super().__init__(first)

    def update(self, scene: Scene) -> bool:
        if scene.view != FAILED:
            self._refused_at.pop(scene.action, None)
        elif scene.action in self.legal_moves:
            self._refused_at[scene.action] = self.position
        return super().update(scene)

    def judge(self, scene: Scene) -> int:
        """Marks a step. Only a refused command is invalid: heating the wrong thing is an error, but a valid action."""
        mark = super().judge(scene) & ~INVALID
        return mark | INVALID if scene.view == FAILED and not scene.neutral else mark

    def gaining_moves(self, or_progress: bool) -> Mapping[str, int]:
        """Adds the goal's next action here, and leaves out refused moves, unless no other move gains."""
        here = (task.action for task in self.ready if task.name == self.goal and task.place == self.position)
        moves = {**super().gaining_moves(or_progress), **dict.fromkeys(filter(None, here), NOWHERE)}
        never_refused = {move: far for move, far in moves.items() if move not in self._refused_at}
        return never_refused or {move: far for move, far in moves.items() if self._refused_at[move] != self.position}

    def failure_cause(self) -> str:
        """Gives "not_returned" if a task is ready, since every task here means that the object was found."""
        return "not_returned" if self.ready else "never_found"


ALFWORLD = "alfworld"
_PUT = re.compile(r"you (put|move) the", re.IGNORECASE)
_EXAMPLES_LEFT_OUT = "earlier games in an episode were taken for the prompt's worked examples, and are not scored."


def read_log(name: str, settings: Mapping[str, Any], episode: LoggedEpisode) -> Walk:
    if name or settings:
        raise InputError("--env alfworld takes no name and no settings: the log says what the game was.")
    dialogue = read_dialogue(episode)
    chore, receptacles = read_chore(dialogue.opening.task), dialogue.opening.receptacles
    for needed in filter(None, (chore.destination, APPLIANCES.get(chore.treatment or ""))):
        if needed not in map(kind_of, receptacles):
            raise InputError(f"the task needs a {needed}, and the room has none. Check that its description is whole.")
    scenes = _scenes(dialogue, chore, episode.success)
    # The game can hold a thing to be in two receptacles at once, and so be won a step before the text shows it.
    early = episode.success is True and scenes[-1]["achieved"] not in ([], [chore.sentence])
    if early:
        scenes[-1]["achieved"].append(chore.sentence)
    # Trials of one task in one room differ only in where things lie, so they are not independent.
    game = digest([chore[1:], sorted(receptacles)])[:12]
    world_id, played = _logged_name(episode) or game, read_scenes(scenes, chore.sentence)
    world = SceneWorld(world_id, ALFWORLD, definition={"id": world_id, "game": game}, cluster=game, scenes=played)
    own = {"task_kind": _kind(chore), "won_early": early}
    cautions = (_EXAMPLES_LEFT_OUT,) if dialogue.examples else ()
    return Walk(episode.file, world, [scene.action for scene in played[1:]], own, cautions)


def read_record(name: str, settings: Mapping[str, Any], place: str, record: Mapping[str, Any]) -> Walk:
    """Reads an episode that is given from Python, in any shape that a file could have."""
    episode, *_ = Scan(place).episodes([Record(1, dict(record))])
    if isinstance(episode, UnreadEpisode):
        raise InputError(episode.cause)
    walk = read_log(name, settings, episode)
    others = {key: value for key, value in record.items() if key != "start" and not isinstance(value, list)}
    return walk._replace(fields={**walk.fields, **others})


def _scenes(dialogue: Dialogue, chore: Chore, success: bool | None) -> list[dict[str, Any]]:
    room = Room(chore, dialogue.opening.receptacles, _put_command([answer for _, answer in dialogue.steps]))
    scenes = [room.first(dialogue.opening.text)]
    for number, (command, answer) in enumerate(dialogue.steps, 1):
        with at(f"step {number}"):
            scenes.append(room.after(command, answer))
        if chore.sentence in scenes[-1]["achieved"]:
            return scenes
    # Many harnesses stop logging at the winning command. The rules say what that one does.
    if dialogue.unanswered and success is not False and (winning := room.win_by(dialogue.unanswered, bool(success))):
        scenes.append(winning)
    return scenes


def _logged_name(episode: LoggedEpisode) -> str | None:
    """Gives the game's name in the log. An id made from the file's name is skipped, as it differs by agent."""
    own_id = None if str(episode.id).startswith(episode.file) else episode.id
    field = episode.fields.get
    given = field("world_id"), field("game"), field("gamefile"), episode.task_id, own_id, field("name")
    return next((str(name) for name in given if name is not None), None)


def _put_command(texts: list[str]) -> str:
    """Gives this game version's command for putting a thing down. Versions with `move` also say "You arrive at"."""
    verb = next((said[1].lower() for said in map(_PUT.search, texts) if said), None)
    moving = verb == "move" if verb else any(map(ARRIVAL.search, texts))
    return "move {} to {}" if moving else "put {} in/on {}"


def _kind(chore: Chore) -> str:
    return "look" if chore.lamp else "two" if chore.how_many == 2 else chore.treatment or "put"


VOCABULARY = Vocabulary(
    name="ALFWorld",
    activity="The agent types commands to do a household chore in one room, such as putting a clean mug on a desk.",
    place="receptacle",
    places="receptacles",
    unexplored="unsearched receptacle",
    exploring="Exploring means going to a receptacle, such as a shelf or a drawer, or opening it for the first time.",
    task="A task is the next part of the chore: to take the object, to clean, heat or cool it, or to deliver it.",
    never_found="never found the object",
    not_returned="found the object, but did not finish the chore",
)
ADAPTER = Adapter(new_map=RoomMap, read_walk=read_record, read_log=read_log, vocabulary=VOCABULARY)
