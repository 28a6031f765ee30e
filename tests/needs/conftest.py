import pytest

from misstep.scoring.diagnosing import diagnose_logs
from tests.support.logs import save


@pytest.fixture
def diagnose(tmp_path):
    """Gives the columns of one failed episode, from its steps as (tool, arguments, result) and its references."""

    def run(steps, *references, options=None, **fields):
        listed = [{"tool": tool, "arguments": arguments, "observation": result} for tool, arguments, result in steps]
        episode = {"id": "t", "task": "Help me.", "success": False, "steps": listed, "final_answer": "Done."} | fields
        save(tmp_path / "references.jsonl", [{"id": "t"} | reference for reference in references])
        log = save(tmp_path / "log.jsonl", [episode])
        [found] = diagnose_logs([log], references=tmp_path / "references.jsonl", **options or {})
        return found.columns

    return run
