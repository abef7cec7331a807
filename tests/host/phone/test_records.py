"""What the phone keeps: its secrecy, its backup, corrections, follow-up, and the clock that dates it all."""

from datetime import UTC, date, datetime, timedelta

from playwright.sync_api import expect

from tests.host.phone.app_driver import BENGALI_DIGITS, PASSCODE
from tests.host.phone.browser import SMALL_PHONE, chromium
from tests.host.phone.caseload import caseload

MARKUP = "<img src=x onerror=hacked=1>Zubeida {name} &amp;"


def names_found(phone):
    return phone.page.locator(".row strong")


def test_a_name_stays_text_and_cannot_be_read_in_the_browsers_files(browser, new_phone, tmp_path):
    class OnDisk:
        def new_context(self, **options):
            launch = browser.browser_type.launch_persistent_context
            return launch(tmp_path, executable_path=chromium(), **SMALL_PHONE | options)

    phone = new_phone(python=False, browser=OnDisk()).open().set_up()
    phone.refer_at_once(MARKUP)
    phone.sees("storage.not_persistent")
    phone.register("Qudsia")  # And one that is not finished.
    phone.fill("child.village", "Xanthoupolis")
    phone.tap("step.leave", "home.new_visit")
    phone.fill("find.search", "Zubeida")
    phone.row("Zubeida")
    expect(phone.page.locator("h1")).to_have_text(MARKUP)
    phone.tap("erase.offer")
    expect(phone.page.locator("dialog h2")).to_have_text(f"Erase everything about {MARKUP}?")
    phone.tap("cancel")
    phone.row("Refer now")
    phone.tap("note.title")
    expect(phone.page.locator(".note h2")).to_contain_text(MARKUP)
    assert phone.page.evaluate("[document.images.length, window.hacked]") == [0, None]
    phone.page.evaluate("localStorage.canary = 'Plainly readable'")
    phone.context.close()

    on_disk = b"".join(path.read_bytes() for path in tmp_path.rglob("*") if path.is_file())
    assert b"Plainly readable" in on_disk
    for secret in ("Zubeida", "Qudsia", "Xanthoupolis", 'convulsions":true', PASSCODE):
        assert secret.encode() not in on_disk
        assert secret.encode("utf-16-le") not in on_disk


def test_the_app_locks_when_idle_and_opens_only_to_its_passcode(new_phone):
    phone = new_phone(python=False)
    phone.context.clock.install()
    phone.context.add_init_script("navigator.storage.persist = async () => (window.askedToPersist = true)")
    phone.passcode = "mango ১২৩৪৫"
    phone.open().set_up().register("Amina")
    assert phone.page.evaluate("window.askedToPersist")
    phone.context.clock.fast_forward("04:00")
    phone.fill("child.village", "Kolda")
    phone.context.clock.fast_forward("04:00")
    phone.is_at("step.child")
    phone.context.clock.fast_forward("01:10")
    phone.sees("locked.idle")
    assert "Amina" not in phone.page.content()

    phone.fill("passcode", "mango 12346")
    phone.tap("locked.unlock")
    phone.sees("trouble.passcode")
    phone.tap("locked.forgot")
    phone.sees("recovery.none")
    phone.tap("back")
    phone.passcode = "mango 12345"  # The same digits on another keyboard.
    phone.unlock()
    phone.tap("settings", "passcode.change")
    phone.fill("passcode.old", phone.passcode)
    for phone.passcode in ("mango", "01711234567", "aaaaaaaaaaaa"):
        phone.choose_passcode()
        phone.sees("passcode.short")
    phone.passcode = PASSCODE
    phone.choose_passcode()
    phone.sees("passcode.changed")
    phone.restart()
    assert phone.records("draft")[0]["child"]["village"] == "Kolda"


