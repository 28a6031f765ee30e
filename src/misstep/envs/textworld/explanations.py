"""Says what a command did, as a phrase that follows the command in a verdict's reason."""

from misstep.envs.textworld.events import CUTS, ENQUIRIES, Event
from misstep.envs.textworld.notes import Notes

_PAST = {
    "look": "looked around this room",
    "inventory": "listed the things in hand",
    "goal": "asked for the goal",
    "help": "asked for help",
    "examine": "examined the {}",
    "search": "searched the {}",
    "look under": "looked under the {}",
    "take": "took the {}",
    "drop": "dropped the {}",
    "put": "put down the {}",
    "insert": "put down the {}",
    "open": "opened the {}",
    "close": "closed the {}",
    "lock": "locked the {}",
    "eat": "ate the {}",
    "drink": "drank the {}",
    "cook": "cooked the {}",
    "slice": "sliced the {}",
    "dice": "diced the {}",
    "chop": "chopped the {}",
}
_LONGEST_QUOTE = 100


def explanation(event: Event | None, text: str, notes: Notes, *, first: bool, needed: bool, lost: bool) -> str:
    """`first` is for a first try, or a command that was on offer. `needed` is for a thing that the player must hold."""
    if event is None or not event.done:
        answer = text.partition("\n")[0].rstrip(".")[:_LONGEST_QUOTE]
        return f'{"was tried for the first time" if first else "was refused"} ("{answer}")'
    if event.verb not in _PAST:
        return ""
    deed = _PAST[event.verb].format(event.thing)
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
