"""misstep says why an agent failed. Each name is imported on first use, so that importing the package is instant."""

from importlib import import_module

__version__ = "0.2.0"

TYPE_CHECKING = False  # importing it from typing would take longer than all the rest
if TYPE_CHECKING:
    from misstep.agents.protocol import Agent as Agent
    from misstep.agents.protocol import History as History
    from misstep.api.demo import demo as demo
    from misstep.api.reporting import report as report
    from misstep.api.run_files import drop as drop
    from misstep.api.run_files import export as export
    from misstep.api.run_files import merge as merge
    from misstep.api.run_files import rename as rename
    from misstep.api.run_files import salvage as salvage
    from misstep.api.running import estimate as estimate
    from misstep.api.running import estimate_probes as estimate_probes
    from misstep.api.running import probe as probe
    from misstep.api.running import run as run
    from misstep.api.scoring import score as score
    from misstep.api.showing import show as show
    from misstep.api.statistics import compare as compare
    from misstep.api.statistics import summarize as summarize
    from misstep.api.traces import calibrate_loops as calibrate_loops
    from misstep.api.traces import trace as trace
    from misstep.api.worlds import worlds as worlds
    from misstep.core.episode import ScoredEpisode as ScoredEpisode
    from misstep.core.scene import ReadyTask as ReadyTask
    from misstep.core.scene import Scene as Scene
    from misstep.core.verdict import Verdict as Verdict
    from misstep.envs.checker import check_env as check_env
    from misstep.envs.grid.generation.suites import training_world as training_world
    from misstep.envs.grid.knowledge import Observation as Observation
    from misstep.envs.grid.world import World as World
    from misstep.envs.scenes.live import Environment as Environment
    from misstep.envs.scenes.recorded import SceneScorer as SceneScorer
    from misstep.errors import InputError as InputError
    from misstep.errors import MisstepError as MisstepError
    from misstep.loops.monitor import LoopMonitor as LoopMonitor
    from misstep.models.calls import Model as Model
    from misstep.store.reader import Run as Run

_PUBLIC = {
    "Model": "models.calls",
    "Agent": "agents.protocol",
    "History": "agents.protocol",
    "export": "api.run_files",
    "estimate_probes": "api.running",
    "probe": "api.running",
    "demo": "api.demo",
    "report": "api.reporting",
    "drop": "api.run_files",
    "merge": "api.run_files",
    "rename": "api.run_files",
    "salvage": "api.run_files",
    "show": "api.showing",
    "estimate": "api.running",
    "run": "api.running",
    "score": "api.scoring",
    "compare": "api.statistics",
    "summarize": "api.statistics",
    "calibrate_loops": "api.traces",
    "trace": "api.traces",
    "worlds": "api.worlds",
    "InputError": "errors",
    "MisstepError": "errors",
    "LoopMonitor": "loops.monitor",
    "ScoredEpisode": "core.episode",
    "Verdict": "core.verdict",
    "Observation": "envs.grid.knowledge",
    "Run": "store.reader",
    "Scene": "core.scene",
    "ReadyTask": "core.scene",
    "SceneScorer": "envs.scenes.recorded",
    "Environment": "envs.scenes.live",
    "check_env": "envs.checker",
    "World": "envs.grid.world",
    "training_world": "envs.grid.generation.suites",
}
__all__ = list(_PUBLIC)


def __getattr__(name: str) -> object:
    if name not in _PUBLIC:
        raise AttributeError(f"module 'misstep' has no attribute {name!r}")
    return getattr(import_module(f"misstep.{_PUBLIC[name]}"), name)


def __dir__() -> list[str]:
    return __all__
