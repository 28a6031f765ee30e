"""Writes the warnings and error messages about one model, and keeps its key out of them and out of stored replies."""

import json
import logging
import re
import warnings
from collections.abc import Iterable
from typing import Any
from urllib.parse import quote, quote_plus
from weakref import WeakSet

from misstep.io.text import printable

_HIDDEN = "[redacted]"
_SHORTEST_REAL_KEY = 8
_LONGEST_QUOTE = 400
_log = logging.getLogger("misstep")
_format_warning = warnings.formatwarning
_with_secrets: WeakSet["Notices"] = WeakSet()


class Notices:
    """The messages about one model. `secrets` are its keys and passwords, which are hidden in any usual encoding."""

    def __init__(self, model_name: str, secrets: Iterable[str]) -> None:
        self._model_name = model_name
        spellings = {form for one in secrets for form in (one, quote(one, ""), quote_plus(one), json.dumps(one)[1:-1])}
        self._secrets = sorted(spellings, key=len, reverse=True)
        self._topics: set[object] = set()
        if self._secrets:
            _with_secrets.add(self)
            warnings.formatwarning = _format_without_secrets

    def about(self, problem: str) -> str:
        return f"model {self._model_name!r}: {problem}"

    def warn_once(self, topic: object, problem: str) -> None:
        if topic not in self._topics:
            self._topics.add(topic)
            _log.warning("%s", self.about(problem))

    def quote(self, words: str) -> str:
        """Shortens text from the provider or the model to one line that is safe to print."""
        words = " ".join(self._redact_all(words).split())
        return printable(words[:_LONGEST_QUOTE] + "..." * (len(words) > _LONGEST_QUOTE))

    def redact(self, reply: str) -> str:
        """Hides the secrets in a reply. A short dummy key such as "none" stays, since hiding it could change a move."""
        for secret in self._secrets:
            if len(secret) >= _SHORTEST_REAL_KEY:
                reply = reply.replace(secret, _HIDDEN)
        return reply

    def redact_record(self, record: logging.LogRecord) -> bool:
        """A logging filter that hides the secrets in another library's messages."""
        record.msg, record.args = self._redact_all(record.getMessage()), None
        return True

    def _redact_all(self, text: str) -> str:
        text = self.redact(text)
        for secret in self._secrets:
            text = re.sub(rf"(?<![\w.]){re.escape(secret)}(?!\w)", _HIDDEN, text)
        return text


def _format_without_secrets(*warning: Any, **more: Any) -> str:
    """Formats a Python warning. One from a provider's library can quote a reply in which the server echoed a key."""
    text = _format_warning(*warning, **more)
    for notices in _with_secrets:
        text = notices.redact(text)
    return text
