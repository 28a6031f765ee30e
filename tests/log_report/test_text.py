"""What is said about one episode, as `show` prints it and as the page holds it."""

import json
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st

import misstep
from misstep.core.logged_episode import LoggedEpisode, ToolCall, Turn
from misstep.reporting.log_report.passages import Marker, passages
from misstep.reporting.terminal.logs import diagnosed_text
from tests.support.log_pages import LONG_RESULT, MARKUP, expecting, step

PATCH = "--- a/{0}\n+++ b/{0}\n@@ -1,2 +1,2 @@\n def function_in_{1}():\n-    return old_{1}_value\n+    return 1\n"


def marked(parts):
    return [span.text for part in parts if not part.fold for span in part.spans if span.needs]


@given(
    st.lists(st.sampled_from(["\n", "\n" * 9, "word ", "x" * 450, "😀", "ID-1 ", "ID-22"]), max_size=60).map("".join),
    st.integers(0, 8),
)
def test_folding_loses_nothing_and_hides_no_evidence(text, first_lines):
    wanted = ["ID-1", "ID-22"]
    parts = passages(text, [Marker.of(one, 1, loosely=False) for one in wanted], first_lines)
    assert "".join(span.text for part in parts for span in part.spans) == text.strip("\n")
    assert sorted(marked(parts)) == [one for one in wanted if one in text]


@pytest.mark.parametrize(
    ("result", "evidence", "loosely", "expected"),
    [
        ("12:\tif a  and\n  b:", "if a and b", False, "if a  and\n  b"),
        (json.dumps({"text": 'say "é"\nnow'}), 'say "é" now', False, r"say \"\u00e9\"\nnow"),
        ({"file": {"text": "def f():\n    return 1"}}, "return 1", False, "return 1"),
        ("Parisian life in PARIS, France.", "Paris France", True, "PARIS, France"),
        ("人口は東京が多い", "東京", True, "東京"),
        ("It cost 1,200 dollars", "1200", True, "1,200"),
    ],
)
def test_evidence_is_marked_in_the_form_that_the_agent_saw(result, evidence, loosely, expected):
    assert marked(passages(result, [Marker.of(evidence, 1, loosely=loosely)], 5)) == [expected]


def test_show_lists_the_episodes_with_their_diagnoses(cli, support):
    rows = list(misstep.Run(support / "diagnosis.db").rows())
    lines = cli("show", support / "diagnosis.db", "--agent", "sloppy").out.splitlines()
    numbers = [int(line.split()[0]) for line in lines if "failed" in line and "found, not used" in line]
    assert numbers == [number for number, row in enumerate(rows, 1) if row["failure_cause"] == "not_used"]


def test_show_names_what_could_not_be_read(cli, awkward):
    shown = cli("show", awkward / "run.db").out
    assert "6 episodes of 3 agents, on 5 tasks" in shown
    assert any(line.startswith("Not read:") and "logs.jsonl, line 7" in line for line in shown.splitlines())


def test_show_folds_a_long_result_around_its_evidence_and_a_step_is_whole(cli, awkward):
    shown = cli("show", awkward / "run.db", 1).out
    assert "> | order  ZX-4471 is here" in shown and "  | Error: the end" in shown
    assert "line 100" not in shown and "more lines, which --step 1 shows" in shown
    assert "amount: expected 5, but the agent gave 9" in shown
    whole = cli("show", awkward / "run.db", 1, "--step", 1).out
    assert "\n".join(line[4:] for line in whole.partition("  Result:\n")[2].splitlines()) == LONG_RESULT
    refused = cli("show", awkward / "run.db", 1, "--step", 3)
    assert (refused.code, "has 2 steps, and no step 3" in refused.err) == (2, True)


def test_a_result_cannot_pass_for_a_step_or_control_the_terminal(cli, awkward):
    shown = cli("show", awkward / "run.db", "--task", MARKUP).out
    assert "\x1b" not in shown and "\n  | Step 9" in shown and "\nStep 9" not in shown


def shown(tmp_path, log, reference):
    (tmp_path / "log.jsonl").write_text(json.dumps({"id": "t", "success": False} | log))
    (tmp_path / "references.jsonl").write_text(json.dumps({"id": "t"} | reference))
    misstep.score(tmp_path / "log.jsonl", references=tmp_path / "references.jsonl", out=tmp_path / "run.db")
    return misstep.show(tmp_path / "run.db", 1)


def test_a_patch_names_each_file_and_what_was_never_shown(tmp_path):
    steps = [{"action": "cat a.py", "observation": "def function_in_a():"}, {"action": "exit", "observation": ""}]
    text = shown(tmp_path, {"steps": steps}, {"patch": PATCH.format("a.py", "a") + PATCH.format("b.py", "b")})
    assert "Failed. The agent never found 1 of the task's 2 needs." in text
    assert "Need 1 (found, not used): change the file a.py\n  Found at step 1.\n  The agent did not change this" in text
    assert "Need 2 (never found): change the file b.py\n  The agent was never shown:\n  | def function_in_b():" in text


def test_a_lucky_guess_is_not_said_to_have_seen_its_evidence(tmp_path):
    refund = {"tool": "refund", "arguments": {"order": "ZX-4471"}}
    text = shown(tmp_path, {"steps": [refund | {"observation": "ZX-4471 is refunded"}]}, {"calls": [refund]})
    assert "It counts as found because it was met." in text and "Found at" not in text
    assert "Result, after the agent's last turn:\n  | ZX-4471 is refunded" in text


def test_what_a_subagent_was_shown_is_marked_in_its_own_steps(tmp_path):
    looked = Turn("assistant", calls=[ToolCall("get_order", {}, "order ZX-4471", answered=True)])
    subagent = LoggedEpisode("finder", "log", "plain", [looked], task="Find the order.")
    asked = Turn("assistant", calls=[ToolCall("delegate", {"task": subagent.task}, "Found it.", answered=True)])
    shown(tmp_path, {"steps": [step("delegate", "ZX-4471"), step("finish")]}, expecting("t", "refund", order="ZX-4471"))
    [stored] = misstep.Run(tmp_path / "run.db").episodes()
    diagnosed = stored.diagnosed()
    diagnosed.episode.turns[0], diagnosed.episode.subagents = asked, [subagent]
    text = diagnosed_text(SimpleNamespace(row=stored.row, diagnosed=lambda: diagnosed), 1)
    assert "Subagent finder: step 1 (evidence for need 1)\n  Call to get_order\n  Result:\n> | order ZX-4471" in text


def test_evidence_from_a_user_is_marked_in_that_message(tmp_path):
    said = ["Where do I live?", "Can you give me a hint?", "It is Oslo.", "You live in Bergen."]
    messages = [{"role": ("user", "assistant")[place % 2], "content": text} for place, text in enumerate(said)]
    text = shown(tmp_path, {"messages": messages}, {"answer": "oslo"})
    assert "> | It is Oslo." in text and "The agent's last words do not hold the answer." in text
    assert [text.count(words) for words in said] == [1, 1, 1, 1]
