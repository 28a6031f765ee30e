"""An error is not among its own sound moves, and a refused move is not recommended."""

import pytest

from tests.support.verdict_checks import check_verdicts

pytestmark = pytest.mark.textworld


@pytest.mark.parametrize("name", ["coins", "treasure", "cooking"])
def test_a_wanderer(challenge, name):
    world, _ = challenge(name)
    assert sum(check_verdicts(world, seed=seed, steps=60) for seed in range(3)) > 10
