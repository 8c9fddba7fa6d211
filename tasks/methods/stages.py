"""The stage that readies a method for ranking."""

from pathlib import Path

from firstlight.tasks.methods.registry import METHODS, save_scorer
from firstlight.tasks.methods.settings import MethodSettings
from firstlight.tasks.methods.sources import Sources
from firstlight.tasks.stage import stage


@stage
def prepare_scorer(out: Path, sources: Sources, settings: MethodSettings) -> None:
    """Compute the candidates' side of the chosen method, once for all shards of users."""
    build_scorer = METHODS[settings.method].builder()
    save_scorer(build_scorer(sources, settings), settings.method, out)
