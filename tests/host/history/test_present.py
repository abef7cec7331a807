import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from oxitriage import history
from oxitriage.errors import BadInput
from oxitriage.history.labels import Days
from tests.host.history.facts import by_id, day, fact, new_id, news, only, retraction, time_on, visit

YEAR_S = 365 * 86400


def kinds(child):
    return [conflict.kind for conflict in child.conflicts]


def test_a_death_after_news_of_life_stands_with_no_conflict():
    seen = visit()
    died = news(seen, 7, admitted="later", admitted_on=5, died=True, died_on=6)
    child = only(seen, died, news(seen, 4, "office", admitted="no", died=False))
    labels = child.visits[0].labels
    assert (labels.died, labels.admission, labels.days, kinds(child)) == (True, True, Days(7, 5, 6), [])


def test_a_death_and_an_admission_stand_until_that_very_fact_is_retracted():
    seen = visit()
    died = news(seen, 4, admitted="at_once", stayed_over_24h=True, died=True, died_on=3)
    well = news(seen, 9, admitted="no", died=False)
    child = only(seen, died, well)
    assert (child.died, child.visits[0].labels.admission) == (True, True)
    assert [(c.kind, c.facts) for c in child.conflicts] == [("death", [died["id"], well["id"]])]
    assert only(seen, died, well, retraction(well)).died
    settled = only(seen, died, well, retraction(died))
    assert (settled.died, settled.visits[0].labels.admission, kinds(settled)) == (False, False, [])


def test_a_death_ends_the_calls_of_every_visit():
    first = visit()
    second = visit(first["child"], 2)
    assert [(task.due_on, task.late_on) for task in only(first, second).tasks] == [
        (day(4), day(8)),
        (day(6), day(10)),
    ]
    child = only(first, second, news(second, 3, died=True, died_on=3))
    assert (child.tasks, [seen.labels.days.to_death for seen in child.visits]) == ([], [3, 1])


@pytest.mark.parametrize(
    ("one", "other", "found"),
    [
        ({"admitted": "later", "admitted_on": 2}, {"admitted": "no"}, ["admission"]),
        ({"admitted": "no"}, {"admitted": "later", "admitted_on": 5}, []),
        ({"admitted": "no"}, {"admitted": "at_once"}, ["admission"]),
        ({"transferred": True}, {"transferred": False}, ["admission"]),
        ({"transferred": False}, {"transferred": True}, []),
        ({"died": True, "died_on": 2}, {"died": True, "died_on": 3}, ["death_date"]),
        ({"died": True, "died_on": 2}, {"admitted": "later", "admitted_on": 3}, ["dates"]),
        ({"died": False}, {"died": True, "died_on": 3}, ["death"]),
        ({"died": False}, {"died": True, "died_on": 4}, []),
        ({"died": True, "died_on": -1}, {}, ["dates"]),
    ],
)
def test_accounts_of_day_4_and_day_6_conflict_only_if_both_cannot_be_true(one, other, found):
    seen = visit()
    assert kinds(only(seen, news(seen, 4, **one), news(seen, 6, **other))) == found


def test_a_visit_after_a_death_and_two_results_of_one_test_conflict():
    seen = visit()
    assert kinds(only(seen, news(seen, died=True), visit(seen["child"], 9))) == ["visit_after_death"]
    results = [fact("lab", seen, test="malaria_lab", result=result) for result in ("positive", "negative")]
    child = only(seen, *results)
    assert (kinds(child), child.visits[0].labels.malaria) == (["lab"], False)


def test_moving_a_visit_gives_the_sibling_her_name_and_her_life_back():
    own = visit()
    sibling, other, wrong = own["child"], new_id(), visit(own["child"], 1)
    facts = [own, fact("details", own, details={"name": "Rina", "village": "Char"}), wrong]
    facts += [fact("details", wrong, details={"name": "Mina"}), news(wrong, died=True)]
    assert (only(*facts).details.name, only(*facts).died) == ("Mina", True)
    move = fact("move", wrong, to=other)
    children = by_id(*facts, move, fact("details", other, visit=wrong["visit"], details={"name": "Mina"}))
    assert [(c.details.name, c.died, len(c.visits)) for c in (children[sibling], children[other])] == [
        ("Rina", False, 1),
        ("Mina", True, 1),
    ]
    assert len(only(*facts, move, retraction(move)).visits) == 2


def test_merges_in_both_directions_give_one_child_and_a_split_gives_two():
    one, other = visit(), visit()
    merges = (
        fact("merge", one["child"], into=other["child"]),
        fact("merge", other["child"], into=one["child"]),
    )
    assert (only(one, other, *merges).id, len(only(one, other, *merges).visits)) == (other["child"], 2)
    assert len(history.groups([one, other, *merges, *map(retraction, merges)])) == 2


def test_giving_up_is_undone_by_a_retraction_or_by_another_call():
    seen = visit()
    stop = fact("call", seen, 5, "office", result="unreachable")
    [lost] = only(seen, stop).visits
    assert (lost.follow_up, lost.stopped_by, only(seen, stop).tasks) == ("lost", [stop["id"]], [])
    for undo in (retraction(stop), fact("call", seen, 6, result="no_answer")):
        assert only(seen, stop, undo).visits[0].follow_up == "open"
    assert only(seen, news(seen, 1, admission_refused=True)).visits[0].follow_up == "done"


