"""The stage that readies a method for ranking."""

from pathlib import Path

from firstlight.tasks.cache.stage import stage
from firstlight.tasks.models.registry import METHODS, save_scorer
from firstlight.tasks.models.settings import MethodSettings
from firstlight.tasks.models.sources import Sources


@stage
def prepare_scorer(out: Path, sources: Sources, settings: MethodSettings) -> None:
    """Compute the candidates' side of the chosen method, once for all shards of users."""
    build_scorer = METHODS[settings.method].builder()
    save_scorer(build_scorer(sources, settings), settings.method, out)