def test_a_correction_is_a_new_version_and_a_call_rescores_nothing(new_phone):
    [before] = caseload(1, days_ago=lambda _: 4, names=["Amina"])
    # As an earlier model scored it.
    before["decision"] = before["decision"] | {"admission_risk": 0.123, "revisit_days": None}
    phone = new_phone(numpy=False).open().set_up()
    phone.load([before])
    phone.row("Amina")
    phone.tap("call.no_answer")
    phone.sees("tasks.tries", count=1)
    phone.row("Amina")
    phone.tap("call.add", "outcome.is.later")
    phone.fill("outcome.admitted_on", str(date.today() + timedelta(days=2)))
    phone.answer(stayed_over_24h=True, died=False, malaria_lab=True)
    phone.tap("save")
    phone.sees("outcome.wrong_day")
    phone.fill("outcome.admitted_on", str(date.today()))
    phone.tap("save")
    phone.sees("tasks.none")

    phone.open_child("Amina")
    phone.row("Home care")
    phone.tap("record.correct")
    phone.fill("record.why", "Missed the indrawing")
    phone.tap("next", "next")
    phone.answer(chest_indrawing=True)
    phone.page.locator(".refer-now").click()
    phone.sees("result.corrects", action="Home care")
    phone.page.get_by_role("heading", name="Hospital admission").wait_for()
    phone.finish()

    first, corrected = phone.facts("visit")
    assert first["record"]["decision"] == before["decision"]
    assert [call["result"] for call in phone.facts("call")] == ["no_answer", "reached"]
    outcome = phone.children()["Amina"].visits[0].outcome
    assert (outcome.admitted, outcome.admitted_on, outcome.stayed_over_24h) == ("later", date.today(), True)
    assert (outcome.died, outcome.malaria_lab, outcome.transferred) == (False, "positive", None)
    assert (corrected["replaces"], corrected["record"]["correction"]) == (
        [first["id"]],
        "Missed the indrawing",
    )
    assert corrected["record"]["decision"]["action"] == "refer"
    assert corrected["record"]["answers"] == before["answers"] | {"chest_indrawing": True}


def test_a_wrong_clock_is_noticed_before_it_gives_a_wrong_age(new_phone):
    phone = new_phone(python=False).open().set_up()
    phone.refer_at_once("Amina")
    phone.context.clock.set_system_time(datetime(2010, 1, 1, tzinfo=UTC))
    phone.restart()
    phone.sees("clock.wrong")
    expect(phone.button("clock.right")).to_have_count(0)

    phone.context.clock.set_system_time(
        datetime.now(UTC) + timedelta(days=1)
    )  # The next day needs no asking.
    phone.restart()
    expect(phone.button("clock.right")).to_have_count(0)

    phone.context.clock.set_system_time(datetime.now(UTC) + timedelta(days=3))
    phone.restart()
    phone.sees("clock.doubtful")
    phone.tap("home.new_visit")
    phone.row("Amina")
    phone.tap("home.new_visit")
    phone.sees("child.ask_age")
    assert "age_days" not in phone.records("draft")[0]["answers"]
    phone.fill("child.age", "6")
    phone.sees("child.choose_unit")
    phone.tap("age.month", "step.leave", "clock.right")
    expect(phone.page.get_by_text(phone.text("clock.doubtful"))).to_have_count(0)
    [draft] = phone.records("draft")
    assert (draft["answers"]["age_days"], draft["clock_doubtful"]) == (183, True)
    assert draft["child"]["born_on"] == phone.records("visit")[0]["child"]["born_on"]

    phone.context.clock.set_system_time(datetime.now(UTC))  # And now it has gone back.
    phone.restart()
    phone.sees("clock.doubtful")


def test_children_are_found_among_5000_however_their_names_are_spelt(new_phone):
    names = ["Mohammed Ouédraogo", "শীলা বেগম", "Ibrahim Keita", "Abdur Rahman", "Fatima Cissé", "Nurjahan"]
    visits = caseload(5000, names=names)
    visits[3]["child"]["telephone"] = "01711-234567 / 01819 876543"
    visits[4]["child"]["telephone"] = "+221 77 123 45 67"
    phone = new_phone(python=False).open().set_up()
    phone.add_history(visits)
    assert phone.page.locator("*").count() < 200
    phone.register("Qudsia Unfinished")
    phone.tap("step.leave", "home.new_visit")
    expect(names_found(phone)).to_have_text(["Qudsia Unfinished"] + [v["child"]["name"] for v in visits[:19]])
    for typed, child in [
        ("mohamed ouedraogo", 0),
        ("OUEDROAGO", 0),
        ("সিলা", 1),
        ("keita ibra", 2),
        ("Abdurrahman", 3),
        ("Phatema cisse", 4),
        ("+880 1711 234567", 3),
        ("Nur Jahan", 5),
        ("0181 987 6543", 3),
        ("771234567", 4),
        (visits[4321]["child"]["telephone"].translate(BENGALI_DIGITS), 4321),
    ]:
        phone.fill("find.search", typed)
        expect(names_found(phone).first).to_have_text(visits[child]["child"]["name"])
    phone.fill("find.search", "Qudsia")
    phone.row("Qudsia Unfinished")
    expect(phone.page.get_by_label("Age", exact=True)).to_have_value("14")

    phone.tap("step.leave", "home.new_visit")
    phone.fill("find.search", "Ebrahim Keyta")
    phone.tap("find.new_child")
    phone.sees("child.seen_before")
    phone.row("Ibrahim Keita")
    expect(phone.page.get_by_label("Date of birth")).to_have_value(visits[2]["child"]["born_on"])
    expect(phone.page.locator(".matches")).to_have_count(0)
