import json
from pathlib import Path

from oxitriage import history
from tests.host.history.facts import day, new_id, only, time_on

FIXTURE = json.loads((Path(__file__).parents[2] / "fixtures" / "visit-v1.json").read_text())
FIRST = {name: value for name, value in FIXTURE.items() if name not in ("calls", "outcome")}
FIRST |= {"revision": 1, "started_at": time_on(0), "saved_at": time_on(0)}


def revised(before, on, result=None, **changes):
    calls = [*before.get("calls", []), *([{"at": time_on(on), "result": result}] if result else [])]
    return before | {"revision": before["revision"] + 1, "saved_at": time_on(on), "calls": calls} | changes


def told(before, on, **outcome):
    return revised(before, on, "reached", outcome=outcome | {"known_on": str(day(on))})


def converted(*revisions):
    return only(*map(history.check, history.from_revisions(revisions)))


def test_the_released_example_keeps_its_details_call_and_outcome():
    child = converted(FIXTURE)
    assert (child.details.name, child.visits[0].calls, child.visits[0].labels.admission) == (
        "Test Child",
        1,
        True,
    )


def test_a_death_that_a_restored_phone_wrote_over_comes_back():
    died = told(FIRST, 4, died=True)
    no_answer = revised(FIRST, 6, "no_answer")
    assert converted(FIRST, died, no_answer).died
    child = converted(FIRST, died, no_answer, told(no_answer, 7, died=False))
    assert (child.died, [conflict.kind for conflict in child.conflicts]) == (True, ["death"])


def test_a_death_that_its_author_corrected_is_retracted_and_can_be_stated_again():
    died = told(FIRST, 4, died=True)
    again = told(died, 5, died=True, admitted="no")
    alive = told(again, 6, died=False)
    child = converted(FIRST, died, again, alive)
    assert (child.died, child.conflicts) == (False, [])
    assert converted(FIRST, died, again, alive, told(alive, 7, died=True)).died


def test_a_phone_and_a_hub_that_hold_different_revisions_make_the_same_facts():
    died = told(FIRST, 4, died=True)
    lab = revised(died, 5, outcome=died["outcome"] | {"stool_lab": "viral"})
    other_phone = revised(FIRST, 6, "no_answer")
    at_hub = history.from_revisions([other_phone, lab, died, FIRST])
    assert sorted(fact["kind"] for fact in at_hub) == ["call", "call", "details", "lab", "news", "visit"]
    for held in ([FIRST], [FIRST, died], [FIRST, other_phone]):
        assert all(fact in at_hub for fact in history.from_revisions(held))


def test_a_telephone_added_to_an_old_visit_counts_and_does_not_change_its_decision():
    later = FIRST | {"id": new_id(), "started_at": time_on(9), "saved_at": time_on(9)}
    edited = revised(FIRST, 10, child=FIRST["child"] | {"telephone": "017"}, decision={"action": "home"})
    facts = history.from_revisions([FIRST, later, edited])
    assert only(*facts).details.telephone == "017"
    assert [fact["record"]["decision"]["action"] for fact in facts if fact["kind"] == "visit"] == [
        "refer"
    ] * 2
