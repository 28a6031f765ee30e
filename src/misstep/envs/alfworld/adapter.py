"""The adapter for ALFWorld. It turns a logged episode into scenes, and has its own map to judge them."""

import re
from collections.abc import Mapping
from typing import Any

from misstep.core.graph_map import GraphMap
from misstep.core.logged_episode import LoggedEpisode, UnreadEpisode
from misstep.core.protocols import NOWHERE
from misstep.core.scene import Scene
from misstep.core.verdict import INVALID
from misstep.core.vocabulary import Vocabulary
from misstep.envs.adapters import Adapter
from misstep.envs.alfworld.dialogue import Dialogue, read_dialogue
from misstep.envs.alfworld.room import APPLIANCES, ARRIVAL, FAILED, Quest, Room, kind_of, read_quest
from misstep.envs.scenes.recorded import read_scenes
from misstep.envs.scenes.world import SceneWorld
from misstep.envs.walks import Walk
from misstep.errors import InputError
from misstep.io.json_stream import Record
from misstep.io.json_text import digest
from misstep.io.lines import at
from misstep.logs.scan import Scan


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
        """Heating the wrong thing is an error, but no invalid action."""
        mark = super().judge(scene) & ~INVALID
        return mark | INVALID if scene.view == FAILED and not scene.neutral else mark

    def gaining_moves(self, or_progress: bool) -> Mapping[str, int]:
        """Opening the goal's receptacle is an untried exit, and yet the way to the goal.

        A move that the game refused may work from another place, so it is given there if it is the only way on.
        """
        here = (task.action for task in self.ready if task.name == self.goal and task.place == self.position)
        moves = {**super().gaining_moves(or_progress), **dict.fromkeys(filter(None, here), NOWHERE)}
        never_refused = {move: far for move, far in moves.items() if move not in self._refused_at}
        return never_refused or {move: far for move, far in moves.items() if self._refused_at[move] != self.position}

    def failure_cause(self) -> str:
        """Every task here is a part of the goal, so a ready one means that the object was found."""
        return "not_returned" if self.ready else "never_found"


ALFWORLD = "alfworld"
_PUT = re.compile(r"you (put|move) the", re.IGNORECASE)
_EXAMPLES_LEFT_OUT = "earlier games in an episode were taken for the prompt's worked examples, and are not scored."


def read_log(name: str, settings: Mapping[str, Any], episode: LoggedEpisode) -> Walk:
    if name or settings:
        raise InputError("--env alfworld takes no name and no settings: the log says what the game was.")
    dialogue = read_dialogue(episode)
    quest, receptacles = read_quest(dialogue.opening.task), dialogue.opening.receptacles
    for needed in filter(None, (quest.destination, APPLIANCES.get(quest.treatment or ""))):
        if needed not in map(kind_of, receptacles):
            raise InputError(f"the task needs a {needed}, and the room has none. Check that its description is whole.")
    scenes = _scenes(dialogue, quest, episode.success)
    # The game can hold a thing to be in two receptacles at once, and so be won a step before the text shows it.
    early = episode.success is True and scenes[-1]["achieved"] not in ([], [quest.sentence])
    if early:
        scenes[-1]["achieved"].append(quest.sentence)
    # Trials of one task in one room differ only in where things lie, so they are not independent.
    game = digest([quest[1:], sorted(receptacles)])[:12]
    world_id, played = _logged_name(episode) or game, read_scenes(scenes, quest.sentence)
    world = SceneWorld(world_id, ALFWORLD, definition={"id": world_id, "game": game}, cluster=game, scenes=played)
    own = {"task_kind": _kind(quest), "won_early": early}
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


def _scenes(dialogue: Dialogue, quest: Quest, success: bool | None) -> list[dict[str, Any]]:
    room = Room(quest, dialogue.opening.receptacles, _put_command([answer for _, answer in dialogue.steps]))
    scenes = [room.first(dialogue.opening.text)]
    for number, (command, answer) in enumerate(dialogue.steps, 1):
        with at(f"step {number}"):
            scenes.append(room.after(command, answer))
        if quest.sentence in scenes[-1]["achieved"]:
            return scenes
    # Many harnesses stop logging at the winning command. The rules say what that one does.
    if dialogue.unanswered and success is not False and (winning := room.win_by(dialogue.unanswered, bool(success))):
        scenes.append(winning)
    return scenes


def _logged_name(episode: LoggedEpisode) -> str | None:
    """An id that was made from the file's name does not pair the episode with another agent's."""
    own_id = None if str(episode.id).startswith(episode.file) else episode.id
    field = episode.fields.get
    given = field("world_id"), field("game"), field("gamefile"), episode.task_id, own_id, field("name")
    return next((str(name) for name in given if name is not None), None)


def _put_command(texts: list[str]) -> str:
    """How this version of the game spells putting a thing down. The one with `move` names the receptacle on arrival."""
    verb = next((said[1].lower() for said in map(_PUT.search, texts) if said), None)
    moving = verb == "move" if verb else any(map(ARRIVAL.search, texts))
    return "move {} to {}" if moving else "put {} in/on {}"


def _kind(quest: Quest) -> str:
    return "look" if quest.lamp else "two" if quest.how_many == 2 else quest.treatment or "put"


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
