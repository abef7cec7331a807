import json
from datetime import date

import pytest
from hypothesis import given
from hypothesis import strategies as st

from oxitriage.hub.formats.records import Outcome, Visit
from oxitriage.hub.patients import visits
from oxitriage.hub.patients.outcomes import Labels, merged
from tests.host.hub.clients import days_ago, make_visit, outcome, revised

VISIT = make_visit(ago=200)
GAVE_UP = [{"at": VISIT["started_at"], "result": "unreachable"}]


def labels(after_days=4, calls=None, answers=(), clock_doubtful=False, **facts):
    parts = {"outcome": outcome(VISIT, after_days, **facts) if facts else None, "calls": calls}
    visit = Visit.model_validate_json(json.dumps(VISIT | parts | {"answers": dict(answers)}))
    return Labels.of(visit, merged(visit.outcome, ()), clock_doubtful=clock_doubtful)


@pytest.mark.parametrize(
    ("facts", "admission"),
    [
        # The paper's four ways of needing admission
        ({"admitted": "at_once", "stayed_over_24h": True}, True),
        ({"admitted": "later", "admitted_on": 7, "after_days": 20}, True),
        ({"admitted": "no", "admission_refused": True}, True),
        ({"admitted": "at_once", "stayed_over_24h": False, "transferred": True}, True),
        # and its two of not needing it
        ({"admitted": "no"}, False),
        ({"admitted": "at_once", "stayed_over_24h": False}, False),
        # The edges of its week and of its call
        ({"admitted": "later", "admitted_on": 8, "after_days": 20}, False),
        ({"admitted": "later"}, True),
        ({"admitted": "later", "after_days": 20}, None),
        ({"admitted": "later", "admitted_on": -3, "after_days": 20}, None),
        ({"admitted": "no", "after_days": 3}, None),
        ({"admitted": "at_once", "stayed_over_24h": True, "after_days": 2}, True),
        ({"admitted": "at_once"}, None),
        ({"malaria_lab": "negative"}, None),
        ({}, None),
        # A child who died at home was not one who could safely go there.
        ({"admitted": "no", "died": True}, None),
        ({"admitted": "at_once", "stayed_over_24h": False, "died": True, "died_on": 0}, None),
        ({"admitted": "no", "died": True, "died_on": 60, "after_days": 91}, False),
    ],
)
def test_admission_is_labelled_as_raihana_defines_it(facts, admission):
    assert labels(**facts).admission is admission


def test_a_lost_child_is_unknown_in_every_label():
    lost = labels(calls=GAVE_UP)
    assert lost == Labels("lost", (None, None, None), *[None] * 7)
    assert labels(calls=GAVE_UP, admitted="no").follow_up == "done"
    assert labels(after_days=1, admitted="no", died=False).follow_up == "open"


def test_deaths_and_tests_have_labels_of_their_own():
    at_home = labels(admitted="no", died=True, died_on=2)
    assert (at_home.died, at_home.died_91_days, at_home.admission_or_death, at_home.follow_up) == (
        True,
        True,
        True,
        "done",
    )
    assert (labels(died=False).died, labels(died=False).died_91_days) == (False, None)
    assert labels(after_days=2, died=False).died is None
    assert labels(after_days=91, died=False).died_91_days is False
    assert labels(after_days=150, died=True, died_on=92).died_91_days is False
    assert labels(answers={"malaria_test": "not_done"}).malaria is None
    assert labels(answers={"malaria_test": "positive"}).malaria is True
    assert labels(answers={"malaria_test": "positive"}, malaria_lab="negative").malaria is False
    assert (
        labels(stool_lab="viral").viral,
        labels(stool_lab="other").viral,
        labels(ebola_lab="positive").ebola,
    ) == (True, False, True)


