"""Logs that are awkward to show, and ways to read a page of diagnosed logs without a browser."""

import base64
import html
import json
import re
import zlib

MARKUP = "</script><img src=x onerror=alert(1)><!-- 😀"
KEY = "sk-test-4f9A1c7e0b2d77Q1x"
PASSWORD = "my pass phrase"
LONG_NAME = "an-agent-with-a-very-long-name/" + "x" * 60
LONG_RESULT = "\n".join(
    "order  ZX-4471 is here" if number == 200 else "Error: the end" if number == 399 else f"line {number}"
    for number in range(400)
)


def step(tool, observation="ok", **arguments):
    return {"tool": tool, "arguments": arguments, "observation": observation}


def episode(task, steps, success=None, agent="plain"):
    outcome = {} if success is None else {"success": success}
    return {"id": task, "agent": agent, "task": f"Please handle {task}.", "steps": steps, **outcome}


def expecting(task, tool, **arguments):
    return {"task_id": task, "calls": [{"tool": tool, "arguments": arguments}]}


AWKWARD_LOGS = [
    episode("long", [step("list_orders", LONG_RESULT), step("refund", order="ZX-4471", amount=9)], False),
    episode("long", [step("list_orders", "y" * 5000), step("refund", order="ZX-4471", amount=5)], True, LONG_NAME),
    episode(MARKUP, [step(MARKUP, f"{MARKUP}\x1b[31m\nStep 9", text=MARKUP)], False, MARKUP),
    episode("secret", [step("get_key", f"use {KEY}"), step("login", password=PASSWORD, note=KEY)], False),
    episode("loop", [step("get_status", "Error: no such job", job="7")] * 8),
    episode("no reference", [step("get_time")], True),
]
AWKWARD_REFERENCES = [
    expecting("long", "refund", order="ZX-4471", amount=5),
    expecting(MARKUP, MARKUP, text=f"{MARKUP} " * 9),
    expecting("secret", "login", password="another phrase", note="none"),
    expecting("loop", "restart", job="job-0007"),
]


def transcripts_in(page):
    packed = re.findall(r'id="chunk-\d+">([^<]*)<', page.read_text("utf-8"))
    return [json.loads(zlib.decompress(base64.b64decode(one))) for one in packed]


def words_in(page):
    """The text of the page's overview."""
    body = re.search(r"<main>(.*)</main>", page.read_text("utf-8"), re.DOTALL)[1]
    return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", re.sub(r"</?(b|wbr)>", "", body))).split())
