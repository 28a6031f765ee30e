"""The steps in a smolagents agent's memory, alone or in the result of a run."""

from misstep.logs.actions import action_in
from misstep.logs.builder import EpisodeBuilder
from misstep.logs.readers.base import Reader
from misstep.logs.usage import usage_in
from misstep.logs.values import Json, digest, field, objects, parsed, required_objects, text_of, word, words_in


class Smolagents(Reader):
    format = "smolagents"
    title = "smolagents steps"

    @classmethod
    def knows(cls, record: Json) -> bool:
        return any(map(_is_step, objects(record.get("steps"))[:3] or [record]))

    def read(self, record: Json) -> None:
        if _is_step(record):
            _add_step(self.ongoing(), record)
            return
        steps = required_objects(record, "steps")
        builder = self.whole_episode(record)
        for step in steps:
            _add_step(builder, step)


def _is_step(record: Json) -> bool:
    is_action = "observations" in record and ("model_output" in record or "tool_calls" in record)
    return is_action or "task_images" in record or ("plan" in record and "model_output_message" in record)


def _add_step(builder: EpisodeBuilder, step: Json) -> None:
    if "task" in step:
        builder.user_message(text_of(step["task"]))
        return
    builder.reply(usage=usage_in(step.get("token_usage")))
    builder.say(words_in(step.get("plan") or step.get("model_output")))
    error = step.get("error")
    if "plan" in step or field(error, "type") == "AgentMaxStepsError":
        return
    seen = [text_of(step.get("observations")), text_of(field(error, "message") or error)]
    seen += [digest("image", step["observations_images"])] if step.get("observations_images") else []
    result = "\n".join(filter(None, seen))
    # A call that raised is only in the model's message. Calls that were made together share one observation.
    calls = objects(step.get("tool_calls")) or objects(field(step, "model_output_message", "tool_calls"))
    for call in calls:
        body = call.get("function") or call
        builder.call(None, word(field(body, "name")), parsed(field(body, "arguments")))
    if not calls and result:  # a reply that could not be parsed
        builder.call(None, None, step.get("code_action") or action_in(text_of(step.get("model_output"))).arguments)
    builder.shared_result(result, bool(error))
