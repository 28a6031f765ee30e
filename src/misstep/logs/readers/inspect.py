"""Inspect's logs: a whole log in JSON, or one sample of an `.eval` archive."""

from misstep.logs.builder import EpisodeBuilder
from misstep.logs.conversation import MessageParser
from misstep.logs.metadata import set_outcome
from misstep.logs.readers.base import Reader
from misstep.logs.values import Json, field, objects, required_objects, text_of, whole_number, word

_ATTACHMENT = "attachment://"


class Inspect(Reader):
    format = "inspect"
    title = "Inspect logs (.eval or JSON)"

    @classmethod
    def knows(cls, record: Json) -> bool:
        is_log = isinstance(record.get("eval"), dict) and ("plan" in record or "samples" in record)
        return is_log or ("epoch" in record and "target" in record and "messages" in record)

    def read(self, record: Json) -> None:
        if "epoch" in record:
            self._read_sample(record)
        elif record.get("samples"):
            for sample in required_objects(record, "samples"):
                self._read_sample(sample)

    def _read_sample(self, sample: Json) -> None:
        messages = required_objects(sample, "messages") if "messages" in sample else []
        builder = self.whole_episode(sample, f"{word(sample.get('id'))}/{word(sample.get('epoch')) or 1}")
        scores = sample.get("scores")
        value = field(next(iter(scores.values()), None), "value") if isinstance(scores, dict) else None
        episode = builder.episode
        set_outcome(episode, False if value == "P" else value)  # P is partly correct
        episode.task_id = word(sample.get("id"))
        limit = word(field(sample, "limit", "type"))
        episode.ending = "error" if sample.get("error") else limit and f"{limit} limit"
        if sample.get("target"):
            episode.reference = {"answer": sample["target"]}
        events = objects(sample.get("events"))
        tokens = {
            word(field(choice, "message", "id")): _usage(field(event, "output", "usage"))
            for event in events
            for choice in objects(field(event, "output", "choices"))
        }
        conversation = MessageParser(builder)
        for message in messages:
            conversation.add({**message, "usage": tokens.get(word(message.get("id")) or "")})
        made = {word(call.get("id")) for message in messages for call in objects(message.get("tool_calls"))}
        self._read_subagents(builder, sample, events, made)

    def _read_subagents(self, parent: EpisodeBuilder, sample: Json, events: list[Json], made: set[str | None]) -> None:
        """Adds the calls that are among the sample's events but not its messages, as the episodes of subagents."""
        agents: dict[str | None, Json | None] = {}  # the agent's span around each span
        subagents: dict[str | None, EpisodeBuilder] = {}
        for event in events:
            if event.get("event") == "span_begin":
                is_agent = event.get("type") == "agent"
                agents[word(event.get("id"))] = event if is_agent else agents.get(word(event.get("parent_id")))
            elif event.get("event") == "tool" and word(event.get("id")) not in made:
                agent = agents.get(word(event.get("span_id")))
                if (key := word(field(agent, "id"))) not in subagents:
                    name = f"{parent.episode.id}/{word(field(agent, 'name')) or 'agent'}#{len(subagents) + 1}"
                    subagents[key] = self.whole_episode({}, name)
                    subagents[key].episode.parent_id = parent.episode.id
                error = event.get("error")
                result = _attached(field(error, "message") or event.get("result"), sample)
                subagents[key].reply(word(event.get("call_message_id")))
                subagents[key].step(
                    word(event.get("function")), _attached(event.get("arguments"), sample), text_of(result), bool(error)
                )


def _usage(usage: object) -> Json:
    """Converts Inspect's usage. The input is the total less the output, so that it includes cached tokens."""
    tokens, output = whole_number(field(usage, "total_tokens")), whole_number(field(usage, "output_tokens")) or 0
    cost = field(usage, "total_cost")
    return {} if tokens is None else {"input_tokens": tokens - output, "output_tokens": output, "cost": cost}


def _attached(value: object, sample: Json) -> object:
    """Replaces each `attachment://` link in a value with its text from the sample's attachments."""
    if isinstance(value, dict):
        return {key: _attached(item, sample) for key, item in value.items()}
    if isinstance(value, list):
        return [_attached(item, sample) for item in value]
    if isinstance(value, str) and value.startswith(_ATTACHMENT):
        return field(sample, "attachments", value.removeprefix(_ATTACHMENT)) or value
    return value
