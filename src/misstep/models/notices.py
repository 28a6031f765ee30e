"""What the user is told about one model. Each thing is said once, and with no key in it."""

import logging
from collections.abc import Iterable

from misstep.io.text import printable
from misstep.models.redaction import Redactor

_LONGEST_QUOTE = 400
_log = logging.getLogger("misstep")


class Notices:
    def __init__(self, name: str, redactor: Redactor) -> None:
        self._name, self._redactor = name, redactor
        self._said: set[object] = set()

    def about(self, problem: str) -> str:
        return f"model {self._name!r}: {problem}"

    def quote(self, words: str) -> str:
        """Words of the provider's or the model's, on one line and harmless in a terminal."""
        words = " ".join(self._redactor.message(words).split())
        return printable(words[:_LONGEST_QUOTE] + "..." * (len(words) > _LONGEST_QUOTE))

    def warn_once(self, topic: object, problem: str) -> None:
        if topic not in self._said:
            self._said.add(topic)
            _log.warning("%s", self.about(problem))

    def pass_on(self, warnings: Iterable[str]) -> None:
        """Takes a library's warnings. Those that begin alike are taken to be the same."""
        for warning in warnings:
            self.warn_once(warning[:40], self.quote(warning))
