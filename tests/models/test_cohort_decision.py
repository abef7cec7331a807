"""The decision in columns is the decision of `consult`, row by row."""

import numpy as np
import pytest

from oxitriage.phone.engine.consulting import _usable
from oxitriage_models import Refusal, consult, default_pack
from oxitriage_models.cohort_decision import decide_columns, decision_fields, usable_columns
from tests.models.children import custom_model, pack
from tests.models.cohorts import children_of, random_columns

PACKS = {
    "shipped": default_pack(),
    "outbreak": default_pack().switched(on=["ebola"]),
    "changed": pack(
        {"model": "admission", "recalibration": {"intercept": 0.5, "slope": 0.8}},
        {"model": "diarrhoea-mortality", "recalibration": "kilifi", "thresholds": {"refer": 0.02}},
        {"model": "malaria", "tests": "short", "positivity": 0.5},
        {"model": custom_model()},
        limits={"hypoxaemia": 87, "low_oxygen": 91},
    ),
    "silent": pack(
        {"model": "admission", "hide_score": True}, {"model": "diarrhoea-mortality", "advise_only": True}
    ),
}


@pytest.mark.parametrize(
    "absent", [(), ("age_days",), ("spo2_pct", "muac_mm", "cough", "sex", "malaria_test")]
)
@pytest.mark.parametrize("name", PACKS)
def test_every_row_has_the_level_reasons_and_missing_answers_of_consult(name, absent):
    programme, rows = PACKS[name], 600 if name == "shipped" and not absent else 120
    columns = random_columns(decision_fields(programme), rows, seed=len(absent), impossible=0.003)
    columns = {field: column for field, column in columns.items() if field not in absent}
    decisions = decide_columns(programme, columns, rows=rows)
    refusals = [*decisions.impossible.values(), *decisions.contradicted.values()]
    for row, answers in enumerate(children_of(columns, programme)):
        try:
            decision, is_refused = consult(answers, programme), False
        except Refusal as refusal:
            decision, is_refused = refusal.decision, True
        assert (decisions.level[row], any(mask[row] for mask in refusals)) == (decision.level, is_refused), (
            answers
        )
        assert tuple(field for field, mask in decisions.missing.items() if mask[row]) == decision.missing
        calls = [call for call in decisions.reasons if call.holds[row]]
        reasons = [reason for reason in decision.reasons if reason.level]
        assert [call.level for call in calls] == [reason.level for reason in reasons]
        for call, reason in zip(calls, reasons, strict=True):
            assert call.kind != "rule" or reason.message.key == f"rule.{call.name}"
    assert len(np.unique(decisions.level)) >= (3 if absent or name != "shipped" else 4)


@pytest.mark.parametrize("absent", [(), ("age_days", "vomits_everything")])
@pytest.mark.parametrize("name", PACKS)
def test_stored_answers_give_the_level_and_medicines_that_the_phone_gives(name, absent):
    """The answers come from another pack, so some are to questions that this one does not know."""
    programme, asked_by = PACKS[name], PACKS["outbreak"]
    columns = random_columns(decision_fields(asked_by), 200, seed=3, impossible=0.003)
    children = list(children_of({k: column for k, column in columns.items() if k not in absent}, asked_by))
    children[0] |= {"cough": 1.0, "temp_c": True, "sex": "other", "muac_mm": None}
    medicines = programme.protocol.medicines
    decisions = decide_columns(programme, usable_columns(programme, children), rows=200, medicines=medicines)
    for row, answers in enumerate(children):
        decision = consult(_usable(answers, programme), programme)
        prescribed = {medicine for medicine, rows in decisions.prescribed.items() if rows[row]}
        assert decisions.level[row] == decision.level, answers
        assert prescribed == {dose.medicine.name for dose in decision.care.doses}, answers
    assert len(decisions.prescribed) >= (0 if absent else 4)
