"""What every page is built from: its assets, colours, content security policy and templates."""

import base64
import hashlib
from importlib.resources import files

import jinja2
from markupsafe import Markup

from misstep.io.text import printable
from misstep.reporting import colours
from misstep.reporting.table import Measure, ResultTable, entry_text
from misstep.reporting.table_formats import name_pieces


def asset(name: str) -> str:
    return (files("misstep.reporting") / "assets" / name).read_text(encoding="utf-8")


def colour_variables() -> str:
    """The colours of the maps and figures, as CSS variables. Those of the page itself are in page.css."""
    named = {**colours.KINDS, **colours.MAP, "wasted": colours.WASTED}
    for state, parts in colours.TASK_STATES.items():
        named |= dict(zip((state, f"{state}-line", f"{state}-text"), parts, strict=True))
    return f":root {{ {' '.join(f'--{name}: {colour};' for name, colour in named.items())} }}\n"


def policy(script: str, style: str) -> str:
    """A content security policy that allows this script and this style sheet, and loads nothing."""
    return (
        f"default-src 'none'; script-src {_hash(script)}; style-src {_hash(style)}; img-src data:; "
        "base-uri 'none'; form-action 'none'"
    )


def template(text: str) -> jinja2.Template:
    """A template that escapes its values, and can import the macros in assets/, such as those of sheet.html."""
    environment = jinja2.Environment(
        loader=jinja2.FunctionLoader(asset),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=lambda value: printable(value) if type(value) is str else value,
    )
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    environment.filters["breakable"] = lambda entry: Markup("<wbr>").join(name_pieces(entry_text(entry)))
    environment.tests["measure"] = lambda entry: isinstance(entry, Measure)
    environment.tests["sheet"] = lambda item: isinstance(item, ResultTable)
    return environment.from_string(text)


def _hash(text: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()}'"
