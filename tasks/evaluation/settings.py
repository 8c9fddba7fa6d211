"""The settings of a backtest."""

from typing import get_args

from pydantic import Field

from firstlight.tasks.core.settings import StageSettings
from firstlight.tasks.models.settings import MethodName

# What a user would otherwise do. Every backtest has them, but trending needs nights.
BASELINES: tuple[MethodName, ...] = ("trending", "content", "random")


class EvaluationSettings(StageSettings, frozen=True):
    methods: list[MethodName] = Field(
        [name for name in get_args(MethodName) if name not in BASELINES],
        description="The methods to backtest beside the baselines; repeatable.",
    )
    folds: int = Field(3, ge=1, le=100, description="Nights to replay, or times to hide items.")
