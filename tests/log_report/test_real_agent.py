"""A real pydantic-ai agent loop, whose model is a script behind a loopback server, gets its planted causes.

The logs are what pydantic-ai itself writes, one file for each task. The scripts see only what the agent sends them.
"""

import asyncio
import json
import re
from functools import partial

import pytest
from pydantic_ai import Agent, ModelRetry, UsageLimitExceeded, UsageLimits, capture_run_messages
from pydantic_ai.messages import ModelMessagesTypeAdapter
from pydantic_ai.models.openai import OpenAIChatModel
from pydantic_ai.providers.openai import OpenAIProvider

import misstep
from tests.support.model_servers import ChatServer, Reply

# For each task, a customer, and their invoices with the amount of each. The last is the one that was charged twice.
TASKS = {
    f"case-{number}": (name, {f"INV-{number}{place}7": 12.5 * (number + place) for place in range(1, 4)})
    for number, name in enumerate(("Ada", "Bo", "Cy"), 1)
}
# For each planted habit: whether it succeeds, its diagnosis and its ending.
PLANTED = {
    "direct": (True, "all_met", "finished"),
    "thorough": (True, "all_met", "finished"),
    "corrects-itself": (True, "all_met", "finished"),
    "gives-up": (False, "never_found", "gave_up"),
    "guesses": (False, "never_found", "acted_without_evidence"),
    "wrong-amount": (False, "not_used", "finished"),
    "overreaches": (False, "unwanted_action", "finished"),
    "stuck": (False, "never_found", "unknown"),
}


def call(tool, **arguments):
    return Reply(calls=((tool, json.dumps(arguments)),))


def scripted_model(habit, messages):
    request, *results = (
        one["content"] for one in messages if one["role"] == "user"
    )  # the server's name for results too
    customer = re.search(r"I am (\w+)", request)[1]
    if habit == "stuck" or not results:
        return call("list_invoices", customer=customer, page=1)
    if "closed" in results[-1] or ("refunded" in results[-1] and habit != "overreaches"):
        return "That is done."
    if "refunded" in results[-1]:
        return call("close_account", customer=customer)
    if habit == "gives-up":
        return "I see no double charge. Please contact your bank."
    seen = [invoice for result in results if result.startswith("[") for invoice in json.loads(result)]
    if habit == "guesses":
        return call("refund", invoice=seen[0]["id"], amount=seen[0]["amount"])
    if not (doubled := next((invoice for invoice in seen if invoice["charges"] == 2), None)):
        return call("list_invoices", customer=customer, page=len(results) + 1)
    if habit == "thorough" and len(results) < 2 * len(seen):
        return call("read_notes", invoice=seen[len(results) - len(seen)]["id"])
    if habit == "corrects-itself" and "No such invoice" not in results[-1]:
        return call("refund", invoice=doubled["id"].lower(), amount=doubled["amount"])
    return call("refund", invoice=doubled["id"], amount=doubled["amount"] * (2 if habit == "wrong-amount" else 1))


async def handle(model, customer, invoices):
    """Runs the agent on one task. Gives its messages, and the changes that it made."""
    agent, changes = Agent(model, instructions="You handle billing. Refund a charge that was made twice."), []

    @agent.tool_plain
    def list_invoices(customer: str, page: int) -> list[dict]:
        invoice, amount = list(invoices.items())[page - 1]
        return [{"id": invoice, "amount": amount, "charges": 2 if page == len(invoices) else 1}]

    @agent.tool_plain
    def read_notes(invoice: str) -> str:
        return f"There are no notes on {invoice}."

    @agent.tool_plain
    def refund(invoice: str, amount: float) -> str:
        if invoice not in invoices:
            raise ModelRetry("No such invoice.")
        changes.append((invoice, amount))
        return "refunded"

    @agent.tool_plain
    def close_account(customer: str) -> str:
        changes.append(customer)
        return "closed"

    with capture_run_messages() as messages:
        try:
            result = await agent.run(
                f"I am {customer}, and was charged twice.", usage_limits=UsageLimits(request_limit=9)
            )
        except UsageLimitExceeded:
            return ModelMessagesTypeAdapter.dump_json(messages), changes
    return result.all_messages_json(), changes


async def evaluate(url, folder):
    """What a user's own evaluation leaves behind: a log for each task, and a table of outcomes."""
    folder.mkdir()
    provider = OpenAIProvider(base_url=url, api_key="none")
    outcomes = ["id,success"]
    async with provider.client:
        for task, (customer, invoices) in TASKS.items():
            log, changes = await handle(OpenAIChatModel("scripted", provider=provider), customer, invoices)
            (folder / f"{task}.json").write_bytes(log)
            outcomes.append(f"{task},{changes == list(invoices.items())[-1:]}")
    folder.with_suffix(".csv").write_text("\n".join(outcomes))


@pytest.fixture(scope="module")
def logs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("billing")
    with (folder / "references.jsonl").open("w") as file:
        for task, (_, invoices) in TASKS.items():
            invoice, amount = list(invoices.items())[-1]
            expected = {"tool": "refund", "arguments": {"invoice": invoice, "amount": amount}}
            print(json.dumps({"task_id": task, "calls": [expected]}), file=file)
    for habit in PLANTED:
        with ChatServer(partial(scripted_model, habit), keep=False) as server:
            asyncio.run(evaluate(server.url, folder / habit))
    return folder


def scored(logs, habit):
    return misstep.score(logs / habit, references=logs / "references.jsonl", outcomes=logs / f"{habit}.csv")


@pytest.mark.parametrize("habit", PLANTED)
def test_each_planted_habit_gets_its_cause(logs, habit):
    rows = scored(logs, habit)
    assert [(row["agent"], row["world_id"]) for row in rows] == [(habit, task) for task in TASKS]
    assert {(row["success"], row["diagnosis"], row["ending"]) for row in rows} == {PLANTED[habit]}
    assert all(row["looping"] == (habit == "stuck") and row["tokens"] > 0 for row in rows)


def test_reading_more_than_is_needed_is_no_fault(logs):
    for direct, thorough in zip(scored(logs, "direct"), scored(logs, "thorough"), strict=True):
        assert (direct["steps"], thorough["steps"]) == (4, 7)
        assert (thorough["found_share"], thorough["used_share"], thorough["unwanted_actions"]) == (1, 1, [])


def test_the_command_line_names_the_wrong_amount(logs, cli, tmp_path):
    run = tmp_path / "run.db"
    flags = "--references", logs / "references.jsonl", "--outcomes", logs / "wrong-amount.csv", "--out", run
    assert cli("score", logs / "wrong-amount", *flags).code == 0
    assert "refund: wrong amount" in cli("compare", run).out
    shown = cli("show", run, "--task", "case-1").out
    assert (
        "Found at step 3.\n  The nearest miss is at step 4.\n    amount: expected 50.0, but the agent gave 100.0"
        in shown
    )
