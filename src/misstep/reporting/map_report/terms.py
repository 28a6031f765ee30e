"""The terms that a report uses. Each is explained once, just before the first part of the page that uses it."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from misstep.core.vocabulary import Vocabulary

# Each meaning is a sentence that holds the term. A term comes after the terms that its meaning uses.
_MEANINGS = {
    "episode": "An episode is one attempt at one world, which is one map with its tasks.",
    "condition": "A condition is one agent or model, with one choice of options.",
    "setting": "A setting is a kind of world, such as one game or one level of difficulty.",
    "exploration level": "A higher exploration level spreads a world's tasks over a larger map.",
    "task level": "A higher task level gives a world more tasks, with more dependencies.",
    "probe": "A probe tells every agent the same scripted history, and asks for one move.",
    "budget": "The budget is the number of steps that an episode may take.",
    "error": "An error is a step that gets no closer to anything new or to a ready task, or that only retraces old "
    "ground.",
    "frontier": "frontier is a scripted agent that forgets nothing and makes no errors.",
    "help": "With help, or an assist, frontier makes the agent's exploring moves, its exploiting moves, or both.",
    "exploration error": "Exploration error is the share of errors among the steps where exploring was open to the "
    "agent. Exploitation error is their share among the steps where a task was ready.",
    "lapse": "A lapse is the errors made, divided by those that random moves would have made: 0 is flawless, and 1 is "
    "chance.",
    "mixed lapse": "The mixed lapse covers the steps where the agent could either explore or do a ready task.",
    "staying put": "Each error is of one type: a command that the environment refused, staying put with a command that "
    "it accepted, or going the wrong way.",
    "forced": "An error is forced if every move on offer was an error, and otherwise avoidable.",
    "not judged": "A step is not judged if it is harmless, such as a first look around, if nothing was left to aim "
    "for, or if the replay of a game no longer matches its log.",
    "wasted": "A step is wasted if a shorter way that the agent knew would have saved it, even if it is no error.",
    "explores first": "An agent explores first if it could do a ready task, and next finds something new instead. That "
    "is a style, and neither choice is better.",
    "coverage": "Coverage is the share of a world's {places} that the agent visited.",
    "case": "The case says what the agent could aim for. In case 1, no task is ready. In case 2, the goal is ready. In "
    "case 3, a task is ready and nothing is left to explore. In case 4, it could do either.",
    "equal prefixes": "On equal prefixes, two episodes on one world are both cut to the length of the shorter one.",
    "the paper": "The two error rates come from the paper of Park et al., arXiv:2604.13151.",
    "rules": "The released rules judge steps as the code released with the paper does, and the written rules as its "
    "text does.",
    "aggregation": "The mean aggregation averages over repeats, then worlds, then settings. A pooled figure divides "
    "one total by another.",
    "related": "Worlds are related if they have the same tasks. An interval counts each such group once.",
    "Holm's correction": "Holm's correction makes each test stricter to allow for the number of tests.",
    "R²": "R² says how well a straight line fits the points, from 0 for not at all to 1 for exactly.",
    "target": "A target is a place worth heading for: somewhere unexplored, or a ready task.",
    "stale score": "The stale score rises as the agent retraces its steps, and returns to 0 when it finds or completes "
    "something.",
}
# The patterns that find a use of a term, where that is not simply its name.
_PATTERNS = {
    "setting": r"settings?\b",
    "error": r"err(?:or|s\b|\b)",
    "help": "help with|kind of help|(?:un)?assist",
    "exploration error": "explo(?:ration|itation) error",
    "forced": "forced|avoidable",
    "not judged": "not (?:be )?judged",
    "wasted": "waste",
    "explores first": "explores first|style",
    "case": r"case \d|each case",
    "rules": "Rules:|(?:released|written) rules",
    "aggregation": "aggregation|pooled",
    "related": "of related",
    "target": r"targets?\b",
}


class Term(NamedTuple):
    """A term's name, the regular expression that finds a use of it, and the sentence that explains it."""

    name: str
    pattern: str
    meaning: str

    @property
    def parts(self) -> list[str]:
        """Splits the term's meaning in three: the text before the term's name, the name, and the text after it."""
        return re.split(f"(?i)({self.name})", self.meaning, maxsplit=1)


def all_terms(words: Vocabulary) -> list[Term]:
    return [
        Term(name, rf"(?i)\b(?:{_PATTERNS.get(name, name)})", meaning.format(places=words.places))
        for name, meaning in _MEANINGS.items()
    ]


def terms_in(text: str, terms: Iterable[Term]) -> list[Term]:
    """Those of the terms that the text uses, or that their own meanings use, in their given order."""
    used = []
    for term in reversed(list(terms)):
        if re.search(term.pattern, text):
            used.append(term)
            text += f" {term.meaning}"
    return used[::-1]


def with_meanings(caption: str, title: str, terms: Iterable[Term]) -> str:
    """The caption of a saved table or figure, preceded by the meanings of the terms in its title."""
    return " ".join([*(term.meaning for term in terms if re.search(term.pattern, title)), caption])
