"""The phone and the real hub each hear what the other was told."""

from contextlib import contextmanager
from datetime import UTC, date, datetime, timedelta
from types import SimpleNamespace

import httpx
import pytest
from playwright.sync_api import expect

from oxitriage import history
from oxitriage.hub.access import phones
from oxitriage.hub.patients import erasure, office, referrals
from oxitriage.hub.storage.programme import open_hub
from tests.host.hub.clients import free_port
from tests.host.hub.history_phone import HistoryPhone
from tests.host.phone.caseload import caseload
from tests.host.phone.test_history import jump, seen, tasks
from tests.host.phone.test_programme import counts, join, send


@pytest.fixture
def field(programmes, new_phone, site):
    """A running hub, and a way to enrol phones with it."""
    port = free_port()
    hub = programmes("--url", f"http://localhost:{port}")

    def enrolled(*args, worker="Worker A"):
        phone = new_phone(f"http://localhost:{port}/app/", numpy=False)
        phone.link = hub("invite", "--worker", worker, *args)
        join(phone, phone.link)
        phone.waits_for(lambda: phone.stored()["settings"]["programme"].get("heard_at"))
        phone.tap("back")
        return phone

    with hub.serving(port, site):
        yield SimpleNamespace(hub=hub, enrolled=enrolled)


def synced(phone):
    phone.go_home()
    phone.tap("home.unsent")
    send(phone)
    counts(phone, unsent=0)
    phone.tap("back")


@contextmanager
def offline(phone):
    phone.context.route("**/sync", lambda route: route.abort())
    yield
    phone.context.unroute("**/sync")


def days_ago(days):
    return str(date.today() - timedelta(days))


def scan(phone, link):
    phone.page.evaluate("link => { location.hash = link.split('#')[1] }", link)
    phone.sees("enrol.means")


def test_a_death_survives_the_offices_earlier_news_a_lost_phone_and_its_old_backup(field, tmp_path):
    hub, phone = field.hub, field.enrolled()
    [amina], [binta] = seen(7), caseload(2, days_ago=lambda _: 12, names=["", "Binta"])[1:]
    phone.load([amina, binta])
    phone.refer_at_once("Unwilling", consent=False)
    phone.tap("settings", "backup.title")
    backup, code = phone.back_up(tmp_path)
    synced(phone)

    with hub.writing() as connection:
        alive = {"known_on": days_ago(3), "admitted": "no", "died": False}
        office.enter_outcome(connection, amina["id"], alive, by="clerk")
        office.note_call(connection, binta["id"], "unreachable", by="clerk")
    with offline(phone):
        phone.follow_up("Amina")
        phone.tap("call.add", "outcome.is.later")
        phone.fill("outcome.admitted_on", days_ago(2))
        phone.answer(died=True)
        phone.fill("outcome.died_on", days_ago(1))
        phone.tap("save", "outcome.death_save")
        phone.sees("follow_up.done")
    synced(phone)
    labels = hub.children()["Amina"].visits[0].labels
    assert (labels.died, labels.days.to_death, labels.admission) == (True, 6, True)
    phone.sees("tasks.none")
    phone.follow_up("Binta")
    expect(phone.page.locator(".entry")).to_contain_text("Office · clerk")
    phone.tap("call.resume")
    phone.sees("follow_up.open")
    synced(phone)
    assert hub.children()["Binta"].visits[0].follow_up == "open"

    spare = field.enrolled("--again")  # It gets her children from the hub, but not those without consent.
    spare.waits_for(lambda: sorted(spare.children()) == ["Amina", "Binta"])
    phone.restart()
    phone.sees("trouble.revoked")
    with offline(spare):
        spare.tap("settings", "backup.title")
        spare.restore(backup, code)
        spare.sees("backup.restored", count=1)
        spare.go_home()
        spare.follow_up("Amina")
        spare.tap("call.no_answer")
        spare.sees("story.died")
        spare.go_home()
        spare.row("Binta")
        spare.tell("outcome.is.at_once", stayed_over_24h=True)
    synced(spare)
    at_hub = hub.children()
    assert (at_hub["Amina"].died, at_hub["Binta"].visits[0].labels.admission) == (True, True)
    assert at_hub == {name: child for name, child in spare.children().items() if name != "Unwilling"}

    # The admission has closed her follow-up, and the hospital's reply is still a task.
    reply = referrals.HospitalReport(True, result="Pneumonia", instructions="<b>Weigh her</b>\nOn Friday")
    with hub.writing() as connection:
        referrals.enter(connection, binta["id"], reply, by="clerk")
    synced(spare)
    spare.sees("task.counter_referral")
    spare.row("Binta")
    expect(spare.page.locator(".reply dd")).to_contain_text(["Pneumonia", "<b>Weigh her</b>"])
    spare.tap("reply.done")
    spare.sees("tasks.none")
    synced(spare)
    assert hub.children()["Binta"].tasks == []


