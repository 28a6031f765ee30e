"""Reads TOML into values that JSON can hold."""

import json
import re
import tomllib
from typing import Any

from misstep.errors import InputError
from misstep.io.json_text import TOO_DEEP, parse_json
from misstep.io.lines import at
from misstep.limits import MAX_NESTING, check_limit

MAX_TOML_CHARS = 2_000_000
# tomllib's time and memory grow with the square of a key's parts.
_LONG_DOTTED_KEY = re.compile(rf"""^[ \t\[]*+(?:[\w"'-]++[ \t]*+\.[ \t]*+){{{MAX_NESTING}}}""", re.MULTILINE)


def toml_document(text: str, name: str) -> Any:
    with at(name):
        check_limit("characters of TOML", len(text), MAX_TOML_CHARS)
        if _LONG_DOTTED_KEY.search(text):
            raise InputError(TOO_DEEP)
        try:
            return parse_json(json.dumps(tomllib.loads(text), default=str))  # dates become text
        except RecursionError:
            raise InputError(TOO_DEEP) from None
        except InputError:
            raise
        except ValueError as error:
            raise InputError(f"not valid TOML: {error}. Text needs quotes, as do names with spaces.") from None
