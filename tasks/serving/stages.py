"""The stage that readies a model for publication."""

import json
from pathlib import Path

from firstlight.tasks.cache.stage import stage
from firstlight.tasks.serving.saved import ModelCard
from firstlight.tasks.serving.settings import RecommenderSettings


@stage
def describe_model(
    out: Path, parts: dict[str, Path], log_summary: Path, settings: RecommenderSettings
) -> None:
    """Write the `model.json` that goes with these parts."""
    ModelCard.of(settings, json.loads(log_summary.read_bytes())).write(out, parts)
