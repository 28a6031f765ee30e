"""Checks whether the agent was shown an expected answer, and whether it gave it."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass

from misstep.core.diagnosis import Evidence, NeedReading
from misstep.core.needs.record import EpisodeRecord, flat_text, last_step, reading

# Chinese, Japanese and Thai have no spaces, so each of their characters counts as a word.
# A number keeps its sign and its decimals, since neither -5 nor 3.5 is 5.
_WORD = re.compile(
    r"(?:(?<![^\s(\[=:])-)?\d+(?:\.\d+)?(?!\w)|"
    r"[\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff]|[^\W_\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff]+"
)
_NEEDLESS = re.compile(r"(?<=\d)(?:,(?=\d{3}\b)|\.0+\b(?!\.\d))")  # as in 1,000.00


@dataclass(frozen=True)
class AnswerNeed:
    accepted: Sequence[str]
    evidence: Sequence[str]  # if empty, the answer itself is the evidence

    def read(self, record: EpisodeRecord) -> NeedReading | None:
        accepted, task = [plain_words(answer) for answer in self.accepted], plain_words(record.episode.task)
        if not self.evidence and any(answer in (" yes ", " no ") or answer in task for answer in accepted):
            return None
        shown = [(step, plain_words(text)) for step, text in record.passages]
        evidence = [
            Evidence(text=text, step=_first_step(shown, [plain_words(text)])) for text in self.evidence or self.accepted
        ]
        if not self.evidence:  # any one of the answers will do
            evidence = [min(evidence, key=lambda one: (one["step"] is None, one["step"] or 0))]
        met_step = _first_step([(step, plain_words(text)) for step, text in self._last_words(record)], accepted)
        return reading(self.accepted[0], "answer", evidence, last_step(evidence), met_step)

    def _last_words(self, record: EpisodeRecord) -> list[tuple[int, str]]:
        """The texts in which to look for the final answer: the last reply, and any call that submitted an answer."""
        if not record.replies:
            return []
        step, turn = record.replies[-1]
        if turn.calls:
            return [(step, flat_text([call.arguments for call in turn.calls]))]
        handed_in = [last for last in record.steps[-1:] if last.call.tool and is_final(last.tool)]
        return [*((last.number, flat_text(last.arguments)) for last in handed_in), (step, turn.text)]


def _first_step(passages: list[tuple[int, str]], any_of: list[str]) -> int | None:
    return next((step for step, passage in passages if any(text in passage for text in any_of)), None)


def is_final(tool: str) -> bool:
    """Whether a call of the tool only ends the episode, or speaks to the user."""
    return bool(
        re.fullmatch(r"final_?(?:answer|result)|finish|submit(?:_?answer)?|answer|respond|done|stop", tool, re.I)
    )


def plain_words(text: str) -> str:
    """Normalises a text to lower-case words with a space around each, so that `in` matches only whole words."""
    text = _NEEDLESS.sub("", unicodedata.normalize("NFKC", text).casefold())
    return f" {' '.join(_WORD.findall(text))} "
