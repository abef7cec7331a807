"""What the result of every study holds."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, fields, is_dataclass
from enum import Enum, auto
from typing import Any, ClassVar, NamedTuple

from oxitriage_study.patients.cohort import Flow
from oxitriage_study.patients.design import Design
from oxitriage_study.patients.effects import Effect
from oxitriage_study.patients.participants import Characteristic
from oxitriage_study.statistics.arrays import Values
from oxitriage_study.statistics.fitting import Regression
from oxitriage_study.statistics.performance import Performance
from oxitriage_study.statistics.sample_size import SampleSize


def plain(value: Any) -> Any:
    """Convert for JSON. NaN becomes null, and per-patient fields (those with repr=False) are left out."""
    if is_dataclass(value):
        return {member.name: plain(getattr(value, member.name)) for member in fields(value) if member.repr}
    if isinstance(value, Mapping):
        return {key: plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value


class StudyKind(Enum):
    VALIDATION = auto()
    DECISION = auto()
    RECALIBRATION = auto()
    AHMED = auto()
    BRINTZ = auto()
    COLUBRI = auto()
    RAIHANA = auto()
    TANEJA = auto()


@dataclass(frozen=True, kw_only=True)
class Study:
    kind: ClassVar[StudyKind]
    flow: Flow
    seed: int | None
    """None where nothing was drawn at random."""
    warnings: tuple[str, ...]
    participants: tuple[Characteristic, ...]

    def as_json(self) -> dict[str, Any]:
        document: dict[str, Any] = plain(self)
        return document


class FittedModel(NamedTuple):
    design: Design
    values: Mapping[str, Values]
    """The columns that the design was made from."""
    regression: Regression


@dataclass(frozen=True, kw_only=True)
class Derivation(Study):
    """A study that ends in one logistic regression."""

    set_aside: tuple[str, ...]
    """The reason for each candidate that was excluded."""
    coefficients: dict[str, float]
    knots: dict[str, tuple[float, ...]]
    performance: Performance
    auc: float
    auc_corrected: float | None
    effects: tuple[Effect, ...]
    sample_size: SampleSize | None
    """For the coefficients of every candidate. None if the model is no better than chance."""
    selection_rows: int
    """The patients on whom the predictors were chosen. The final fit may have more."""
    fitted: FittedModel = field(repr=False, compare=False)
