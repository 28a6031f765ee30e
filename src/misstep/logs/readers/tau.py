"""The results of tau-bench and tau2-bench.

tau2-bench was checked against its message types at 21c9206, and a real run of its airline domain.
"""

from collections.abc import Iterable, Mapping

from misstep.logs.conversation import MessageParser
from misstep.logs.readers.messages import Messages
from misstep.logs.values import Json, field, objects, required_objects, without, word


class TauBench(Messages):
    format = "tau-bench"
    title = "tau-bench and tau2-bench results"
    keys = ("traj",)

    @classmethod
    def knows(cls, record: Json) -> bool:
        return "traj" in record and "reward" in record

    def read(self, record: Json) -> None:
        super().read(record)
        if isinstance(actions := field(record, "info", "task", "actions"), list):
            self.finished[-1].episode.reference = {"actions": actions}


class Tau2Bench(Messages):
    format = "tau2-bench"
    title = TauBench.title
    _tasks: Mapping[str | None, Json] = {}

    @classmethod
    def knows(cls, record: Json) -> bool:
        if "simulations" in record or "simulation_index" in record:
            return "tasks" in record or any("messages" in run for run in objects(record.get("simulations")))
        return (
            "task_id" in record and "messages" in record and ("reward_info" in record or "termination_reason" in record)
        )

    def read(self, record: Json) -> None:
        if "messages" in record:
            self._read_simulation(record)
            return
        self._tasks = {word(task.get("id")): task for task in objects(record.get("tasks"))}
        for simulation in required_objects(record, "simulations") if record.get("simulations") else ():
            self._read_simulation(simulation)

    def _read_simulation(self, record: Json) -> None:
        messages = required_objects(record, "messages") if record.get("messages") else []
        builder = self.whole_episode(
            record, "/".join(filter(None, map(word, map(record.get, ("task_id", "trial"))))) or None
        )
        if criteria := field(self._tasks.get(builder.episode.task_id), "evaluation_criteria"):
            builder.episode.reference = {"actions": field(criteria, "actions") or []}
        if record.get("ticks") and not messages:
            builder.misread("a voice simulation's 'ticks'")
        first = messages[0] if messages else {}
        if first.get("role") == "assistant" and not first.get("usage") and not first.get("tool_calls"):
            messages = messages[1:]  # a fixed greeting, which no model wrote
        builder.has_calls = True  # so that a reply to the customer is no step, even where no tool was called
        self.add(MessageParser(builder), messages)

    def translate(self, message: Json) -> Iterable[Json]:
        """Leaves out the calls of the simulated user, who has tools too, and their results."""
        if message.get("role") == "tool":
            results = objects(message.get("tool_messages")) or [message]
            return [{"tool_call_id": one.get("id"), **one} for one in results if one.get("requestor") != "user"]
        if message.get("role") == "user":
            return [without(message, "tool_calls")] if message.get("content") else []
        return [message]
