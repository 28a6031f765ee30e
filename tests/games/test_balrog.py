import pytest

from misstep.errors import InputError
from misstep.logs.readers import balrog
from tests.support.balrog import COLUMNS, OLDER_COLUMNS, write_episode

STEPS = [("go east", '-= Attic =-\nIt is dusty, and "old".\n\nThere is an exit.'), ("Well,\nlook", "")]


@pytest.mark.parametrize("columns", [COLUMNS, OLDER_COLUMNS])
def test_both_column_orders_give_each_action_its_own_observation(tmp_path, columns):
    path = write_episode(tmp_path / "2025_m", "textworld", "coin_collector", STEPS, 3, columns, progression=0.5)
    (tmp_path / "2025_m/metadata.yaml").write_text("name: Model-1\noss: true\n")
    episode = balrog.read_episode(path)
    assert [(call.arguments, call.result) for call in episode.calls()] == STEPS
    assert (episode.agent, episode.task_id, episode.trial, episode.success) == (
        "Model-1",
        "coin_collector",
        "03",
        False,
    )
    assert episode.fields == {
        "task": "coin_collector",
        "progression": 0.5,
        "seed": 7,
        "environment": "textworld",
        "submission": "2025_m",
    }


def test_a_replaced_reply_gives_the_action_that_was_played(tmp_path):
    notice = (
        "\n\nYour previous output did not contain a valid action. Defaulted to action: go forward\n\nObservation:\n"
    )
    steps = [("Hmm", f"{notice}a wall 1 step left")]
    path = write_episode(tmp_path / "m", "babyai", "BabyAI-Mixed-v0/goto", steps, agent={"max_image_history": 1})
    episode = balrog.read_episode(path)
    [call] = episode.calls()
    assert (call.arguments, call.result, call.failed) == ("go forward", "a wall 1 step left", True)
    assert (episode.turns[0].text, episode.agent, balrog.environment_of(path)) == ("Hmm", "m (VLM)", "minigrid")


def test_each_file_of_a_submission_is_an_episode_or_bookkeeping(tmp_path):
    write_episode(tmp_path, "crafter", "default", STEPS)
    write_episode(tmp_path, "crafter", "default", STEPS, run=1).unlink()
    for name in ("metadata.yaml", "summary.json", "README.md", "mine.json", "mine_run_01.csv"):
        (tmp_path / name).write_text("a,b\n")
    files = [path for path in tmp_path.rglob("*") if path.is_file()]
    assert {path.name for path in files if balrog.is_episode(path)} == {"default_run_00.csv", "default_run_01.json"}
    others = {path.name for path in files if not (balrog.is_episode(path) or balrog.is_bookkeeping(path))}
    assert others == {"mine.json", "mine_run_01.csv"}


def test_an_episode_that_is_not_whole_is_refused(tmp_path):
    path = write_episode(tmp_path, "textworld", "coin_collector", STEPS, num_steps=3)
    with pytest.raises(InputError, match=r"it has 2 steps, and coin_collector_run_00\.json counts 3"):
        balrog.read_episode(path)
    with pytest.raises(InputError, match="steps are missing"):
        balrog.read_episode(path.with_suffix(".json"))
    path.with_suffix(".json").unlink()
    with pytest.raises(InputError, match="BALROG writes it beside the CSV when the episode ends"):
        balrog.read_episode(path)
