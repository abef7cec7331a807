"""A child's history through the phone's screens: outcomes, tasks, and putting a mistake right."""

from datetime import UTC, date, datetime, timedelta

import pytest
from playwright.sync_api import expect

from tests.host.phone.caseload import caseload


def seen(*days_ago, name="Amina", revisit_days=None):
    """One child's visits, each of which sent her home."""
    visits = [
        caseload(3 * number + 1, days_ago=lambda _, days=days: days)[0]
        for number, days in enumerate(days_ago)
    ]
    child = visits[0]["child"] | {"name": name}
    return [v | {"child": child, "decision": v["decision"] | {"revisit_days": revisit_days}} for v in visits]


def tasks(phone):
    return phone.page.locator("section.stack .row")


def entry(phone, text):
    return phone.page.locator(".entry", has_text=text).first


def jump(phone, time):
    phone.context.clock.set_system_time(time)
    phone.restart()


def correct(phone):
    phone.tap("record.correct")
    phone.fill("record.why", "A slip")
    phone.tap("next")


@pytest.fixture
def phone(new_phone):
    return new_phone(numpy=False).open().set_up()


def test_a_death_ends_every_task_shows_on_her_page_and_stands_until_taken_back(phone):
    phone.load(seen(5, 9))
    expect(tasks(phone)).to_have_count(2)
    phone.row("Amina")
    phone.tap("call.add")
    phone.answer(died=True)
    phone.tap("back", "call.add")  # Abandoned, so it must not come back.
    expect(phone.page.locator("[aria-pressed=true]")).to_have_count(0)
    expect(phone.button("save")).to_be_disabled()
    phone.answer(died=True)
    phone.waits_for(lambda: "unsaved_outcome" in phone.stored()["settings"])
    phone.restart()  # Killed during the call, so it comes back, and says that it is not saved.
    assert not phone.facts("news")
    phone.row("Amina")
    phone.tap("call.add")
    phone.sees("outcome.recovered")
    phone.tap("save", "outcome.death_save")
    phone.sees("tasks.none")

    phone.follow_up("Amina", 1)
    phone.sees("story.died")
    phone.tell(died=False)
    phone.sees("story.conflict")
    expect(phone.page.locator(".entry.disputed")).to_have_count(2)
    assert phone.children()["Amina"].died
    entry(phone, "Died").click()
    phone.tap("story.retract")
    expect(phone.page.locator(".entry s")).to_have_text("Died")
    expect(phone.page.locator(".notice")).to_have_count(0)
    phone.go_home()
    expect(tasks(phone)).to_have_count(2)


def test_early_news_and_a_laboratory_result_leave_the_call_due_and_stopping_can_be_undone(phone):
    phone.load(seen(0))
    phone.follow_up("Amina")
    phone.tell("outcome.is.no")
    phone.sees("follow_up.open")
    jump(phone, datetime.now(UTC) + timedelta(days=7))
    phone.sees("tasks.day", day=7)
    expect(tasks(phone)).not_to_contain_text("late")
    phone.row("Amina")
    phone.tell(malaria_lab=True)
    phone.sees("tasks.tries", count=1)
    phone.row("Amina")
    phone.tap("call.unreachable")
    phone.sees("tasks.none")
    phone.follow_up("Amina")
    phone.tap("call.resume")
    phone.sees("follow_up.open")
    phone.go_home()
    phone.row("Amina")
    phone.tell(admission_refused=True)
    phone.sees("tasks.none")

    phone.open_child("Amina")
    entry(phone, "Admission refused").click()
    phone.tap("story.correct")
    phone.answer(admission_refused=False, transferred=True)
    phone.tap("save")
    expect(phone.page.locator(".entry s").first).to_have_text("Admission refused")
    outcome = phone.children()["Amina"].visits[0].outcome
    assert (outcome.admission_refused, outcome.transferred, outcome.malaria_lab) == (False, True, "positive")


def test_each_task_is_listed_from_the_morning_of_its_day(new_phone):
    phone = new_phone(numpy=False, timezone_id="Asia/Dhaka")
    evening = datetime.now(UTC).replace(hour=17, minute=30) + timedelta(days=1)  # 23:30 there.
    phone.context.clock.set_system_time(evening)
    phone.open().set_up().refer_at_once("Binta")
    assert phone.records("visit")[0]["started_at"].endswith("+06:00")
    [treated] = seen(0, revisit_days=3)
    phone.load([treated | {"started_at": phone.records("visit")[0]["started_at"]}])
    phone.sees("tasks.none")

    jump(phone, evening + timedelta(hours=1))
    phone.row("Check arrival")
    phone.tap("arrival.no")
    phone.sees("tasks.tries", count=1)
    phone.row("Check arrival")
    phone.tap("arrival.yes")
    phone.sees("tasks.none")

    jump(phone, evening + timedelta(hours=49))
    phone.row("See again")
    phone.waits_for(lambda: phone.records("draft"))
    [draft] = phone.records("draft")
    assert (draft["revisit_of"], draft["child"]["name"]) == (treated["id"], "Amina")

    jump(phone, evening + timedelta(hours=73))
    expect(tasks(phone)).to_contain_text(
        ["See again · Day 4, late", "Ask what happened", "Ask what happened"]
    )


