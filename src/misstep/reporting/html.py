"""Writes a page: one HTML file that holds its own scripts, styles and data, and may load nothing else."""

import base64
import hashlib
import re
import zlib
from collections.abc import Iterable, Sequence
from importlib.resources import files
from pathlib import Path
from typing import Any

import jinja2
from markupsafe import Markup

from misstep.io.text import count, printable
from misstep.io.writing import replacing
from misstep.loops.secrets import masked
from misstep.reporting import colours
from misstep.reporting.table import Measure, ResultTable, entry_text, name_pieces
from misstep.version import VERSION


def write_page(path: Path, template: str, assets: Sequence[str], names: Iterable[str], **values: Any) -> None:
    """Fills a template from assets/ with the `values`, which are escaped, and writes the result.

    `assets` names the page's style sheets and scripts. The scripts share one scope, in that order. `names` are the
    agents' names, which are set in bold in sentences.
    """
    script = "".join(_asset(name) for name in ("dom.js", *assets) if name.endswith(".js"))
    style = _colour_variables() + "".join(_asset(name) for name in ("page.css", *assets) if name.endswith(".css"))
    any_name = "|".join(map(re.escape, sorted(names, key=len, reverse=True))) or "(?!)"
    environment = jinja2.Environment(
        loader=jinja2.FunctionLoader(_asset),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=lambda value: printable(value) if type(value) is str else value,
    )
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    environment.filters |= {
        "breakable": lambda entry: Markup("<wbr>").join(name_pieces(entry_text(entry))),
        "counted": count,
        "masked": masked,
        # "A random move" and "1 is random" do not name the agent `random`.
        "split_at_names": re.compile(rf"(?<!\S)(?<! a )(?<!\d is )({any_name})(?=[,.:]?(?:\s|$))").split,
    }
    environment.tests["measure"] = lambda entry: isinstance(entry, Measure)
    environment.tests["table"] = lambda item: isinstance(item, ResultTable)
    values |= {"script": script, "style": style, "sha256": _sha256, "version": VERSION}
    with replacing(path) as draft, draft.open("w", encoding="utf-8", newline="") as file:
        file.writelines(environment.get_template(template).generate(values))


def pack(json_text: str) -> str:
    """A chunk of the page's data, compressed and in base 64. `readChunk` in dom.js unpacks it when it is needed."""
    return base64.b64encode(zlib.compress(json_text.encode(errors="replace"))).decode()


def _asset(name: str) -> str:
    return (files("misstep.reporting") / "assets" / name).read_text(encoding="utf-8")


def _colour_variables() -> str:
    """The colours of the maps and figures, as CSS variables. Those of the page itself are in page.css."""
    named = {**colours.KINDS, **colours.MAP, "wasted": colours.WASTED}
    for state, parts in colours.TASK_STATES.items():
        named |= dict(zip((state, f"{state}-line", f"{state}-text"), parts, strict=True))
    return f":root {{ {' '.join(f'--{name}: {colour};' for name, colour in named.items())} }}\n"


def _sha256(text: str) -> str:
    return base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()
