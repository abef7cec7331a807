"""Validates, recalibrates and derives models on a programme's own patients.

    cohort = Cohort.of(frame, outcome="admitted")
    validate(cohort, "age_months,temp_c", resamples=200).auc_corrected

`validation` and `recalibration` need numpy alone; `derivation` and `reproduction` need the study extra. All
four import `patients`, which imports `statistics`. Each public name is imported lazily.
"""

import importlib
from typing import TYPE_CHECKING, Any

from oxitriage_workers.pool import Workers as Workers

if TYPE_CHECKING:
    from oxitriage_study.derivation.ahmed import derive_ahmed as derive_ahmed
    from oxitriage_study.derivation.brintz import derive_brintz as derive_brintz
    from oxitriage_study.derivation.colubri import derive_colubri as derive_colubri
    from oxitriage_study.derivation.derived_files import model_file as model_file
    from oxitriage_study.derivation.malaria import fit_malaria as fit_malaria
    from oxitriage_study.derivation.raihana import derive_raihana as derive_raihana
    from oxitriage_study.derivation.taneja import derive_taneja as derive_taneja
    from oxitriage_study.derivation.viral import fit_viral as fit_viral
    from oxitriage_study.errors import StudyError as StudyError
    from oxitriage_study.patients.cohort import Cohort as Cohort
    from oxitriage_study.patients.subjects import RiskColumn as RiskColumn
    from oxitriage_study.recalibration.update import recalibrate as recalibrate
    from oxitriage_study.reproduction.reruns import reproduce as reproduce
    from oxitriage_study.validation import validate as validate

_MODULES = {
    "Cohort": "patients.cohort",
    "RiskColumn": "patients.subjects",
    "StudyError": "errors",
    "derive_ahmed": "derivation.ahmed",
    "derive_brintz": "derivation.brintz",
    "derive_colubri": "derivation.colubri",
    "derive_raihana": "derivation.raihana",
    "derive_taneja": "derivation.taneja",
    "fit_malaria": "derivation.malaria",
    "fit_viral": "derivation.viral",
    "model_file": "derivation.derived_files",
    "recalibrate": "recalibration.update",
    "reproduce": "reproduction.reruns",
    "validate": "validation",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{_MODULES[name]}"), name)
