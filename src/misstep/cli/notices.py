"""The library speaks through logging, and the command line prints that on standard error."""

import logging
import sys

from misstep.io.text import printable


class _Notices(logging.Handler):
    """Standard error is looked up each time, since a progress bar wraps it."""

    def emit(self, record: logging.LogRecord) -> None:
        prefix = "warning: " if record.levelno >= logging.WARNING else ""
        print(prefix + printable(record.getMessage()), file=sys.stderr)


_NOTICES = _Notices()


def print_notices() -> None:
    logger = logging.getLogger("misstep")
    logger.addHandler(_NOTICES)
    logger.setLevel(logging.INFO)
