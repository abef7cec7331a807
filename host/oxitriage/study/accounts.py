"""Chooses the report for a study's result."""

from collections.abc import Callable
from typing import Any, assert_never

from oxitriage.study.blocks import Report
from oxitriage_study.results import Study, StudyKind


def _builder(kind: StudyKind) -> Callable[[Any], Report]:
    """Import only the builder needed: a derivation's libraries are slow to load, and may be missing."""
    match kind:
        case StudyKind.VALIDATION:
            from oxitriage.study.reports import validation

            return validation.build_report
        case StudyKind.DECISION:
            from oxitriage.study.reports import decision

            return decision.build_report
        case StudyKind.RECALIBRATION:
            from oxitriage.study.reports import recalibration

            return recalibration.build_report
        case StudyKind.AHMED:
            from oxitriage.study.reports import ahmed

            return ahmed.build_report
        case StudyKind.BRINTZ:
            from oxitriage.study.reports import brintz

            return brintz.build_report
        case StudyKind.COLUBRI:
            from oxitriage.study.reports import colubri

            return colubri.build_report
        case StudyKind.RAIHANA:
            from oxitriage.study.reports import raihana

            return raihana.build_report
        case StudyKind.TANEJA:
            from oxitriage.study.reports import taneja

            return taneja.build_report
    assert_never(kind)


def account_of(study: Study) -> Report:
    """Build the report for a study's result."""
    return _builder(study.kind)(study)
