"""A trial's folder in a Harbor job: its result, and the agent's trajectory beside the agent's own raw logs."""

from pathlib import Path

from misstep.core.logged_episode import LoggedEpisode
from misstep.errors import InputError
from misstep.files import parse_json, read_text
from misstep.logs import names
from misstep.logs.values import Json, dollars_in, field, word


def trial_result(folder: Path) -> Json | None:
    """The result of the trial whose folder this is, or None for any other folder."""
    if not ((folder / "agent").is_dir() and (folder / "result.json").is_file()):
        return None
    try:
        result = parse_json(read_text(folder / "result.json"))
    except InputError:
        return None
    return result if field(result, "trial_name") and field(result, "task_name") else None


def add_result(episode: LoggedEpisode, result: Json) -> None:
    episode.id, episode.task_id = word(result["trial_name"]), word(result["task_name"])
    episode.trial = word(result["trial_name"])
    rewards = field(result, "verifier_result", "rewards")
    if isinstance(rewards, dict):
        episode.success = names.truth(next(iter(rewards.values())) if len(rewards) == 1 else rewards.get("reward"))
        episode.fields |= rewards
    agent = field(result, "agent_info", "name"), field(result, "agent_info", "model_info", "name")
    episode.agent = " ".join(filter(None, map(word, agent))) or episode.agent
    episode.ending = word(field(result, "exception_info", "exception_type")) or episode.ending
    episode.cost = dollars_in(field(result, "agent_result", "cost_usd")) or episode.cost
