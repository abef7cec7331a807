"""The Referrals page, and the hospital's result on its way to the worker's phone and back."""

import re

import pytest

from tests.host.hub.clients import facts_in, text_of
from tests.host.hub.conftest import on_one_database
from tests.host.hub.history_phone import HistoryPhone, visit_record


@pytest.fixture
def phone(hub, http):
    return HistoryPhone.invited(hub, http, site="North")


def refer(phone, name, urgency="now", ago=6):
    decision = visit_record()["decision"] | {"action": "refer", "urgency": urgency}
    return phone.see(name, ago=ago, record={"decision": decision})


def listed(supervisor, kind, urgency=""):
    page = supervisor.page(f"/referrals?kind={kind}&urgency={urgency}")
    return sorted(re.findall(r'<a href="/children/[^"]+">(\w+)</a>', page))


def enter(supervisor, visit, **fields):
    address = f"/visits/{visit['visit']}/referral"
    return supervisor.post(address, from_page=address, **{"arrived": "true"} | fields)


def test_each_referral_is_on_the_list_of_what_became_of_it(hub, http, phone, supervisor):
    phone.see("Well")
    refer(phone, "Unheard")
    phone.write("arrival", refer(phone, "Prompt"), ago=5, arrived=True)
    phone.write("arrival", refer(phone, "Stayed", "today"), ago=5, arrived=False)
    phone.hear(refer(phone, "Alive", "today"), died=False)
    phone.hear(refer(phone, "Slow"), admitted="later", admitted_on=phone.day(3))
    phone.see("Raised", record={"raised_to": "refer"})
    phone.sync()
    expected = {
        "not_heard_of": ["Raised", "Unheard"],
        "arrived": ["Prompt", "Slow"],
        "next_day": ["Prompt"],
        "later": ["Slow"],
        "not_arrived": ["Stayed"],
        "heard_of": ["Alive"],
    }
    assert {kind: listed(supervisor, kind) for kind in expected} == expected
    assert listed(supervisor, "referred", "today") == ["Alive", "Stayed"]
    words = supervisor.words("/referrals?kind=arrived")
    assert "Referred 4 2 6 Arrived 2 50% 0 0% 2 33%" in words
    assert "Arrived within 3 days" in words

    refer(southern := HistoryPhone.invited(hub, http, "Worker B", site="South"), "Southern")
    southern.sync()
    words = supervisor.words("/referrals?site=south")
    assert ("Referred 1 0 1" in words, "Southern" in words, "Unheard" in words) == (True, True, False)


def test_the_hospitals_result_becomes_the_workers_task_and_the_hub_sees_it_done(phone, supervisor):
    visit = refer(phone, "Amina")
    phone.sync()
    fields = {"arrived_on": phone.day(6), "outcome": "long_stay", "left_on": phone.day(2)}
    told = {"result": "Pneumonia", "instructions": "<i>Weigh</i>\r\nher", "due_on": phone.day(-3)}
    assert enter(supervisor, visit, **fields, **told).status_code == 303
    phone.sync()
    child = phone.child(visit)
    [task] = child.tasks
    assert (task.kind, phone.facts[task.fact]["instructions"]) == ("counter_referral", "<i>Weigh</i>\nher")
    assert (child.referrals[0].within_days, child.visits[0].labels.admission) == (0, True)
    assert (listed(supervisor, "to_do"), listed(supervisor, "same_day")) == (["Amina"], ["Amina"])
    for address in ("/referrals?kind=to_do", f"/children/{child.id}", f"/visits/{visit['visit']}/referral"):
        assert "&lt;i&gt;Weigh" in supervisor.page(address)

    phone.write("done", visit, of=task.fact)
    phone.sync()
    assert listed(supervisor, "to_do") == []
    assert "Done by the worker" in supervisor.words("/referrals?kind=arrived")


@on_one_database
def test_a_late_slip_does_not_end_the_follow_up_and_each_entry_can_be_withdrawn(hub, phone, supervisor):
    visit = refer(phone, "Amina")
    phone.sync()
    enter(supervisor, visit, arrived_on=phone.day(5), outcome="sent_home")
    phone.sync()
    assert [task.kind for task in phone.child(visit).tasks] == ["counter_referral", "outcome_call"]
    assert phone.child(visit).visits[0].labels.admission is None
    for fact in facts_in(hub)[-3:]:
        supervisor.post(f"/children/{visit['child']}/facts/{fact['id']}/withdraw", sure="on")
    phone.sync()
    assert [task.kind for task in phone.child(visit).tasks] == ["arrival_check", "outcome_call"]
    assert listed(supervisor, "not_heard_of") == ["Amina"]

    enter(supervisor, visit, arrived_on=phone.day(5), outcome="died")
    phone.sync()
    assert (phone.child(visit).died, [task.kind for task in phone.child(visit).tasks]) == (
        True,
        ["counter_referral"],
    )


@on_one_database
def test_a_mistake_saves_nothing_and_keeps_what_was_typed(hub, phone, supervisor):
    visit = refer(phone, "Amina")
    phone.sync()
    for fields, message in [
        ({"arrived": ""}, "Say whether she arrived"),
        ({"arrived_on": "2026-13"}, "each date in full"),
        ({"arrived": "false"}, "marked as not arrived"),
        ({"outcome": "died"}, "the day when she arrived"),
        ({"arrived_on": phone.day(7)}, "in this order"),
        ({"arrived_on": phone.day(-2)}, "in this order"),
        ({"arrived_on": phone.day(3), "outcome": "admitted", "left_on": phone.day(4)}, "in this order"),
        ({"due_on": phone.day(1)}, "a year from now"),
        ({"result": "x" * 2001}, "limit of 2,000"),
    ]:
        response = enter(supervisor, visit, instructions="Weigh her", **fields)
        assert (response.status_code, message in text_of(response.text)) == (422, True), fields
        assert "Weigh her</textarea>" in response.text
    assert facts_in(hub, "arrival") == []
