"""Prints the table of means that `run` and `score` end with."""

from collections.abc import Mapping
from dataclasses import replace

from misstep.analysis.tally import Tally
from misstep.cli.output import Column, cost_cell, number, print_columns, tokens_cell
from misstep.io.text import dollars, printable
from misstep.reporting.sentences.logs import cause_sentence

_Column = Column[Tally]


def _counted(header: str, name: str) -> _Column:
    return header, lambda group: f"{group.counts[name]:,}"


def _error_rate(scope: str) -> _Column:
    """Makes an error rate's column. An assisted agent gets a dash, since its rate covers fewer moves than others'."""
    name = f"{scope}_error_rate"
    return f"{scope}\nerror", lambda group: "-" if group.counts["assisted_steps"] else number(group.mean(name))


def _waste(group: Tally) -> str:
    return number(group.mean("episode_wasted_share" if group.counts["assisted_steps"] else "wasted_share"), ".1%")


def _bounds(group: Tally) -> str:
    low, high = group.success_bounds
    partly_known = group.interrupted or group.mean("success") is not None
    return f"{low:.1%} to {high:.1%}" if low != high and partly_known else "-"


_ALWAYS: list[_Column] = [
    ("episodes", lambda group: f"{group.episodes:,}"),
    ("success", lambda group: number(group.mean("success"), ".1%")),
    _error_rate("exploration"),
    _error_rate("exploitation"),
]
_WHERE_ANY: list[_Column] = [
    ("steps\nwasted", _waste),
    _counted("not\njudged", "unjudged_steps"),
    ("invalid\nmoves", lambda group: f"{group.counts['invalid_actions'] - group.counts['unreadable_replies']:,}"),
    _counted("unreadable", "unreadable_replies"),
    _counted("context\noverflow", "context_overflow"),
    _counted("output\nlimit", "output_limit"),
    _counted("abandoned", "abandoned"),
    _counted("lost", "lost"),
    ("interrupted", lambda group: f"{group.interrupted:,}"),
    ("success\nbounds", _bounds),
    ("tokens", lambda group: tokens_cell(group.usage)),
    ("cost", lambda group: cost_cell(group.usage)),
]


_LOOPING: _Column = ("looping", lambda group: number(group.mean("looping"), ".1%"))
_WHERE_ANY_IN_LOGS: list[_Column] = [
    ("unread", lambda group: f"{group.interrupted:,}"),
    ("success\nbounds", _bounds),
    ("tokens", lambda group: number(group.usage["tokens"], ",")),
    ("cost", lambda group: "-" if (cost := group.usage["cost"]) is None else dollars(cost)),
]


def _print_logs(groups: Mapping[str, Tally], heading: str) -> None:
    print_columns(heading, groups, [*_ALWAYS[:2], _LOOPING], _WHERE_ANY_IN_LOGS, "")
    for name, group in groups.items():
        if group.causes and group.episodes:
            print(printable(cause_sentence(replace(group.causes, condition=name))))


def print_summary(groups: Mapping[str, Tally], heading: str, rules: str) -> None:
    if groups and all(group.causes for group in groups.values()):
        _print_logs(groups, heading)
        return
    caption = f"Rules: {rules}. Rates are means: over repeats, then worlds, then settings."
    if any(group.interrupted for group in groups.values()):
        caption += " Interrupted episodes are left out; the bounds count them all as failures, and as successes."
    if any(group.counts["assisted_steps"] for group in groups.values()):
        caption += " Error rates are left out where help made some of the moves."
    if len({frozenset(group.worlds) for group in groups.values()}) > 1:
        caption += "\nThese rows cover different worlds. `misstep compare` allows for that."
    print_columns(heading, groups, _ALWAYS, _WHERE_ANY, caption)
