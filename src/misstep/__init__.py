"""misstep says why an agent failed. Each name is imported on first use, so that importing the package is instant."""

from importlib import import_module

from misstep.version import VERSION

__version__ = VERSION

TYPE_CHECKING = False  # importing it from typing would take longer than all the rest
if TYPE_CHECKING:
    from misstep.agents.protocol import Agent as Agent
    from misstep.agents.protocol import History as History
    from misstep.analysis.answers import Answer as Answer
    from misstep.analysis.differences import Difference as Difference
    from misstep.analysis.gate import Check as Check
    from misstep.analysis.summary import Estimate as Estimate
    from misstep.api.demo import demo as demo
    from misstep.api.reporting import report as report
    from misstep.api.run_files import drop as drop
    from misstep.api.run_files import export as export
    from misstep.api.run_files import merge as merge
    from misstep.api.run_files import rename as rename
    from misstep.api.run_files import salvage as salvage
    from misstep.api.running import ProbeResult as ProbeResult
    from misstep.api.running import RunResult as RunResult
    from misstep.api.running import estimate as estimate
    from misstep.api.running import estimate_probes as estimate_probes
    from misstep.api.running import probe as probe
    from misstep.api.running import run as run
    from misstep.api.scoring import calibrate_loops as calibrate_loops
    from misstep.api.scoring import score as score
    from misstep.api.scoring import trace as trace
    from misstep.api.showing import show as show
    from misstep.api.statistics import compare as compare
    from misstep.api.statistics import summarize as summarize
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
    from misstep.envs.scenes.world import SceneWorld as SceneWorld
    from misstep.errors import InputError as InputError
    from misstep.errors import MisstepError as MisstepError
    from misstep.loops.guard import LoopError as LoopError
    from misstep.loops.monitor import LoopMonitor as LoopMonitor
    from misstep.models.calls import Model as Model
    from misstep.reporting.sentences.comparison import Comparison as Comparison
    from misstep.reporting.sentences.comparison import Results as Results
    from misstep.runs.estimate import RunEstimate as RunEstimate
    from misstep.scoring.rows import Scores as Scores
    from misstep.store.reader import Run as Run

# The imports above are the one list of public names. They never run, so they are read from this file's text.
_LINES = [line.split() for line in __spec__.loader.get_data(__file__).decode().splitlines()]  # type: ignore[union-attr]
_MODULES = {words[3]: words[1] for words in _LINES if words[:1] == ["from"] and "as" in words}
__all__ = list(_MODULES)


def __getattr__(name: str) -> object:
    if name not in _MODULES:
        raise AttributeError(f"module 'misstep' has no attribute {name!r}")
    return getattr(import_module(_MODULES[name]), name)


def __dir__() -> list[str]:
    return __all__
