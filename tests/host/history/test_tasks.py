"""A revisit on its day, a check that a referred child arrived, and the outcome call."""

import pytest

from tests.host.history.facts import day, fact, news, only, retraction, visit

TREATED = {"action": "review", "revisit_days": 3}
REFERRED = {"action": "refer", "urgency": "now", "revisit_days": None}


def kinds(*facts):
    return [task.kind for task in only(*facts).tasks]


@pytest.mark.parametrize(
    ("record", "first"),
    [
        ({"decision": TREATED}, ("revisit", 3, 4, 10)),
        ({"decision": REFERRED}, ("arrival_check", 1, 2, 4)),
        ({"decision": {"action": "home"}, "raised_to": "refer"}, ("arrival_check", 1, 2, 4)),
        ({"decision": REFERRED | {"urgency": "today", "revisit_days": 1}}, ("revisit", 1, 2, 8)),
    ],
)
def test_a_decision_gives_its_task_and_the_outcome_call(record, first):
    care, call = only(visit(**record)).tasks
    assert (care.kind, care.due_on, care.late_on, care.ends_on) == (first[0], *map(day, first[1:]))
    assert (call.kind, call.due_on, call.ends_on) == ("outcome_call", day(4), None)
    assert care.rank < call.rank


@pytest.mark.parametrize(
    "decision", [{"action": "home"}, {"revisit_days": 10**12}, {"revisit_days": "3"}, None]
)
def test_without_a_revisit_or_a_referral_there_is_only_the_call(decision):
    assert kinds(visit(decision=decision)) == ["outcome_call"]


def test_the_arrival_check_stays_until_she_has_arrived():
    seen = visit(decision=REFERRED)
    not_yet, arrived = (fact("arrival", seen, 1, arrived=answer) for answer in (False, True))
    assert kinds(seen, not_yet, news(seen, 1, admitted="no")) == ["arrival_check", "outcome_call"]
    assert kinds(seen, not_yet, arrived) == kinds(seen, news(seen, 1, admitted="at_once")) == ["outcome_call"]
    assert kinds(seen, arrived, retraction(arrived)) == ["arrival_check", "outcome_call"]


def test_a_later_visit_or_a_death_ends_the_revisit():
    seen = visit(decision=TREATED)
    again = visit(seen["child"], 3, decision={"action": "home"})
    assert kinds(seen, again) == ["outcome_call", "outcome_call"]
    assert kinds(seen, news(seen, 2, died=True)) == []
