"""Turns what the player was shown into scenes."""

from collections.abc import Hashable, Sequence

from misstep.core.scene import Link, Scene
from misstep.envs.textworld.events import CUTS, ENQUIRIES, PAST_TENSES, Event, tidied
from misstep.envs.textworld.house import HELD, Sight
from misstep.envs.textworld.notes import Notes
from misstep.envs.textworld.tasks import Quest, Tasks

_SCORED = "Your score has just gone up"
_PUTTING_DOWN = ("drop", "put", "insert")
_LONGEST_QUOTE = 100


class Narrator:
    """Makes one episode's scenes. A `view` holds the `command`, and whether it was `done` and a first `trial`."""

    def __init__(self, quest: Quest, first: Sight) -> None:
        self._quest, self._notes = quest, Notes(first)
        self._tasks = Tasks(self._notes, quest)
        self._ready = self._tasks.ready()
        self._exits = {first.room: self._notes.exits(first.room)}
        self._achieved: set[str] = set()
        self._trials: set[Hashable] = set()

    def first(self, text: str) -> Scene:
        return Scene(self._notes.room, self._exits[self._notes.room], ready=self._ready, text=text)

    def name_the_treasure(self) -> None:
        self._quest = self._quest._replace(told=True)

    def next(self, typed: str, events: Sequence[Event], text: str, sight: Sight, won: bool, lost: bool) -> Scene:
        notes, left, capacity = self._notes, self._notes.room, self._notes.capacity
        on_offer = {task.action for task in self._ready if task.place in (None, left)}
        on_offer |= {action for action, far in self._exits[left].items() if far is None}
        event = self._main(events, on_offer)
        trial = event is not None and self._is_new_trial(event, sight) and event.command not in on_offer
        names = {task.name for task in self._ready}
        achieved = [one.command for one in events if one.done and (one.command in names or one.verb == "unlock")]
        achieved = [name for name in achieved if name != self._quest.goal] + [self._quest.goal] * won
        # The parser can find a thing's exact name ambiguous, and a guess can do a step of an unread recipe.
        misread = event is None and tidied(typed) in {tidied(action) for action in on_offer if action}
        lucky = _SCORED in text and not (achieved or trial or lost)
        was_needed, done = event is not None and event.thing in self._tasks.needed, bool(event and event.done)

        notes.update(events, text, sight)
        self._tasks = Tasks(notes, self._quest)
        self._ready = self._tasks.ready()
        links = self._renew_exits(left)
        found_hands_full = notes.capacity != capacity and not achieved  # the player can learn this only by trying
        if found_hands_full:
            explained = "showed for the first time that the agent's hands were full"
        elif misread:
            explained = "was the right command, but the game's parser did not take it"
        elif lucky:
            explained = "scored a point, though nothing had told the agent that it would"
        elif achieved and not lost:
            explained = "did again what had been done and undone" if self._achieved.issuperset(achieved) else ""
            self._achieved.update(achieved)
        else:
            expected = event is not None and event.command in on_offer
            explained = explanation(event, text, notes, first=trial or expected, needed=was_needed, lost=lost)
        return Scene(
            sight.room,
            self._exits[sight.room],
            links,
            self._ready,
            tuple(dict.fromkeys(achieved)),
            neutral=misread or lucky or found_hands_full,
            text=text,
            lost=lost,
            explanation=explained,
            view={"command": event.command if event else "", "done": done, "trial": trial and not achieved},
        )

    def _main(self, events: Sequence[Event], on_offer: set[str | None]) -> Event | None:
        """Picks the event to judge. A command such as `take apple and knife` has several, and the best one counts."""
        if not events:
            return None
        event = max(events, key=lambda one: (one.done and one.verb == "go", one.command in on_offer, one.done))
        dropping = event._replace(verb="drop", other="")
        return dropping if event.verb in _PUTTING_DOWN and dropping.command in on_offer else event

    def _is_new_trial(self, event: Event, sight: Sight) -> bool:
        """Tells whether this is the first try of something that a player may reasonably try once."""
        notes, verb = self._notes, event.verb
        key: Hashable
        if not self._quest.understood and event.done and verb not in ENQUIRIES:
            key = event.command, notes.room, frozenset(notes.things.items()), frozenset(notes.locks)
        elif verb == "look":
            key = verb, notes.room
        elif verb == "inventory":
            key = verb, frozenset(item for item in sight.things.items() if item[1].holder == HELD)
        elif verb in ENQUIRIES:  # a thing that has been opened, cut or cooked may show something new
            key = event.command, event.thing in notes.things and notes.things[event.thing]._replace(holder="")
        elif verb in _PUTTING_DOWN and event.done and event.thing not in self._tasks.needed:
            key = "drop", event.thing
        elif verb == "unlock" or (verb == "take" and event.thing and not notes.holds(event.thing)):
            key = event.command, event.done
        elif verb == "open" and event.done and notes.things[event.thing].kind in ("oven", "toaster"):
            key = event.command
        else:
            return False
        new = key not in self._trials
        self._trials.add(key)
        return new

    def _renew_exits(self, left: str) -> tuple[Link, ...]:
        """Updates the exits, and gives the changes in other rooms as links. A removed exit links to its own room."""
        notes, links = self._notes, list[Link]()
        for room, doors in notes.doors.items():
            if room in (left, notes.room) or any(doors.values()):
                before, exits = self._exits.get(room, {}), notes.exits(room)
                self._exits[room] = exits
                if room != notes.room and exits != before:
                    links += [(room, action, room) for action in before if action not in exits]
                    links += [(room, action, far) for action, far in exits.items() if before.get(action, "") != far]
        return tuple(links)


def explanation(event: Event | None, text: str, notes: Notes, *, first: bool, needed: bool, lost: bool) -> str:
    """Says what a command did. `first` marks a first try or an offered command, and `needed` a thing to be kept."""
    if event is None or not event.done:
        answer = text.partition("\n")[0].rstrip(".")[:_LONGEST_QUOTE]
        return f'{"was tried for the first time" if first else "was refused"} ("{answer}")'
    if event.verb not in PAST_TENSES:
        return ""
    deed = PAST_TENSES[event.verb].format(event.thing)
    if event.verb in ENQUIRIES:
        return f"{deed} {'for the first time' if first else 'again'}"
    if event.verb in ("cook", *CUTS):
        deed += f" with the {event.other}" if event.verb == "cook" else ""
        return f"{deed} {'against the recipe' if notes.recipe else 'before reading the recipe'}"
    if event.verb == "take" and lost:
        return f"{deed} in place of the treasure"
    if needed and event.verb != "take" and not first:
        return f"{deed} while it was still needed"
    return f"{deed} {'for the first time' if first else 'again'}" if event.verb == "take" else deed
