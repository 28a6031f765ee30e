"""A trial's folder in a Harbor job: its result, and the agent's trajectory beside the agent's own raw logs.

Checked against the result models, the paths and the Terminus agent of harbor 0.26.0, but no job that Harbor ran.
"""

from pathlib import Path

from misstep.core.logged_episode import LoggedEpisode, UnreadEpisode
from misstep.errors import InputError
from misstep.io.json_text import parse_json
from misstep.io.lines import read_text
from misstep.logs import names
from misstep.logs.metadata import set_outcome
from misstep.logs.usage import dollars_in, usage_of
from misstep.logs.values import Json, field, objects, word


def trial_result(folder: Path) -> Json | None:
    """The result of the trial whose folder this is, or None for any other folder."""
    if not (folder / "result.json").is_file():
        return None
    try:
        result = parse_json(read_text(folder / "result.json"))
    except InputError:
        return None
    return result if field(result, "trial_name") and field(result, "task_name") else None


def agent_folders(trial: Path, result: Json) -> list[Path]:
    """The folders with the agent's logs. A task of several steps has one for each step."""
    steps = [trial / "steps" / Path(str(step.get("step_name"))).name for step in objects(result.get("step_results"))]
    return [folder / "agent" for folder in steps or [trial]]


def trajectories(folder: Path) -> list[Path]:
    """The agent's trajectory files in order. A new file begins each time that its history is summarised."""
    files: list[Path] = []
    while (path := folder / (f"trajectory.cont-{len(files)}.json" if files else "trajectory.json")).is_file():
        files.append(path)
    return files


def agent_of(result: Json | None) -> str | None:
    parts = field(result, "agent_info", "name"), field(result, "agent_info", "model_info", "name")
    return " ".join(filter(None, map(word, parts))) or None


def trial_episode(parts: list[LoggedEpisode], result: Json, file: str) -> LoggedEpisode | UnreadEpisode:
    """Joins the episodes in a trial's files into one, and adds the outcome and the cost from its result."""
    name, task = word(result["trial_name"]), word(result["task_name"])
    agent = agent_of(result)
    error = word(field(result, "exception_info", "exception_type"))
    rewards = field(result, "verifier_result", "rewards") or {}
    rewards = rewards if isinstance(rewards, dict) else {}
    reward = next(iter(rewards.values())) if len(rewards) == 1 else rewards.get("reward")
    if rewards and result.get("reward_valid") is False:
        return UnreadEpisode(file, f"Harbor does not count its reward, after {error or 'an error'}.", file, task, agent)
    if not parts and not (error and names.truth(reward) is False):
        return UnreadEpisode(file, f"the trial left no log{f', after {error}' * bool(error)}.", file, task, agent)
    episode = parts[0] if parts else LoggedEpisode(name, file, "harbor")
    for part in parts[1:]:
        episode.turns += part.turns
        episode.subagents += part.subagents
        episode.tokens = episode.input_tokens = episode.output_tokens = episode.cost = None  # only the result has all
    episode.id, episode.task_id, episode.trial, episode.agent = name, task, name, agent or episode.agent
    episode.ending = error or episode.ending
    episode.fields |= rewards
    set_outcome(episode, reward)
    _add_spending(episode, result)
    return episode


def _add_spending(episode: LoggedEpisode, result: Json) -> None:
    parts = [result] if result.get("agent_result") else objects(result.get("step_results"))
    spent = [part.get("agent_result") for part in parts]
    used = [usage_of(field(one, "n_input_tokens"), field(one, "n_output_tokens")) for one in spent]
    if used and all(used):
        episode.input_tokens = sum(one.input_tokens or 0 for one in used if one)
        episode.output_tokens = sum(one.output_tokens or 0 for one in used if one)
        episode.tokens = episode.input_tokens + episode.output_tokens
    episode.cost = sum(dollars_in(field(one, "cost_usd")) or 0 for one in spent) or episode.cost
