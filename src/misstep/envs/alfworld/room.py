"""Tracks an ALFWorld chore and what the agent has been told about its room, and gives a scene for each answer."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from misstep.errors import InputError

APPLIANCES = {"clean": "sinkbasin", "heat": "microwave", "cool": "fridge"}
_TREATMENTS = {"clean": "clean", "hot": "heat", "heat": "heat", "cool": "cool"}
_SENTENCES = [
    re.compile(pattern)
    for pattern in (
        r"put (?:an?|some|(?P<two>two)) (?:(?P<how>clean|hot|cool) )?(?P<thing>\w+) (?:in|on|in/on) (?P<to>\w+)",
        r"(?:find|(?P<how>clean|heat|cool)) (?:an?|some) (?P<thing>\w+) and put it (?:in|on|in/on) (?P<to>\w+)",
        r"find (?P<two>two) (?P<thing>\w+) and put them (?:in|on|in/on) (?P<to>\w+)",
        r"(?:look at|examine) (?:the )?(?P<thing>\w+) (?:under|with) the (?P<lamp>\w+)",
    )
]


class Chore(NamedTuple):
    sentence: str
    thing: str  # kinds, such as "mug" for "mug 2"
    destination: str | None
    lamp: str | None
    treatment: str | None  # a key of APPLIANCES
    how_many: int


def read_chore(sentence: str) -> Chore:
    words = " ".join(sentence.lower().split()).rstrip(".")
    for pattern in _SENTENCES:
        if match := pattern.fullmatch(words):
            part = match.groupdict().get
            how = _TREATMENTS.get(part("how") or "")
            return Chore(words, match["thing"], part("to"), part("lamp"), how, 2 if part("two") else 1)
    raise InputError(
        f"the task {sentence[:200]!r} is in none of ALFWorld's own forms, such as 'put a hot cup in cabinet'. "
        "Goals that people wrote are not read: put the game's own sentence in its place."
    )


def kind_of(name: str) -> str:
    return name.rpartition(" ")[0]


START = "the middle of the room"
FAILED = "failed"  # the `view` of a scene whose action did nothing
NAME = r"[a-z]{1,40} \d{1,4}"
ARRIVAL = re.compile(rf"you arrive at (?!loc )({NAME})", re.IGNORECASE)
_SEEN = re.compile(rf"(?:on the ({NAME}),|the ({NAME}) is open\. in it,) you see ([^.]*)")
_CLOSED = re.compile(rf"the ({NAME}) is closed")
_DONE = re.compile(rf"you (pick up|put|move|open|close|clean|heat|cool|turn on|turn off|sliced) the ({NAME})([^.]*)")
_GO = re.compile(rf"go to (?:the )?({NAME})")
_LOOK = re.compile(r"(?:look|inventory|help|examine)\b")
_FAILURE = re.compile(r"nothing happen|invalid|not a valid|no known action|don't see any switch")
_SHARED_SPOT = "was refused, as happens when two receptacles share a spot, which the agent could not have known"
_PAST = {"pick up": "took", "put": "left", "move": "left", "close": "closed", "clean": "cleaned", "heat": "heated"}
_PAST |= {"cool": "cooled", "turn on": "turned on", "turn off": "turned off", "sliced": "sliced"}


class _Outcome(NamedTuple):
    """What an action did: a phrase that explains it, the task that it achieved, and whether it is left unjudged."""

    explanation: str
    achieved: str = ""
    harmless: bool = False


def tells_of_an_effect(text: str) -> bool:
    return any(pattern.search(text.lower()) for pattern in (_SEEN, _CLOSED, _DONE))


class Room:
    """Follows one episode. Each receptacle is a place, one step from all others. `put` is the game's put command."""

    def __init__(self, chore: Chore, receptacles: Sequence[str], put: str) -> None:
        self._chore, self._receptacles, self._put = chore, receptacles, put
        self._here, self._held = START, ""
        self._contents: dict[str, list[str]] = {}
        self._seen_from: dict[str, str] = {}  # old versions can describe a neighbour of the receptacle gone to
        self._shut: dict[str, str] = {}  # the place of each receptacle that was never opened
        self._closed: set[str] = set()  # now, as far as the agent was told
        self._treated: set[str] = set()
        self._lit: set[str] = set()
        self._achieved: Counter[str] = Counter()
        self._tried: set[tuple[str, ...]] = set()
        self._exits_told: dict[str, dict[str, str | None]] = {}
        self._same_spot: set[frozenset[str]] = set()  # pairs of receptacles that are reached from one spot
        self._blocked = ""  # the receptacle that the latest action failed to go to
        self._ready = list(self._ready_tasks())

    def first(self, text: str) -> dict[str, Any]:
        return self._scene(text, _Outcome(""))

    def after(self, action: str, text: str) -> dict[str, Any]:
        command, told = " ".join(action.lower().split()).rstrip("."), " ".join(text.lower().split())
        goal_was_ready = any(task["name"] == self._chore.sentence for task in self._ready)
        blocked, self._blocked = self._blocked, ""
        if _FAILURE.search(told) and not tells_of_an_effect(told):
            fair = self._is_fair_try(action, blocked)
            outcome = _Outcome(_SHARED_SPOT if fair else "", harmless=fair)
            return self._scene(text, outcome) | {"action": action or None, "view": FAILED}
        if done := _DONE.search(told):
            outcome = self._do(done[1], done[2], re.findall(NAME, done[3]), goal_was_ready)
        elif (going := _GO.match(command)) and ("you arrive" in told or tells_of_an_effect(told)):
            outcome = self._go((ARRIVAL.search(told) or going)[1])
        elif _LOOK.match(command):
            first = not goal_was_ready and self._is_first(self._here if command == "look" else "", command)
            outcome = _Outcome("took a first look" if first else "looked instead of acting", harmless=first)
        else:
            raise InputError(f"{text[:200]!r} is not what ALFWorld answers to {action[:200]!r}. Log its own words.")
        self._see(told)
        if self._is_won():
            outcome = _Outcome("finished the chore", self._chore.sentence)
        return self._scene(text, outcome) | {"action": action}

    def win_by(self, action: str, logged_as_won: bool) -> dict[str, Any] | None:
        """Gives the winning scene for an unanswered last action, if that action is sure to have won."""
        goal = self._chore.sentence
        is_ready = {"name": goal, "place": self._here, "action": action} in self._ready
        if not (logged_as_won or (is_ready and not action.startswith("open"))):
            return None
        outcome = _Outcome("finished the chore, though the log ends before the game's answer", goal)
        return self._scene("", outcome) | {"action": action}

    def _is_first(self, *what: str) -> bool:
        first = what not in self._tried
        self._tried.add(what)
        return first

    def _is_fair_try(self, action: str, blocked: str) -> bool:
        """Tells whether a refusal is excused. The game refuses a move between two receptacles that share a spot.

        No agent can know which do, so the first such try is excused. A misspelt command is the agent's own mistake.
        """
        to = action.removeprefix("go to ")
        if to != action and to in self._receptacles and self._here not in (to, START):
            self._blocked = to
            self._same_spot.add(frozenset((self._here, to)))
            return self._is_first(self._here, action)
        return bool(blocked) and action == f"open {blocked}" and self._is_first(self._here, action)

    def _go(self, receptacle: str) -> _Outcome:
        if receptacle not in self._receptacles:
            raise InputError(f"the agent went to {receptacle}, which the room's description lacks.")
        self._here = receptacle
        return _Outcome(f"went {'back ' if receptacle in self._exits_told else ''}to {receptacle}")

    def _open(self, receptacle: str, goal_was_ready: bool) -> _Outcome:
        self._closed.discard(receptacle)
        if receptacle not in self._contents and receptacle not in self._shut:
            self._here = receptacle  # it shares this spot, so opening it is the way to it
            return _Outcome(f"opened {receptacle}")
        on_the_way = any(task["place"] == self._here for task in self._ready)
        never_opened = self._shut.pop(receptacle, None) is not None
        if on_the_way and (goal_was_ready or not never_opened):
            return _Outcome(f"opened {receptacle} on the way to finishing the chore", harmless=True)
        return _Outcome(f"opened {receptacle}{'' if never_opened else ' again'}")

    def _do(self, verb: str, thing: str, others: list[str], goal_was_ready: bool) -> _Outcome:
        if verb == "open":
            return self._open(thing, goal_was_ready)
        chore, where = self._chore, others[-1] if others else self._here
        wanted, step, harmless = kind_of(thing) == chore.thing, "", False
        did, objection = f"{_PAST[verb]} {thing}", "which the chore does not need"
        if verb == "close":
            self._closed.add(thing)
            harmless = True
        elif verb == "pick up":
            self._held, step = thing, f"take {thing}"
            objection = "which was already delivered" if wanted else f"but the chore needs the {chore.thing}"
            for contents in self._contents.values():
                contents[:] = [other for other in contents if other != thing]
        elif verb in ("put", "move"):
            self._held, step = "", f"put {thing}" if kind_of(where) == chore.destination else ""
            self._contents.setdefault(where, []).append(thing)
            self._seen_from.setdefault(where, self._here)
            did, harmless = f"left {thing} at {where}", not wanted  # it frees the hands
            objection = self._why_not_delivered(thing, where) if wanted else objection
        elif verb == chore.treatment:
            objection = "which was already done" if wanted else f"but the chore needs the {chore.thing}"
            self._treated.add(thing)
            step = f"{verb} {thing}"
        elif {verb, chore.treatment} == {"heat", "cool"}:
            self._treated.discard(thing)
        elif verb == "turn on" and kind_of(thing) == chore.lamp:
            self._lit.add(thing)
            self._same_spot |= {frozenset((self._here, place)) for lamp, place in self._lamps() if lamp == thing}
            harmless, objection = True, f"but the agent was not holding the {chore.thing}"
        if step and any(task["name"] == self._named(step) for task in self._ready):
            name = self._named(step)
            self._achieved[step] += 1
            return _Outcome(f"{did}, which is a part of the chore", name)
        if harmless and not goal_was_ready and self._is_first(verb, thing):
            return _Outcome(did, harmless=True)
        return _Outcome(f"{did}, {objection}")

    def _why_not_delivered(self, thing: str, where: str) -> str:
        chore = self._chore
        if chore.lamp:
            return f"but the chore needs it to be held by the {chore.lamp}"
        if chore.treatment and thing not in self._treated:
            return f"but the chore needs it to be {_PAST[chore.treatment]} first"
        if kind_of(where) == chore.destination:
            return f"but the chore needs both at the same {chore.destination}"
        return f"but the chore needs it at the {chore.destination}"

    def _standing_at(self, place: str) -> str:
        """Gives the agent's own place if the given place shares its spot, and otherwise the given place."""
        return self._here if frozenset((self._here, place)) in self._same_spot else place

    def _see(self, told: str) -> None:
        for on, inside, things in _SEEN.findall(told):
            self._contents[on or inside] = re.findall(NAME, things)
            self._seen_from[on or inside] = self._here
        for receptacle in _CLOSED.findall(told):
            self._closed.add(receptacle)
            if receptacle not in self._contents:
                self._shut[receptacle] = self._here

    def _delivered(self, receptacle: str) -> list[str]:
        chore = self._chore
        things = self._contents.get(receptacle, ()) if kind_of(receptacle) == chore.destination else ()
        return [one for one in things if kind_of(one) == chore.thing and (not chore.treatment or one in self._treated)]

    def _lamps(self) -> Iterator[tuple[str, str]]:
        for receptacle, things in self._contents.items():
            yield from ((one, self._seen_from[receptacle]) for one in things if kind_of(one) == self._chore.lamp)

    def _is_won(self) -> bool:
        if self._chore.lamp:
            lit_here = any(self._standing_at(place) == self._here for lamp, place in self._lamps() if lamp in self._lit)
            return lit_here and kind_of(self._held) == self._chore.thing
        return any(len(self._delivered(receptacle)) >= self._chore.how_many for receptacle in self._contents)

    def _named(self, step: str) -> str:
        """Names a task. A repeat gets a new name, because fetching a thing that was put down is progress again."""
        return f"{step} (repeat {self._achieved[step]})" if self._achieved[step] else step

    def _ready_tasks(self) -> Iterator[dict[str, str | None]]:
        """Yields the ready tasks. A task's action is the next one needed, such as opening a door or freeing a hand."""
        chore, held = self._chore, self._held

        def task(name: str, place: str, action: str | None) -> dict[str, str | None]:
            return {"name": name, "place": self._standing_at(place), "action": action}

        begun = [receptacle for receptacle in self._contents if self._delivered(receptacle)]
        if kind_of(held) != chore.thing:
            for receptacle, things in self._contents.items():
                for thing in things:
                    if kind_of(thing) == chore.thing and begun != [receptacle]:
                        take = f"take {thing}"
                        action = self._put.format(held, receptacle) if held else f"{take} from {receptacle}"
                        yield task(self._named(take), self._seen_from[receptacle], self._once_open(receptacle, action))
        elif chore.lamp:
            for lamp, place in self._lamps():
                yield task(chore.sentence, place, None if lamp in self._lit else f"use {lamp}")
        elif chore.treatment and held not in self._treated:
            for place in self._of_kind(APPLIANCES[chore.treatment]):
                yield task(self._named(f"{chore.treatment} {held}"), place, f"{chore.treatment} {held} with {place}")
        else:
            name = chore.sentence if chore.how_many == 1 or begun else self._named(f"put {held}")
            for place in begun or self._of_kind(chore.destination):
                yield task(name, place, self._once_open(place, self._put.format(held, place)))

    def _once_open(self, receptacle: str, action: str) -> str:
        return f"open {receptacle}" if receptacle in self._closed else action

    def _of_kind(self, kind: str | None) -> list[str]:
        return [receptacle for receptacle in self._receptacles if kind_of(receptacle) == kind]

    def _scene(self, text: str, outcome: _Outcome) -> dict[str, Any]:
        achieved = [outcome.achieved] if outcome.achieved else []
        scene: dict[str, Any] = {"place": self._here, "text": text, "achieved": achieved}
        scene |= {"neutral": outcome.harmless, "explanation": outcome.explanation}
        exits: dict[str, str | None] = {f"go to {place}": place for place in self._receptacles if place != self._here}
        exits |= {f"open {receptacle}": None for receptacle, place in self._shut.items() if place == self._here}
        if exits != self._exits_told.get(self._here):
            scene["exits"] = self._exits_told[self._here] = exits
        ready = [] if self._chore.sentence in achieved else list(self._ready_tasks())
        if ready != self._ready:
            scene["ready"] = self._ready = ready
        return scene
