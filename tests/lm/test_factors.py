import json

import pytest

from misstep.agents.lm.factors import Factors, system_prompt
from misstep.envs.grid.wording import RULES, STRATEGIES
from misstep.errors import InputError


@pytest.mark.parametrize(
    ("given", "same"),
    [
        ({"history": 5}, {"history": "05"}),
        ({"history": "summary"}, {"history": "summary", "memory": "summary"}),
        ({"memory": "summary:walls=on"}, {"memory": "summary"}),
        ({"memory": "summary:ready=false,walls=OFF"}, {"memory": "summary:walls=off,ready=off"}),
        ({"memory": False, "reasoning": False}, {"reasoning": "none"}),
        ({"temperature": 0}, {"temperature": 0.0}),
        ({"template": "a\r\nb"}, {"template": "a\nb"}),
    ],
)
def test_equal_settings_have_one_identity(given, same):
    assert json.dumps(Factors(**given).identity()) == json.dumps(Factors(**same).identity())


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"strategy": "explor"}, "Did you mean 'explore'"),
        ({"strategy": ["base"]}, "unknown strategy"),
        ({"reply_style": "reasons"}, "Did you mean 'reason'"),
        ({"memory": "sumary"}, "Did you mean 'summary'"),
        ({"memory": "summary:wall=off"}, "Did you mean 'walls'"),
        ({"memory": "summary:walls"}, "on or off"),
        ({"memory": "summary:walls=maybe"}, "on or off"),
        ({"memory": "none:walls=off"}, "takes no settings"),
        ({"memory": "summary:visited=0,frontier=0,walls=0,tasks=0,ready=0"}, "every part off"),
        ({"memory": 3}, "memory must be"),
        ({"history": -1}, "number of turns"),
        ({"history": 2.5}, "number of turns"),
        ({"history": "al"}, "Did you mean 'all'"),
        ({"reasoning": "hihg"}, "Did you mean 'high'"),
        ({"temperature": float("nan")}, "from 0 to 2"),
        ({"temperature": "hot"}, "from 0 to 2"),
        ({"max_output_tokens": 0}, "whole number"),
        ({"schema": "no"}, "true or false"),
        ({"template": " \n"}, "is empty"),
        ({"template": "Play.\n{rule}"}, "line 2: unknown placeholder 'rule'. Did you mean 'rules'"),
        ({"template": "{rules}", "strategy": "explore"}, r"no \{strategy\}"),
        ({"template": "{rules}", "reply_style": "reason"}, r"no \{reply_format\}"),
    ],
)
def test_bad_settings_are_explained(given, message):
    with pytest.raises(InputError, match=message):
        Factors(**given)


@pytest.mark.parametrize("strategy", ["explore", "exploit", "balance"])
def test_strategies_differ_by_one_sentence(strategy):
    sentence = STRATEGIES[strategy]
    assert sentence.count(".") == 1
    assert sentence in system_prompt(Factors(strategy=strategy))
    assert system_prompt(Factors(strategy=strategy)).replace(f"{sentence}\n\n", "") == system_prompt(Factors())


def test_a_template_keeps_its_json_and_escaped_braces():
    template = 'Hi. {rules} {{ strategy }} Say {"move": "up"}, not \\{word}.'
    expected = f'Hi. {RULES} {STRATEGIES["explore"]} Say {{"move": "up"}}, not {{word}}.'
    assert system_prompt(Factors(template=template, strategy="explore")) == expected


def test_a_harness_is_known_by_its_code_and_settings(write_harness):
    source = "class M:\n  def __init__(self, k=1): ...\n  def summary(self, history): return 'a'\n"
    write_harness(source)
    first = Factors(memory="a_harness:M").identity()["harness"]
    assert Factors(memory="a_harness:M:k=1").identity()["harness"] == first
    assert Factors(memory="a_harness:M:k=2").identity()["harness"] != first
    write_harness(source.replace("'a'", "'longer'"))
    assert Factors(memory="a_harness:M").identity()["harness"] != first


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("class M: ...", "needs a method summary"),
        ("class M:\n  def summary(self): ...", "must take history"),
        ("class M:\n  def summary(self, history, model): ...", "may take ask and replies"),
        ("1 / 0", "cannot import"),
    ],
)
def test_a_harness_that_cannot_work_is_refused_only_when_it_is_needed(write_harness, source, message):
    write_harness(source)
    factors = Factors(memory="a_harness:M")
    with pytest.raises(InputError, match=message):
        factors.identity()
