"""Reads what a command did from the game's answer, for logs, which hold no trace of the game's actions."""

import re
from collections.abc import Iterator

from misstep.envs.textworld.events import CUTS, ENQUIRIES, Event
from misstep.envs.textworld.house import House, Sight
from misstep.envs.textworld.notes import COOKBOOK
from misstep.envs.textworld.tasks import APPLIANCES, KNIFE

# The parser gave up, so the game tried no action.
_NOT_PARSED = re.compile(
    r"You can't see any such thing|That's not a verb|I only understood|I didn't understand|I beg your pardon"
    r"|Wh(?:at|om) do you want to|Which do you mean|You seem to want to talk|You can't use multiple objects"
    r"|You have to be more specific|I'm not sure what|There are none at all|That noun did not make sense"
)
_EFFECTS = {
    "take": "You (?:take|pick up) {thing}",
    "drop": "You drop {thing}",
    "put": "You put {thing} on {other}",
    "insert": "You put {thing} into {other}",
    "open": "You open {thing}",
    "close": "You close {thing}",
    "lock": "You lock {thing}",
    "unlock": "You unlock {thing}",
    "eat": "You eat {thing}",
    "drink": "You drink {thing}",
    "cook": "You (?P<way>fried|roasted|grilled|burned) {thing}",
    **{verb: f"You {verb} {{thing}}" for verb in CUTS},
}
_LOCKED = ("You have to unlock {thing} with", "{thing} is welded shut")
_COOKED = {"fried": "fry", "roasted": "roast", "grilled": "grill"}
_SYNONYMS = {
    **dict.fromkeys(("look inside", "look into", "look in", "search"), "search"),
    "look under": "look under",
    **dict.fromkeys(("look at", "look", "l", "x", "read", "check", "describe", "watch"), "examine"),
    **dict.fromkeys(("pick up", "get"), "take"),
}
_TYPED = re.compile(rf"({'|'.join(_SYNONYMS)}|[a-z]*)\b *(.*?)(?: (?:with|from) (.*))?(?:[.,\n]|$)")


class AnswerReader:
    """Gives the events of one game, but for walks, which show in a room's heading."""

    def __init__(self, house: House) -> None:
        self._keys = house.keys
        self._names = {name.lower(): name for name in house.names}
        names = "|".join(map(re.escape, sorted(self._names, key=len, reverse=True))) or "(?!)"
        slots = {slot: rf"(?:the )?(?P<{slot}>{names})(?![\w'-])" for slot in ("thing", "other")}
        self._effects = {verb: re.compile(text.format(**slots), re.IGNORECASE) for verb, text in _EFFECTS.items()}
        self._locked = [re.compile(text.format(**slots), re.IGNORECASE) for text in _LOCKED]

    def events(self, command: str, answer: str, sight: Sight) -> list[Event]:
        """The answer says what happened. The typed words only name what was looked at, or tried in vain."""
        if _NOT_PARSED.match(answer):
            return []
        typed = _TYPED.match(command.strip().lower())
        verb, thing, other = typed.groups("") if typed else ("", "", "")
        verb, thing, other = _SYNONYMS.get(verb, verb), _meant(thing, sight), _meant(other, sight)
        if effects := sorted(self._find_effects(answer, other, sight)):
            return [event for _, event in effects]
        if locked := next(filter(None, (pattern.search(answer) for pattern in self._locked)), None):
            return [Event("open", self._names[locked["thing"].lower()], done=False)]
        if "Adding the meal to your inventory" in answer:
            return [Event("prepare meal")]
        if "Ingredients:" in answer:
            return [Event("examine", COOKBOOK)]
        if answer.startswith("You are carrying"):
            return [Event("inventory")]
        hands_full = "carrying too many things" in answer
        return [Event(verb, thing, "" if verb == "take" else other, verb in ENQUIRIES, hands_full)]

    def _find_effects(self, answer: str, typed_tool: str, sight: Sight) -> Iterator[tuple[int, Event]]:
        """Each with its position in the answer."""
        for verb, pattern in self._effects.items():
            for found in pattern.finditer(answer):
                thing = self._names[found["thing"].lower()]
                if verb in ("put", "insert"):
                    other = self._names[found["other"].lower()]
                elif verb == "cook":
                    kind = APPLIANCES.get(_COOKED.get(found["way"], ""))
                    other = next((name for name, seen in sight.things.items() if seen.kind == kind), typed_tool)
                else:
                    other = KNIFE if verb in CUTS else self._keys.get(thing, "") if verb.endswith("lock") else ""
                yield found.start(), Event(verb, thing, other)


def _meant(typed: str, sight: Sight) -> str:
    """The thing in sight whose name is most like the typed words, or else those words."""
    words = set(typed.split())
    shared = {name: len(words & set(name.lower().split())) for name in sight.things}
    best = max(shared, key=lambda name: (shared[name], -len(name)), default=None)
    return best if best and shared[best] else typed