def test_a_clock_that_was_put_right_after_the_visit_gives_no_false_label(hub, phone):
    """Admitted and dead within days, by dates that seem to lie decades after the visit."""
    facts = outcome(VISIT, admitted="later", admitted_on=2, died=True, died_on=3)
    reset = make_visit(started_at="2000-01-01T09:00:00Z", outcome=facts)
    ahead = make_visit(started_at="2099-01-01T09:00:00Z", outcome=outcome(VISIT, admitted="no", died=False))
    phone.sync(reset, ahead)
    with hub.database.reading() as connection:
        dead, well = (visits.case(connection, visit["id"]).labels for visit in (reset, ahead))
    assert (dead.admission, dead.died_91_days, dead.died, dead.days) == (None, None, True, (None, None, None))
    assert (well.admission, well.died, well.follow_up) == (None, None, "done")
    assert labels(clock_doubtful=True, admitted="no").admission is False  # It was wrong alike on both days.


DAYS, YES_NO = st.integers(-3, 120), st.none() | st.booleans()


@given(
    DAYS,
    st.fixed_dictionaries(
        {
            "admitted": st.sampled_from([None, "no", "at_once", "later"]),
            "stayed_over_24h": YES_NO,
            "admission_refused": YES_NO,
            "transferred": YES_NO,
            "died": YES_NO,
        },
        optional={"admitted_on": DAYS, "died_on": DAYS},
    ),
)
def test_no_child_is_labelled_well_without_news_or_with_a_sign_of_need(after_days, facts):
    found = labels(after_days, **facts)
    if found.admission_or_death is False:
        assert after_days >= 4 or facts["admitted"] == "later"
        assert facts["admitted"]
        assert not facts["transferred"]
        assert not facts["admission_refused"]
        assert not (facts["died"] and 0 <= facts.get("died_on", after_days) <= 7)


def test_the_phones_later_news_overrules_a_correction_and_its_earlier_news_does_not():
    correction = [(date(2027, 1, 10), {"died": False, "admitted": None, "stool_lab": "viral"})]
    earlier = merged(Outcome(known_on=date(2027, 1, 10), died=True, admitted="no"), correction)
    later = merged(Outcome(known_on=date(2027, 1, 11), died=True), correction)
    assert (earlier.died, earlier.admitted, earlier.stool_lab) == (False, None, "viral")
    assert (later.died, later.stool_lab) == (True, "viral")


def test_a_supervisor_enters_and_corrects_an_outcome_and_a_resend_does_not_undo_it(hub, phone, supervisor):
    def current_labels():
        with hub.database.reading() as connection:
            case = visits.case(connection, visit["id"])
        assert (case.summary.admission, case.summary.follow_up) == (
            case.labels.admission,
            case.labels.follow_up,
        )
        return case.labels.admission, case.labels.viral

    phone.sync(visit := make_visit())
    address, day_4 = f"/visits/{visit['id']}/outcome", str(days_ago(6).date())
    supervisor.post(address, stool_lab="viral")
    phone.sync(called := revised(visit, outcome=outcome(visit, admitted="no")))
    assert current_labels() == (False, True)
    supervisor.post(
        address,
        admitted="at_once",
        was_admitted="no",
        stayed_over_24h="true",
        known_on=day_4,
        was_known_on=day_4,
    )
    phone.sync(revised(called))
    assert current_labels() == (True, True)
    supervisor.post(address, stool_lab="", was_stool_lab="viral")
    assert current_labels() == (True, None)
    assert supervisor.words(f"/visits/{visit['id']}").count("Outcome, by admin") == 3


def test_an_outcome_that_cannot_be_right_is_refused(phone, supervisor):
    phone.sync(visit := make_visit())
    today = str(date.today())
    for fields, cause in [
        ({"admitted": "no"}, "date of the follow-up"),
        ({"admitted": "perhaps"}, "admitted"),
        ({"known_on": "2001-01-01"}, "between the visit and today"),
        ({"known_on": "2999-01-01"}, "between the visit and today"),
        ({"known_on": today, "died_on": today}, "not marked as having died"),
        ({"known_on": today, "admitted": "no", "stayed_over_24h": "true"}, "not marked as admitted"),
    ]:
        response = supervisor.post(f"/visits/{visit['id']}/outcome", **fields)
        assert (response.status_code, cause in response.text) == (422, True), cause
