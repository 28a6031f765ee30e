"""The Agent Trajectory Interchange Format of Harbor.

Checked against the models in harbor 0.26.0 (ATIF 1.8), and inspect_scout's test fixtures.
"""

from misstep.logs.actions import action_in
from misstep.logs.builder import EpisodeBuilder
from misstep.logs.conversation import add_user_message
from misstep.logs.readers.base import Reader
from misstep.logs.usage import usage_in
from misstep.logs.values import Json, field, objects, parsed, reasoning_in, required_objects, text_of, word, words_in


class Atif(Reader):
    format = "atif"
    title = "ATIF"

    @classmethod
    def knows(cls, record: Json) -> bool:
        if "schema_version" not in record:  # it has a default, so a writer may leave it out
            return "agent" in record and any(
                "step_id" in step and "source" in step for step in objects(record.get("steps"))
            )
        return "steps" in record and str(record["schema_version"]).startswith("ATIF")

    def read(self, record: Json) -> None:
        self._read_trajectory(record, None)

    def _read_trajectory(self, record: Json, parent_id: object) -> None:
        steps = required_objects(record, "steps")
        builder = self.whole_episode(record)
        builder.episode.parent_id = parent_id
        for step in steps:
            if step.get("is_copied_context"):
                continue
            if step.get("source") == "agent":
                _add_step(builder, step)
            elif step.get("source") == "user":
                add_user_message(builder, words_in(step.get("message")))
            elif step.get("source") == "system":
                builder.system_message(words_in(step.get("message")))
                _add_results(builder, step)
            elif step.get("tool_calls") or step.get("observation"):
                builder.misread(f"a step with the source {step.get('source')!r}")
        for subagent in objects(record.get("subagent_trajectories")):
            if "steps" in subagent:
                self._read_trajectory(subagent, builder.episode.id)


def _add_step(builder: EpisodeBuilder, step: Json) -> None:
    builder.reply(usage=usage_in(step.get("metrics")), paid_before=step.get("llm_call_count") == 0)
    builder.say(words_in(step.get("message")), reasoning_in(step))
    calls = objects(step.get("tool_calls"))
    for call in calls:
        builder.call(word(call.get("tool_call_id")), word(call.get("function_name")), parsed(call.get("arguments")))
    if not calls and objects(field(step, "observation", "results")):
        builder.call(None, *action_in(text_of(step.get("message"))))
    _add_results(builder, step)


def _add_results(builder: EpisodeBuilder, step: Json) -> None:
    """Adds a step's results. It also serves for system steps, where some writers put the previous step's results."""
    by_call: dict[str | None, list[str]] = {}
    for result in objects(field(step, "observation", "results")):
        content = result.get("content") or result.get("subagent_trajectory_ref")
        by_call.setdefault(word(result.get("source_call_id")), []).append(text_of(content))
    screen = by_call.pop(None, None)
    for id, texts in by_call.items():
        builder.result(id, "\n".join(texts))
    if screen is not None:
        builder.shared_result("\n".join(screen))
