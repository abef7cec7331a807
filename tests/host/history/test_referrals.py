"""Whether a referral was completed, and the task that the hospital's reply gives."""

import pytest

from tests.host.history.facts import day, fact, news, only, retraction, visit

REFERRED = {"action": "refer", "urgency": "now"}


def standing(*facts):
    [referral] = only(*facts).referrals
    return referral.state, referral.within_days


def replies(*facts):
    return [task for task in only(*facts).tasks if task.kind == "counter_referral"]


def test_only_a_referred_visit_has_a_referral():
    assert only(visit(decision={"action": "review"})).referrals == []
    assert standing(visit(decision={"action": "home"}, raised_to="refer")) == ("not_heard_of", None)


@pytest.mark.parametrize(
    ("says", "expected"),
    [
        ({"admitted": "at_once", "admitted_on": 0}, ("arrived", 0)),
        ({"admitted": "at_once"}, ("arrived", 12)),
        ({"admitted": "no", "admission_refused": True}, ("arrived", 12)),
        ({"admitted": "later", "admitted_on": 7}, ("arrived", 7)),
        ({"admitted": "later", "admitted_on": 8, "stayed_over_24h": True}, ("heard_of", None)),
        ({"admitted": "no"}, ("heard_of", None)),
        ({"died": True}, ("heard_of", None)),
    ],
)
def test_news_completes_a_referral_only_if_a_hospital_saw_her_for_this_illness(says, expected):
    seen = visit(decision=REFERRED)
    assert standing(seen, news(seen, 12, **says)) == expected


def test_the_earliest_sign_of_arrival_counts_and_outweighs_a_denial():
    seen = visit(decision=REFERRED)
    no, yes = fact("arrival", seen, 3, arrived=False), fact("arrival", seen, 2, arrived=True)
    dated = fact("arrival", seen, 5, "office", arrived=True, arrived_on=str(day(1)))
    assert standing(seen, fact("call", seen, 1, result="no_answer")) == ("not_heard_of", None)
    assert standing(seen, no) == standing(seen, no, yes, retraction(yes)) == ("not_arrived", None)
    assert (standing(seen, yes, no), standing(seen, yes, dated)) == (("arrived", 2), ("arrived", 1))
    assert standing(seen, no, fact("counter_referral", seen, 5, "office")) == ("arrived", 5)
    assert standing(seen, visit(seen["child"], 3)) == ("heard_of", None)
    assert standing(visit(decision=REFERRED, answers={"cannot_go": True})) == ("not_arrived", None)


def test_a_visit_with_no_known_day_gives_no_count_of_days():
    seen = visit(decision=REFERRED)
    unplaced = fact("clock", seen, 1, facts=[seen["id"]], error_s=None)
    assert standing(seen, unplaced, fact("arrival", seen, 2, arrived=True)) == ("arrived", None)


def test_the_reply_is_a_task_until_it_is_done_even_after_the_follow_up_has_ended():
    seen = visit(decision=REFERRED)
    admitted = news(seen, 5, "office", admitted="at_once", stayed_over_24h=True)
    reply = fact("counter_referral", seen, 5, "office", instructions="Weigh her", due_on=str(day(9)))
    [task] = only(seen, admitted, reply).tasks
    assert (task.fact, task.due_on, task.late_on, task.ends_on) == (reply["id"], day(0), day(10), None)
    done, second = fact("done", seen, 6, of=reply["id"]), fact("counter_referral", seen, 7, "office")
    assert replies(seen, reply, done) == replies(seen, reply, retraction(reply)) == []
    assert replies(seen, reply, done, retraction(done), visit(seen["child"], 8)) == [task]
    assert [(task.fact, task.late_on) for task in replies(seen, reply, done, second)] == [
        (second["id"], day(9))
    ]


def test_a_later_death_ends_the_task_but_a_death_in_hospital_is_told():
    seen = visit(decision=REFERRED)
    reply, death = fact("counter_referral", seen, 2, "office"), news(seen, 3, died=True)
    assert replies(seen, reply, death) == []
    assert len(replies(seen, death, fact("counter_referral", seen, 4, "office"))) == 1
