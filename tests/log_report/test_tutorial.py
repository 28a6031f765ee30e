"""The tutorial on logs does what it says: its commands run, and print what it quotes."""

import json
import re
import shlex
from functools import partial
from pathlib import Path

import misstep
from tests.support.reports import leave_figures_blank

TUTORIAL = Path(__file__).resolve().parents[2] / "docs" / "diagnose.md"


def test_the_tutorial_leads_from_the_demo_to_a_gate(cli, tmp_path, monkeypatch):
    # The tutorial does not use the demo's run on the grid, which has tests of its own.
    monkeypatch.setattr("misstep.api.demo.run", partial(misstep.run, limit=1))
    leave_figures_blank(monkeypatch)
    monkeypatch.chdir(tmp_path)
    printed, codes = "", []
    for language, block in re.findall(r"^```(\w+)\n(.*?)^```", TUTORIAL.read_text("utf-8"), re.DOTALL | re.MULTILINE):
        for line in block.splitlines():
            if language == "text":
                assert " ".join(line.split()) in " ".join(printed.split())
            elif language == "json":
                quoted = {name: value for name, value in json.loads(line).items() if name != "messages"}
                lines = (line for file in Path().rglob("*.jsonl") for line in file.read_text().splitlines())
                assert any(quoted.items() <= json.loads(line).items() for line in lines)
            elif line.startswith("cd "):
                monkeypatch.chdir(line.removeprefix("cd "))
            else:
                code, printed, errors = cli(*shlex.split(line, comments=True)[1:])
                assert code == int(line.partition("# exits ")[2] or 0), printed + errors
                codes.append(code)
    assert (codes[-3], codes[-1]) == (1, 0)
    assert all(Path(name).stat().st_size for name in ("agents.html", "diagnosis.html", "report.html"))
