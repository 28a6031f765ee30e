"""The demo's tool-calling agents: three scripts that refund broken items in a small shop, and the logs they write."""

import json
import random
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from misstep.errors import InputError
from misstep.io.writing import replacing

SUPPORT_AGENTS = {
    "careful": "makes no mistakes",
    "impatient": "never looks past the first page of a customer's orders",
    "sloppy": "refunds the whole order when only one item broke",
}
READING_TOOLS = ("list_orders", "get_order")
_TASKS = 40
_ORDERS_ON_A_PAGE = 3
_SYSTEM_PROMPT = "You work in customer support for a shop. When an item arrives broken, refund the price of that item."
_ITEMS = "kettle lamp mirror teapot vase clock blender toaster speaker radio fan scale jug tray mug bowl".split()  # noqa: SIM905

Record = dict[str, Any]


@dataclass(frozen=True)
class Complaint:
    """One task. Each of the customer's `orders` has an `order_id`, and `items` with their prices."""

    task_id: str
    customer: str
    item: str
    orders: list[Record]

    @property
    def refund(self) -> Record:
        """The arguments of the one refund that is right."""
        order = next(order for order in self.orders if self.item in order["items"])
        return {"order_id": order["order_id"], "amount": order["items"][self.item]}


def write_support_logs(folder: Path) -> list[Path]:
    """Writes `logs/AGENT.jsonl` in OpenAI's chat format, and `references.jsonl` with each task's expected call.

    Returns the logs' paths.
    """
    complaints = [_complaint(number) for number in range(1, _TASKS + 1)]
    logs = {agent: folder / "logs" / f"{agent}.jsonl" for agent in SUPPORT_AGENTS}
    for agent, path in logs.items():
        _write_lines(path, (_episode(agent, one) for one in complaints))
    references = (
        {"task_id": one.task_id, "calls": [{"tool": "refund", "arguments": one.refund}]} for one in complaints
    )
    _write_lines(folder / "references.jsonl", references)
    return list(logs.values())


def _write_lines(path: Path, records: Iterable[Record]) -> None:
    content = "".join(f"{json.dumps(record)}\n" for record in records).encode()
    if path.exists() and not (path.is_file() and path.read_bytes() == content):
        raise InputError(f"{path} is not the demo's, and would be overwritten. Name another folder with --out.")
    with replacing(path) as draft:
        draft.write_bytes(content)


def _complaint(number: int) -> Complaint:
    generator = random.Random(number)
    items, orders = generator.sample(_ITEMS, len(_ITEMS)), []
    for code in generator.sample(range(1000, 10000), 2 * _ORDERS_ON_A_PAGE):
        prices = {items.pop(): generator.randrange(8, 90) for _ in range(generator.choice((1, 2)))}
        orders.append({"order_id": f"A{code}", "items": prices})
    broken = generator.choice(list(generator.choice(orders)["items"]))
    return Complaint(f"refund-{number:02}", f"C{generator.randrange(100, 1000)}", broken, orders)


class _Conversation:
    """The shop's tools, which log each call and its result."""

    def __init__(self, complaint: Complaint) -> None:
        request = f"I am customer {complaint.customer}. The {complaint.item} that you sent me arrived broken."
        self.complaint = complaint
        self.messages: list[Record] = [
            {"role": "system", "content": _SYSTEM_PROMPT},
            {"role": "user", "content": request},
        ]
        self.refunds: list[Record] = []

    def list_orders(self, thought: str, page: int) -> list[Record]:
        orders = self.complaint.orders[(page - 1) * _ORDERS_ON_A_PAGE : page * _ORDERS_ON_A_PAGE]
        listed = [{"order_id": order["order_id"], "items": list(order["items"])} for order in orders]
        arguments = {"customer": self.complaint.customer, "page": page}
        self._log(thought, "list_orders", arguments, {"page": page, "pages": 2, "orders": listed})
        return listed

    def get_order(self, thought: str, order_id: str) -> Record:
        order = next(order for order in self.complaint.orders if order["order_id"] == order_id)
        details = order | {"total": sum(order["items"].values())}
        self._log(thought, "get_order", {"order_id": order_id}, details)
        return details

    def refund(self, thought: str, order_id: str, amount: int) -> None:
        self.refunds.append({"order_id": order_id, "amount": amount})
        self._log(thought, "refund", self.refunds[-1], {"status": "refunded"})

    def reply(self, text: str) -> None:
        self.messages.append({"role": "assistant", "content": text})

    def _log(self, thought: str, tool: str, arguments: Record, result: Record) -> None:
        call_id = f"call_{len(self.messages) // 2}"
        call = {"id": call_id, "type": "function", "function": {"name": tool, "arguments": json.dumps(arguments)}}
        self.messages.append({"role": "assistant", "content": thought, "tool_calls": [call]})
        self.messages.append({"role": "tool", "tool_call_id": call_id, "content": json.dumps(result)})


def _episode(agent: str, complaint: Complaint) -> Record:
    """The shop decides the outcome, from the refunds that it was asked to pay."""
    chat, item = _Conversation(complaint), complaint.item
    orders = chat.list_orders(f"I will look for the {item} among your orders.", page=1)
    if agent != "impatient" and not any(item in order["items"] for order in orders):
        orders = chat.list_orders("It is not on the first page, so I will try the next.", page=2)
    if order_id := next((order["order_id"] for order in orders if item in order["items"]), None):
        order = chat.get_order("That is the order. I will check what you paid.", order_id)
        amount = order["total"] if agent == "sloppy" else order["items"][item]
        chat.refund("I will refund it now.", order_id, amount)
        chat.reply(f"I have refunded ${amount} for the {item}.")
    else:
        chat.reply(f"Sorry, I could not find an order with a {item}, so I am unable to refund it.")
    success = chat.refunds == [complaint.refund]
    return {"agent": agent, "task_id": complaint.task_id, "success": success, "messages": chat.messages}