def test_a_measured_clock_error_moves_visits_news_and_estimated_births():
    slow = visit(on=-365)
    born = fact("details", slow, -365, details={"born_on": str(day(-465)), "born_on_estimated": True})
    child = only(slow, born, fact("clock", slow, facts=[slow["id"], born["id"]], error_s=-YEAR_S))
    assert (child.visits[0].day, child.visits[0].timing, child.details.born_on) == (
        day(0),
        "corrected",
        day(-100),
    )
    seen = visit()
    for typed in (3, 368):
        fast = news(seen, 370, died=True, died_on=typed)
        child = only(seen, fast, fact("clock", seen, facts=[fast["id"]], error_s=YEAR_S))
        assert (child.visits[0].labels.days, kinds(child)) == (Days(5, None, 3), [])


def test_what_cannot_be_placed_gives_no_count_of_days_and_no_early_call():
    reset = visit(started_at="2000-01-01T00:10:00Z")
    assert (only(reset).tasks, only(reset).visits[0].timing) == ([], "unknown")
    assert only(reset, fact("clock", reset, 1, facts=[reset["id"]], error_s=None)).tasks[0].due_on == day(5)
    seen = visit()
    fast = news(seen, 370, admitted="no", died=False)
    labels = only(seen, fast, fact("clock", seen, 5, facts=[fast["id"]], error_s=None)).visits[0].labels
    assert (labels.days.followed, labels.died_91_days) == (None, None)


def test_only_facts_with_consent_may_leave():
    private = visit(consent=False)
    facts = [
        private,
        fact("details", private, details={"name": "A"}),
        fact("details", private["child"], details={}),
    ]
    assert only(*facts).private == [each["id"] for each in facts]
    assert only(*facts, visit(private["child"], 1)).private == [each["id"] for each in facts[:2]]
    agreed = fact("visit", private, record=private["record"] | {"consent": True}, replaces=[private["id"]])
    assert only(*facts, agreed).private == [private["id"]]


def test_a_split_may_leave_without_consent_since_its_merge_may_have():
    private, shared = visit(consent=False), visit()
    merge = fact("merge", private["child"], into=shared["child"])
    assert only(private, shared, merge).private == [private["id"]]
    split = by_id(private, shared, merge, retraction(merge))
    assert split[private["child"]].private == [private["id"], merge["id"]]


def test_details_that_a_visit_only_repeats_do_not_undo_a_correction_that_it_had_not_heard_of():
    first = visit()
    given = {"name": "Amina", "telephone": "017", "village": "Kolda"}
    office = fact("details", first["child"], 1, "office", details={"telephone": "018"})
    earlier = [first, fact("details", first, details=given, order=0), office]
    second = visit(first["child"], 2)
    again = fact("details", second, 2, details=given | {"village": "Sare"}, repeated=["name", "telephone"])
    for held, telephone in ((earlier, "018"), ([], "017")):
        details = only(*held, second, again).details
        assert (details.name, details.telephone, details.village) == ("Amina", telephone, "Sare")
    changed_back = fact("details", second, 3, details={"telephone": "017"})
    assert only(*earlier, second, changed_back).details.telephone == "017"


def test_an_erasure_takes_merged_records_and_leaves_a_visit_that_was_moved_away():
    own, twin = visit(), visit()
    moved, late = visit(own["child"]), visit(own["child"])
    kept = [moved, fact("move", moved, to=new_id())]
    gone = [
        own,
        twin,
        fact("merge", twin["child"], into=own["child"]),
        fact("details", moved, details={"name": "A"}),
    ]
    erasure = history.erasure_of(kept + gone, twin["child"])
    for orphans, expected in ((False, gone), (True, [*gone, late])):
        found = history.erased_facts([*kept, *gone, late], erasure, orphans=orphans)
        assert set(found) == {each["id"] for each in expected}


def test_news_that_cannot_be_right_names_its_problem():
    seen = visit()
    for says, problem in [
        ({"died": True, "died_on": 3}, None),
        ({"died": True, "died_on": 5}, "event_after_follow_up"),
        ({"known_on": 12}, "date_outside_follow_up"),
        ({"died": False, "died_on": 3}, "death_date_without_death"),
        ({"admitted": "no", "stayed_over_24h": True}, "admission_details_without_admission"),
        ({"admitted": "later", "admitted_on": 3, "died": True, "died_on": 2}, "admitted_after_death"),
    ]:
        assert history.news_problem(news(seen, **says)["news"], day(0), day(10)) == problem


def _one_of_each():
    seen = visit()
    told = news(seen, died=True, died_on=2, admitted="later", admitted_on=1)
    return [
        seen,
        told,
        fact("details", seen, details={"name": "A", "born_on": "2025-01-01", "born_on_estimated": True}),
        fact("call", seen, result="unreachable"),
        fact("lab", seen, test="stool_lab", result="viral"),
        fact("move", seen, to=new_id()),
        fact("merge", seen["child"], into=new_id()),
        fact("clock", seen, facts=[seen["id"], told["id"]], error_s=YEAR_S),
        fact("instructions", seen, text="A kind from a later version."),
    ]


FACTS = _one_of_each()
ODD = st.sampled_from(
    [None, True, 0, -(10**20), 1.5, "", "0001-01-01", "9999-12-31", time_on(-40_000), [], [[]], {}]
)


@given(st.permutations(FACTS + FACTS[:3]))
def test_order_and_repeats_change_nothing(facts):
    assert history.read(facts) == history.read(FACTS)


@given(st.data())
def test_a_damaged_fact_is_refused_or_can_be_read(data):
    facts = json.loads(json.dumps(FACTS))
    damaged = data.draw(st.sampled_from(facts))
    part = data.draw(st.sampled_from([damaged, *(v for v in damaged.values() if isinstance(v, dict))]))
    part[data.draw(st.sampled_from(sorted(part)))] = data.draw(ODD)
    try:
        history.check(damaged)
    except BadInput as error:
        assert "format" in str(error)  # noqa: PT017
    else:
        assert json.dumps(history.to_json(history.read(facts)))
