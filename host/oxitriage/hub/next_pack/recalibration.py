"""Recalibrates the admission score in force on the hub's own outcomes, by the study toolkit."""

from functools import partial
from typing import Literal

import numpy as np
from sqlalchemy import ColumnElement, Connection, func, select

from oxitriage.errors import BadInput
from oxitriage.hub.languages import _, number
from oxitriage.hub.patients.answers import stored_answers
from oxitriage.hub.patients.tallies import Scope
from oxitriage.hub.storage.schema import visits
from oxitriage_models import Model, Pack, load_model
from oxitriage_models.cohort_decision import usable_columns
from oxitriage_models.model import ADMISSION
from oxitriage_study.patients.cohort import Cohort
from oxitriage_study.patients.scoring import fields_of
from oxitriage_study.recalibration.draft import FEWEST_TO_FIT
from oxitriage_study.recalibration.held_out import FEWEST_TO_CHECK
from oxitriage_study.recalibration.update import Recalibration, recalibrate

Update = Literal["intercept", "slope"]

MAX_VISITS = 50_000  # The newest.


def fewest(update: Update) -> int:
    """Of each outcome, even if they fall just right between the earlier visits and the later."""
    return FEWEST_TO_FIT[update] + FEWEST_TO_CHECK


def _followed_up(scope: Scope, site: str | None) -> list[ColumnElement[bool]]:
    conditions = [*scope.on(visits), visits.c.admission.is_not(None)]
    return conditions + ([visits.c.site == site] if site else [])


def outcomes(connection: Connection, scope: Scope, site: str | None) -> tuple[int, int]:
    """How many visits needed admission, and how many are known not to have."""
    counts = select(visits.c.admission, func.count()).where(*_followed_up(scope, site))
    found = dict(connection.execute(counts.group_by(visits.c.admission)).all())
    return found.get(True, 0), found.get(False, 0)


def _in_force(pack: Pack) -> Model:
    """With the pack's thresholds, unless they are on the scale of a recalibration that is to be replaced."""
    model = next((model for model in pack.models if model.name == ADMISSION), None)
    if model is None:
        raise BadInput(_("The admission score is switched off in this pack."))
    if model.engine is not model.published:
        return load_model(model.document)
    limits = {threshold.name: threshold.at_least for threshold in model.thresholds}
    thresholds = [{**entry, "at_least": limits[entry["name"]]} for entry in model.document["thresholds"]]
    return load_model({**model.document, "thresholds": thresholds})


def recalibrated(
    connection: Connection,
    pack: Pack,
    scope: Scope,
    site: str | None,
    update: Update,
    *,
    sensitivity: float | None = None,
) -> Recalibration:
    """Fit on the earlier visits and check on the last 30%. `sensitivity` sets the threshold that refers."""
    admitted, others = outcomes(connection, scope, site)
    if min(admitted, others) < fewest(update):
        raise BadInput(
            _(
                "There are too few outcomes: %(admitted)s visits needed admission and %(others)s did not, "
                "and this update needs at least %(fewest)s of each. With fewer, it would mostly fit chance.",
                admitted=number(admitted),
                others=number(others),
                fewest=number(fewest(update)),
            )
        )
    model = _in_force(pack)
    rows, answers = stored_answers(connection, *_followed_up(scope, site), newest=MAX_VISITS)
    values = model.in_model_units(usable_columns(pack, answers), pack.questions)
    columns = {name: np.broadcast_to(values.get(name, np.nan), len(rows)) for name in fields_of(model)} | {
        "date": np.array([row.day for row in rows], dtype="datetime64[D]"),
        "admission": np.array([row.admission for row in rows]),
    }
    targets = {} if sensitivity is None else {"refer": sensitivity}
    run = partial(
        recalibrate, Cohort.of(columns, outcome="admission"), model, update=update, sensitivity=targets
    )
    study = run()
    limits = {change.name: change.after.threshold for change in study.thresholds}
    # The hub refuses a pack that refers from a lower risk than it reviews from.
    return (
        run(threshold={"review": limits["refer"]})
        if limits.get("review", 0) > limits.get("refer", 1)
        else study
    )
