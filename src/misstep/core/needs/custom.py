"""A need that the user wrote: what the agent has to see, and what it then has to do."""

from collections.abc import Sequence
from dataclasses import dataclass

from misstep.core.diagnosis import Evidence, NeedReading
from misstep.core.needs.calls import ExpectedCall
from misstep.core.needs.readings import last_step, reading
from misstep.core.needs.record import EpisodeRecord, flat_text, one_line


@dataclass(frozen=True)
class CustomNeed:
    name: str
    see: Sequence[str | ExpectedCall]
    do: str | ExpectedCall | None

    def read(self, record: EpisodeRecord) -> NeedReading:
        evidence = [Evidence(text=str(item), step=_seen_at(item, record)) for item in self.see]
        found_step = last_step(evidence)
        if isinstance(self.do, ExpectedCall):
            met_step, miss = self.do.first_step(record), self.do.nearest_miss(record)
            return reading(self.name, "custom", evidence, found_step, met_step, self.do.tool, miss)
        return reading(self.name, "custom", evidence, found_step, _said_at(self.do, record) if self.do else found_step)


def _seen_at(item: str | ExpectedCall, record: EpisodeRecord) -> int | None:
    if isinstance(item, str):
        return record.first_shown(item)
    return next(
        (one.number for one in record.steps if item.is_made_by(one) and one.was_seen and one.call.answered), None
    )


def _said_at(text: str, record: EpisodeRecord) -> int | None:
    """The first action that did not fail, or reply, that holds the text. A thought around an action is neither."""
    said = [
        (one.number, f"{one.call.tool or ''} {flat_text(one.call.arguments)}") for one in record.steps if not one.failed
    ]
    said += [(step, turn.text) for step, turn in record.replies if all(call.tool for call in turn.calls)]
    return min((step for step, words in said if one_line(text) in one_line(words)), default=None)
