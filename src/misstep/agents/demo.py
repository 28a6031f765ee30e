"""The demo's scripted agents: five that walk a grid, and three that refund broken items in a shop and write logs."""

import json
import random
from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple

from misstep.errors import InputError
from misstep.io.writing import replacing

# The three flawed agents succeed about equally often, and fail for different reasons.
GRID_AGENTS = {
    "flawless": "frontier",
    "poor at exploring": "noisy:explore=0.7,exploit=0,mixed=0",
    "poor at exploiting": "noisy:explore=0,exploit=1,mixed=0",
    "forgetful": "forgetful:k=8",
    "random": "random",
}
_SUPPORT_AGENTS = {
    "careful": "makes no mistakes",
    "impatient": "never looks past the first page of a customer's orders",
    "sloppy": "refunds the whole order when only one item broke",
}
GRID_PREFACE = (
    "Five scripted agents walk a grid, where they have to find tasks and do them in the right order. They are not "
    "language models. One makes no mistakes, one often wanders when it should look somewhere new, one wanders when it "
    "should go to a task that it has found, one forgets what it saw more than eight steps ago, and one moves at random."
)
SUPPORT_PREFACE = (
    "Three scripted agents call a shop's tools to refund an item that arrived broken. They are not language models. "
    + " ".join(f"The {name} one {habit}." for name, habit in _SUPPORT_AGENTS.items())
    + " misstep was not told this: it read only their chat logs, and the refund that each task expects."
)
READING_TOOLS = ("list_orders", "get_order")
_TASKS = 40
_ORDERS_ON_A_PAGE = 3
_SYSTEM_PROMPT = "You work in customer support for a shop. When an item arrives broken, refund the price of that item."
_ITEMS = "kettle lamp mirror teapot vase clock blender toaster speaker radio fan scale jug tray mug bowl".split()  # noqa: SIM905

Record = dict[str, Any]


class Complaint(NamedTuple):
    """One task. Each of the customer's `orders` has an `order_id`, and `items` with their prices.

    `refund` holds the arguments of the one refund that is right.
    """

    task_id: str
    customer: str
    item: str
    orders: list[Record]
    refund: Record


def write_support_logs(folder: Path) -> list[Path]:
    """Writes `logs/AGENT.jsonl` in OpenAI's chat format, and `references.jsonl` with each task's expected call.

    Returns the logs' paths.
    """
    complaints = [_complaint(number) for number in range(1, _TASKS + 1)]
    logs = {agent: folder / "logs" / f"{agent}.jsonl" for agent in _SUPPORT_AGENTS}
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
    items, orders = generator.sample(_ITEMS, len(_ITEMS)), list[Record]()
    for code in generator.sample(range(1000, 10000), 2 * _ORDERS_ON_A_PAGE):
        prices = {items.pop(): generator.randrange(8, 90) for _ in range(generator.choice((1, 2)))}
        orders.append({"order_id": f"A{code}", "items": prices})
    order = generator.choice(orders)
    broken = generator.choice(list(order["items"]))
    refund = {"order_id": order["order_id"], "amount": order["items"][broken]}
    return Complaint(f"refund-{number:02}", f"C{generator.randrange(100, 1000)}", broken, orders, refund)


def _episode(agent: str, complaint: Complaint) -> Record:
    """Plays one task, and returns its log. It is a success only if the agent asked for the right refund."""
    item, refund = complaint.item, None
    request = f"I am customer {complaint.customer}. The {item} that you sent me arrived broken."
    messages: list[Record] = [{"role": "system", "content": _SYSTEM_PROMPT}, {"role": "user", "content": request}]

    def log_call(thought: str, tool: str, arguments: Record, result: Record) -> None:
        call_id = f"call_{len(messages) // 2}"
        call = {"id": call_id, "type": "function", "function": {"name": tool, "arguments": json.dumps(arguments)}}
        messages.append({"role": "assistant", "content": thought, "tool_calls": [call]})
        messages.append({"role": "tool", "tool_call_id": call_id, "content": json.dumps(result)})

    def search(thought: str, page: int) -> Record | None:
        orders = complaint.orders[(page - 1) * _ORDERS_ON_A_PAGE : page * _ORDERS_ON_A_PAGE]
        listed = [{"order_id": order["order_id"], "items": list(order["items"])} for order in orders]
        arguments = {"customer": complaint.customer, "page": page}
        log_call(thought, "list_orders", arguments, {"page": page, "pages": 2, "orders": listed})
        return next((order for order in orders if item in order["items"]), None)

    order = search(f"I will look for the {item} among your orders.", page=1)
    if not order and agent != "impatient":
        order = search("It is not on the first page, so I will try the next.", page=2)
    reply = f"Sorry, I could not find an order with a {item}, so I am unable to refund it."
    if order:
        which, total = {"order_id": order["order_id"]}, sum(order["items"].values())
        log_call("That is the order. I will check what you paid.", "get_order", which, order | {"total": total})
        refund = which | {"amount": total if agent == "sloppy" else order["items"][item]}
        log_call("I will refund it now.", "refund", refund, {"status": "refunded"})
        reply = f"I have refunded ${refund['amount']} for the {item}."
    messages.append({"role": "assistant", "content": reply})
    return {"agent": agent, "task_id": complaint.task_id, "success": refund == complaint.refund, "messages": messages}
