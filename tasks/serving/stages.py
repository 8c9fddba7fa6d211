"""The stage that readies a model for publication."""

from pathlib import Path

from firstlight.tasks.cache.stage import stage
from firstlight.tasks.serving.saved import ModelCard, model_files
from firstlight.tasks.serving.settings import RecommenderSettings


@stage
def describe_model(out: Path, parts: dict[str, Path], settings: RecommenderSettings) -> None:
    """Write the `model.json` that goes with these parts."""
    ModelCard.of(model_files(parts), settings).write(out)
