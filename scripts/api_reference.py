"""A MkDocs hook that fills in the API reference, so that docs/api.md stays readable as Markdown.

Each name in the page's tables gets an entry from its docstring. A class shows only the methods that its row lists.
"""

import re

MARKER = "<!-- docstrings -->"


def on_page_markdown(markdown: str, **_: object) -> str:
    entries = []
    for names, description in re.findall(r"^\| (`misstep\.[^|]*)\|(.*)", markdown, re.MULTILINE):
        methods = re.findall(r"`(\w+)\(\)`", description)
        for name in re.findall(r"misstep[.\w]+", names):
            entries.append(f"::: {name}\n    options:\n      members: {methods}\n")
    return markdown.replace(MARKER, "\n".join(entries))
