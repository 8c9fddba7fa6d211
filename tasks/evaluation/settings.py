"""The settings of a backtest."""

from pydantic import Field

from firstlight.tasks.core.settings import StageSettings
from firstlight.tasks.models.registry import METHODS, MethodName


class EvaluationSettings(StageSettings, frozen=True):
    methods: list[MethodName] = Field(
        list(METHODS), description="The methods to backtest; repeatable. random is always one."
    )
    folds: int = Field(3, ge=1, le=100, description="Times to hide items and refit.")