def test_a_wrong_tap_on_a_sibling_is_undone_before_or_after_the_visit_is_finished(phone):
    phone.load(seen(1, name="Amina Diallo"))
    phone.register("Amino Diallo", age="3")
    phone.row("Amina Diallo")
    expect(phone.page.get_by_label("Child's name")).to_have_count(0)
    phone.tap("child.not_this")
    expect(phone.page.get_by_label("Child's name")).to_have_value("Amino Diallo")
    expect(phone.page.get_by_label("Age", exact=True)).to_have_value("3")

    phone.row("Amina Diallo")
    phone.fill("child.village", "Kolda")
    phone.answer(consent=True)  # Asked again, since it may have come from the wrong child.
    phone.tap("next")
    phone.answer(convulsions=True)
    phone.page.locator(".refer-now").click()
    phone.finish()
    phone.open_child("Amina Diallo")
    phone.row("Refer now")
    phone.tap("child.not_this", "find.new_child")
    phone.fill("child.name", "Amino Diallo")
    phone.tap("move.do")
    expect(phone.page.locator("h1")).to_have_text("Amino Diallo")
    phone.sees("story.moved")
    amina, amino = (phone.children()[f"{name} Diallo"] for name in ("Amina", "Amino"))
    assert (len(amina.visits), len(amino.visits)) == (1, 1)
    assert amina.details.village != "Kolda"

    phone.tap("merge.offer")
    phone.row("Amina Diallo")
    phone.tap("merge.do")
    expect(phone.field("visit")).to_have_count(2)
    assert list(phone.children()) == ["Amina Diallo"]
    entry(phone, "Merged").click()
    phone.tap("merge.split")
    expect(phone.field("visit")).to_have_count(1)

    phone.tap("erase.offer", "erase.do")  # The visit that was moved away is not hers to lose.
    phone.is_home()
    phone.waits_for(lambda: "Amina" not in str(phone.stored()))
    assert [len(child.visits) for child in phone.children().values()] == [1]
    phone.open_child("Amino Diallo")
    phone.row("Refer now")
    assert phone.action() == "refer"


def test_details_corrected_on_an_old_visit_reach_search_and_the_call_and_rescore_nothing(phone):
    new, old = seen(5, 30)
    old["answers"] = old["answers"] | {"spo2_pct": 85}  # Today's pack would refer.
    phone.load([new, old])
    phone.open_child("Amina")
    phone.field("visit").last.locator(".row").first.click()
    correct(phone)
    phone.fill("child.name", "Aminata")
    phone.fill("child.telephone", "01711 234567, 01819 876543")
    phone.tap("details.save_only")
    phone.is_home()
    assert [fact["record"]["decision"] for fact in phone.facts("visit")][-1] == old["decision"]

    phone.row("Aminata")
    links = phone.page.locator("a[href^=tel]")
    assert links.evaluate_all("all => all.map(a => a.href)") == ["tel:01711234567", "tel:01819876543"]
    phone.tap("back")
    for typed, numbers in [
        ("77 123 45 67 78 765 43 21", ["771234567", "787654321"]),
        ("+880 1711-234567", ["+8801711234567"]),
        ("00880 1711 234567", ["008801711234567"]),
        ("7012345 7654321", ["7012345", "7654321"]),
        ("০১৭১১২৩৪৫৬৭ or +8801819876543", ["01711234567", "+8801819876543"]),
    ]:
        phone.open_child("Aminata")
        phone.tap("details.title")
        phone.fill("child.telephone", typed)
        phone.tap("save", "follow_up.open")
        expect(links).to_have_count(len(numbers))
        assert links.evaluate_all("all => all.map(a => a.href)") == [f"tel:{n}" for n in numbers]
        phone.go_home()
    assert len(phone.facts("visit")) == 3


def test_an_emergency_is_named_afterwards_with_nothing_preset_and_the_same_decision(phone):
    phone.load(seen(20, name="Amina Diallo"))
    for name in ("Omar Sy", "Amina Dialo"):
        phone.tap("child.emergency")
        phone.answer(convulsions=True)
        phone.page.locator(".refer-now").click()
        phone.finish()
        phone.tap("result.register")
        phone.fill("child.name", name)
        phone.tap("child.date_unknown")
        expect(phone.page.locator("[aria-pressed=true]")).to_have_count(0)
        if name == "Omar Sy":
            phone.fill("child.age", "8")
            phone.tap("age.month")
        else:
            phone.row("Amina Diallo")
        expect(phone.button("save")).to_be_disabled()
        phone.answer(consent=True)
        phone.tap("save")
        phone.sees("delivery.unsent")
        phone.go_home()
        expect(phone.button("result.register")).to_have_count(0)
    children = phone.children()
    assert {name: len(child.visits) for name, child in children.items()} == {"Amina Diallo": 2, "Omar Sy": 1}
    given, named = (f["record"] for f in phone.facts("visit") if f["child"] == children["Omar Sy"].id)
    assert (named["decision"], named["consent"], named["answers"]["age_days"]) == (
        given["decision"],
        True,
        244,
    )


def test_after_a_reset_clock_the_call_comes_on_the_real_fourth_day(new_phone):
    phone = new_phone(numpy=False).open().set_up()
    reset, real = datetime(2010, 1, 1, tzinfo=UTC), datetime.now(UTC)
    jump(phone, reset)
    phone.tap("home.new_visit", "find.new_child")
    phone.fill("child.name", "Amina")
    phone.tap("child.emergency")
    phone.answer(convulsions=True)
    phone.page.locator(".refer-now").click()
    phone.finish()
    jump(phone, reset + timedelta(days=2, minutes=5))
    phone.waits_for(lambda: phone.stored()["settings"]["wrong_clock_seen"] > "2010-01-03")
    phone.sees("tasks.none")

    jump(phone, real + timedelta(days=2, minutes=10))
    phone.tap("clock.right")
    expect(tasks(phone)).to_contain_text(["Check arrival · Day 2"])
    assert phone.children()["Amina"].tasks[-1].due_on == date.today() + timedelta(days=4)
