"""The settings of a backtest."""

from pydantic import Field

from firstlight.tasks.methods.registry import METHODS, MethodName
from firstlight.tasks.settings import StageSettings


class EvaluationSettings(StageSettings, frozen=True):
    methods: list[MethodName] = Field(
        list(METHODS), description="The methods to backtest; repeatable. random is always one."
    )
    folds: int = Field(3, ge=1, le=100, description="Times to hide items and refit.")