def test_a_spent_or_a_colleagues_link_changes_nothing_and_a_handed_over_child_leaves(field):
    hub, phone = field.hub, field.enrolled()
    phone.refer_at_once("Amina")
    first_link, colleagues = phone.link, hub("invite", "--worker", "Worker B")
    scan(phone, colleagues)
    phone.sees("enrol.colleague", name="Worker A")
    phone.tap("enrol.join")
    phone.sees("enrol.refused")
    scan(phone, hub("invite", "--worker", "Worker A", "--again"))
    phone.tap("enrol.join")
    phone.waits_for(lambda: not phone.stored()["settings"]["programme"].keys() & {"joining", "link_refused"})
    scan(phone, first_link)
    phone.tap("enrol.join")
    phone.sees("enrol.refused")
    phone.tap("enrol.understood", "back")

    with offline(phone):
        phone.refer_at_once("Binta")
        phone.refer_at_once("Chloe")
    synced(phone)
    with offline(phone):
        phone.open_child("Chloe")
        phone.tap("erase.offer", "erase.do")
        expect(phone.button("home.unsent").locator("strong")).to_have_text("1")
    with hub.writing() as connection:
        other = phones.by_worker(connection, "Worker B").id
        office.hand_over(connection, phone.children()["Binta"].id, other, by="clerk")
    synced(phone)
    assert (list(phone.children()), sorted(hub.children())) == (["Amina"], ["Amina", "Binta"])


def test_a_visit_moved_to_a_child_whom_the_office_has_just_erased_is_erased_at_the_hub_too(field):
    hub, phone = field.hub, field.enrolled()
    for name in ("Amina", "Binta"):
        phone.refer_at_once(name)
    synced(phone)
    with offline(phone):
        phone.open_child("Amina")
        phone.row("Refer now")
        phone.tap("child.not_this")
        phone.row("Binta")
        phone.tap("move.do")
        phone.sees("story.moved")
        with open_hub(hub.folder) as opened:
            erasure.erase_child(opened.database, hub.children()["Binta"].id, by="clerk")

    def as_if_made_before_the_move(route):
        route.continue_(post_data=route.request.post_data_json | {"facts": []})

    phone.context.route("**/sync", as_if_made_before_the_move, times=1)
    synced(phone)
    assert [child.visits for child in hub.children().values() if child.visits] == []
    assert hub.children() == phone.children()


def test_a_clock_that_is_a_year_out_still_gives_the_real_days(field):
    phone = field.enrolled()
    for name, days in (("Fast", 365), ("Slow", -365)):
        jump(phone, datetime.now(UTC) + timedelta(days))
        phone.waits_for(
            lambda days=days: phone.stored()["settings"].get("clock_error", {}).get("ms", 0) * days > 0
        )
        phone.refer_at_once(name)
        synced(phone)
        for child in (phone.children()[name], field.hub.children()[name]):
            assert (child.visits[0].day, child.visits[0].timing) == (date.today(), "corrected")
        expect(tasks(phone)).to_have_count(0)
        expect(phone.page.locator(".titles p")).to_contain_text(str(date.today().year))


def test_a_new_phone_fills_in_pages_and_its_erasure_waits_for_a_move_and_outlasts_a_backup(field, tmp_path):
    hub = field.hub
    lost = HistoryPhone(hub("invite", "--worker", "Worker A"))
    visits = [lost.see(f"Child {number}", record={"padding": "x" * 100_000}) for number in range(4)]
    lost.hear(visits[0], died=True)
    for fact in history.from_revisions([*seen(1, 9), caseload(2, names=["Binta"])[0]]):
        lost.write(about=fact, **fact)
    with httpx.Client(base_url=lost.invitation["hub"], trust_env=False) as lost.http:
        lost.sync()
        lost.cursor = None
        assert lost.post(lost.message()).json()["more"]
    phone = field.enrolled("--again")
    phone.waits_for(lambda: phone.children() == hub.children())

    with offline(phone):
        phone.open_child("Amina")
        phone.field("visit").locator(".row").first.click()
        phone.tap("child.not_this")
        phone.row("Binta")
        phone.tap("move.do")
        phone.sees("story.moved")
        phone.go_home()
        phone.tap("settings", "backup.title")
        backup, code = phone.back_up(tmp_path)
        phone.go_home()
        phone.open_child("Amina")
        phone.tap("erase.offer", "erase.do", "settings", "backup.title")
        phone.restore(backup, code)
        phone.sees("backup.restored", count=0)
        assert "Amina" not in str(phone.stored())
        phone.go_home()
        phone.load(caseload(26, days_ago=lambda _: 0))  # Newer, and more than one message holds.
        requests = []
        phone.context.on("requestfinished", lambda request: requests.append(request))
    synced(phone)
    messages = [request.post_data_json for request in requests if request.url.endswith("/sync")]
    first = next(message for message in messages if message["facts"])
    [erasing] = (message for message in messages if message["erase"]["children"])
    assert (first is erasing, "move" in [fact["kind"] for fact in erasing["facts"]]) == (False, True)
    assert ("Amina" in hub.children(), len(hub.children()["Binta"].visits)) == (False, 2)
    assert "Amina" not in str(phone.stored())
