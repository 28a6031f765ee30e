"""Turns a task's reference (a patch, calls, an answer or the user's own needs) into a list of needs."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from misstep.core.needs.answers import AnswerNeed, is_final, plain_words
from misstep.core.needs.calls import CallNeed, CustomNeed, ExpectedCall, ToolKinds
from misstep.core.needs.files import file_needs
from misstep.core.needs.record import EpisodeRecord, Need
from misstep.errors import InputError, check_choice

CALLS = ("calls", "actions", "expected_calls")
ANSWERS = ("answer", "answers", "target", "golden_answers")
KINDS = ("patch", *CALLS, *ANSWERS, "needs")
_TOOLS, _ARGUMENTS = ("tool", "name"), ("arguments", "kwargs", "args")


@dataclass
class Reference:
    tools: ToolKinds
    needs: list[Need] = field(default_factory=list)
    calls: list[ExpectedCall] | None = None  # if it lists calls, any other change is unwanted


def read_reference(record: Mapping[str, Any], tools: ToolKinds) -> Reference:
    """Reads one record of a references file. If it has several kinds of reference, it has the needs of them all."""
    if all(record.get(kind) is None for kind in KINDS):
        raise InputError(f"a reference needs a patch, calls, an answer or needs, and this has {', '.join(record)}.")
    own = [_custom_need(need, number) for number, need in enumerate(_listed(record, ("needs",)), 1)]
    changing = [*_texts(record, ("changing",)), *(need.do.tool for need in own if isinstance(need.do, ExpectedCall))]
    reference = Reference(replace(tools, changing=[*tools.changing, *changing]), list(own))
    evidence = _texts(record, ("evidence",))
    if (patch := record.get("patch")) is not None:
        if not isinstance(patch, str) or not ("\n+++ " in patch or patch.startswith("diff --git ")):
            raise InputError("the patch is not a unified diff, which has the lines '--- a/FILE' and '+++ b/FILE'.")
        reference.needs += file_needs(patch)
    if _first(record, CALLS) is not None:
        calls = _expected_calls(_listed(record, CALLS))
        reference.needs += [CallNeed(call, evidence, calls) for call in calls if reference.tools.changes(call.tool)]
        reference.calls = calls + [need.do for need in own if isinstance(need.do, ExpectedCall)]
    if _first(record, ANSWERS) is not None:
        if not (accepted := [text for text in _texts(record, ANSWERS) if plain_words(text).strip()]):
            raise InputError("the answer has no letter or digit to look for.")
        reference.needs.append(AnswerNeed(accepted, evidence))
    return reference


def reference_from(success: EpisodeRecord, tools: ToolKinds) -> Reference:
    """A successful episode as a reference: its patch, or else its calls that did not fail."""
    if success.episode.patch:
        return Reference(tools, list(file_needs(success.episode.patch)))
    made = (ExpectedCall(step.tool, step.arguments or {}) for step in success.steps if not step.failed)
    calls = list({str(call): call for call in made if tools.changes(call.tool) and not is_final(call.tool)}.values())
    return Reference(tools, [CallNeed(call, (), calls) for call in calls], calls)


def _first(record: Mapping[str, Any], keys: tuple[str, ...]) -> Any:
    return next((record[key] for key in keys if record.get(key) is not None), None)


def _listed(record: Mapping[str, Any], keys: tuple[str, ...]) -> list[Any]:
    value = _first(record, keys)
    return [] if value is None else value if isinstance(value, list) else [value]


def _texts(record: Mapping[str, Any], keys: tuple[str, ...]) -> list[str]:
    return [_text(item, keys[0]) for item in _listed(record, keys)]


def _text(value: object, what: str) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    if not isinstance(value, str | int | float) or not str(value).strip():
        raise InputError(f"{what} must be a text or a list of texts, and holds {value!r:.60}.")
    return str(int(value) if isinstance(value, float) and value.is_integer() else value)


def _expected_calls(listed: list[Any]) -> list[ExpectedCall]:
    """The calls that the agent has to make. tau2-bench also lists the simulated user's, which are left out."""
    own = (call for call in listed if not (isinstance(call, Mapping) and call.get("requestor") == "user"))
    return [_expected_call(call) for call in own]


def _expected_call(call: object) -> ExpectedCall:
    tool = _first(call, _TOOLS) if isinstance(call, Mapping) else None
    if not isinstance(call, Mapping) or not isinstance(tool, str) or not tool:
        raise InputError(f'a call is such as {{"tool": "refund", "arguments": {{"order": "A17"}}}}, not {call!r:.60}.')
    arguments = _first(call, _ARGUMENTS)
    if arguments is None and (other := next((key for key in call if isinstance(call[key], Mapping)), None)):
        raise InputError(f"the call of {tool} has {other!r}. If those are its arguments, name them 'arguments'.")
    if isinstance(compared := call.get("compare_args"), list) and isinstance(arguments, Mapping):
        arguments = {name: value for name, value in arguments.items() if name in compared}
    return ExpectedCall(tool.strip(), {} if arguments is None else arguments)


def _custom_need(need: object, number: int) -> CustomNeed:
    if not isinstance(need, Mapping) or not (need.get("see") or need.get("do")):
        raise InputError(f'need {number} must be such as {{"name": ..., "see": [...], "do": ...}}, with see or do.')
    for key in need:
        check_choice(f"field of need {number}", key, ("name", "see", "do"))
    see = [_text_or_call(item, "see") for item in _listed(need, ("see",))]
    do = None if need.get("do") is None else _text_or_call(need["do"], "do")
    return CustomNeed(str(need.get("name") or do or see[0]), see, do)


def _text_or_call(value: object, what: str) -> str | ExpectedCall:
    return _expected_call(value) if isinstance(value, Mapping) else _text(value, what)
