"""A visit from registration to the referral note, in a real browser."""

import hashlib
import json
import time

import pytest
from playwright.sync_api import expect

from oxitriage_sim.child import State, VirtualChild
from oxitriage_sim.probe import VirtualProbe
from tests.host.phone.radio import ABOUT_87, PASSKEY
from tests.shared import shared


def test_a_whole_visit_with_no_network_gives_the_command_lines_readings_and_risk(
    new_phone, radios, host, cli, tmp_path
):
    phone = new_phone(offline_copy=True)
    radio = radios(phone)
    elsewhere = []
    phone.context.on(
        "request", lambda request: request.url.startswith(host.url) or elsewhere.append(request.url)
    )
    phone.open().page.evaluate("navigator.serviceWorker.ready")
    host.close()
    phone.context.set_offline(True)
    phone.page.close()
    phone.open().set_up()

    phone.register("Sadia Noor", age="8")
    phone.page.get_by_role("button", name="Girl").click()
    phone.tap("next", "danger.none")
    phone.sees("probe.guide_passkey")
    for prompts, typed in enumerate([PASSKEY + 1, None], start=1):  # Wrong, and then cancelled.
        radio.computer.typed_passkey = typed
        phone.tap("probe.measure")
        phone.waits_for(lambda prompts=prompts: radio.computer.prompts == prompts)
        phone.sees("probe.not_paired")
        assert radio.packets_received == 0
    radio.computer.typed_passkey = PASSKEY
    radio.never_finishes = True
    phone.button("probe.measure").dblclick()
    phone.sees("coach.good")
    expect(phone.field("spo2")).to_contain_text(ABOUT_87)
    assert (radio.computer.prompts, radio.connections) == (3, 3)

    phone.tap("next")  # The probe goes on while she taps.
    radio.never_finishes = False
    phone.breathe(62)
    expect(phone.field("rate")).to_contain_text("62")
    expect(phone.page.locator(".refer-now")).to_contain_text("Very low oxygen")
    phone.tap("yes")
    phone.answer(cough=True, cough_days=4, difficult_breathing=True, diarrhoea=False, irritable=False)
    phone.answer(fever=True, temp_c="39,1", stiff_neck=False, fever_days=2, muac_mm="১৩২", weight_kg=6.1)
    phone.field("malaria_test").get_by_text("Negative").click()
    phone.tap("next")
    assert phone.action() == "refer"
    screen = phone.page.locator("main").inner_text()
    phone.finish()
    expect(phone.page.locator(".tiles")).to_contain_text("%")  # The probe's battery.

    [visit], [recording] = phone.records("visit"), phone.records("recording")
    [attempt], answers = visit["oximetry"], visit["answers"]
    assert visit["decision"]["action"] == "refer"
    assert attempt["recording"] == hashlib.sha256(recording).hexdigest()
    assert attempt["device"]["firmware"]
    assert len(visit["tap_times_s"]) == 5
    assert (answers["temp_c"], answers["muac_mm"], answers["malaria_test"]) == (39.1, 132, "negative")

    (tmp_path / "visit.oxi").write_bytes(recording)
    analysed = cli("analyze", tmp_path / "visit.oxi", "--json").json
    for name in ("spo2_pct", "pulse_bpm", "ratio", "sqi"):
        assert attempt[name] == analysed[name]
    assert (answers["spo2_pct"], answers["pulse_bpm"]) == (analysed["spo2_pct"], analysed["pulse_bpm"])
    assert answers["spo2_pct"] == pytest.approx(87.4, abs=0.5)
    assessed = cli("assess", "-", "--json", stdin=json.dumps(answers)).json
    assert visit["decision"]["admission_risk"] == assessed["admission_risk"] is not None
    assert visit["decision"]["growth"] == assessed["growth"] != {}
    for sentence in [*assessed["reasons"], *assessed["advice"], *assessed["models"]["admission"]["advice"]]:
        assert sentence[1:] in screen
    assert (elsewhere, radio.overlaps) == ([], 0)


def test_the_worked_children_get_their_actions(new_phone):
    cases = json.loads(shared("clinical/admission/children.json").read_text())
    phone = new_phone().open().set_up()
    for case in cases:
        phone.register(case["name"], age=str(case["child"]["age_days"]), unit="age.day")
        phone.tap("next")
        phone.examine({name: answer for name, answer in case["child"].items() if answer is not None})
        assert phone.action() == case["action"], case["name"]
        phone.finish()
    risks = {visit["child"]["name"]: visit["decision"]["admission_risk"] for visit in phone.records("visit")}
    assert len(risks) == 13
    assert risks == {case["name"]: pytest.approx(case["admission_risk"], abs=1e-3) for case in cases}


def test_danger_signs_refer_without_python(new_phone):
    phone = new_phone(python=False).open().set_up()
    phone.tap("home.new_visit", "find.new_child", "next")
    phone.sees("child.needs")
    phone.tap("child.emergency")
    signs = phone.page.locator("main [data-name]").evaluate_all("all => all.map(field => field.dataset.name)")
    signs = [sign for sign in signs if sign not in ("blood_in_stool", "jaundice", "hiv")]  # No emergencies.
    assert len(signs) >= 12
    for sign in signs:
        expect(phone.page.locator(".refer-now")).to_have_count(0)
        phone.answer(**{sign: True})
        expect(phone.page.locator(".refer-now")).to_be_in_viewport()
        phone.answer(**{sign: False})
        phone.tap("danger.take_back")
    phone.answer(unconscious=True)
    phone.page.locator(".refer-now").click()
    expect(phone.page.locator("main")).to_contain_text("Give nothing by mouth")
    phone.finish()
    [visit] = phone.records("visit")
    assert (visit["decision"]["action"], visit["consent"]) == ("refer", False)


def test_without_bluetooth_she_types_and_is_held_to_what_can_be(new_phone):
    phone = new_phone(permissions=["clipboard-read", "clipboard-write"])
    phone.context.add_init_script(
        "for (const way of ['bluetooth', 'serial']) delete Navigator.prototype[way]"
    )
    phone.open().set_up()
    phone.sees("probe.no_bluetooth")
    phone.register("Amina")
    phone.tap("next", "danger.none")
    phone.sees("probe.no_bluetooth")
    phone.tap("probe.could_not", "probe.because.no_probe")

    phone.is_at("step.breathing")
    phone.breathe(200)
    phone.sees("breathing.too_fast")
    phone.breathe(3)
    phone.sees("breathing.too_slow")
    phone.breathe(32)
    phone.tap("yes")
    phone.answer(cough_days="2-3")
    phone.page.locator("main").evaluate("main => main.scrollTo(0, main.scrollHeight)")
    phone.tap("number.correct")
    expect(phone.field("cough_days").get_by_role("alert")).to_be_in_viewport(ratio=0.9)
    phone.answer(cough=True, cough_days=20, difficult_breathing=False, diarrhoea=False, irritable=False)
    expect(phone.page.locator(".refer-now")).to_contain_text("Cough for 20 days")
    phone.answer(cough=False, fever=False, temp_c=98.6)
    phone.sees("number.impossible", lowest=25, highest=45)
    expect(phone.field("temp_c").get_by_role("alert")).to_be_in_viewport(ratio=0.9)
    expect(phone.page.locator("footer .button")).to_have_text("Fix the number: temperature")
    phone.answer(temp_c=36.8, muac_mm=250)
    phone.tap("number.confirm", "next")

    assert phone.result() == "treat_at_home"  # Never home with no SpO2.
    expect(phone.page.locator(".banner")).to_contain_text("Incomplete: SpO2 not measured")
    phone.tap("result.complete", "probe.type")
    phone.answer(spo2_pct=98)
    phone.tap("next")
    assert phone.action() == "home"

    assert phone.field("raise").get_by_role("button").all_inner_texts() == ["Treat at home", "Refer now"]
    phone.field("raise").get_by_text("Refer now").click()
    expect(phone.page.locator(".banner.refer_now")).to_contain_text(phone.messages["result.raised"])
    expect(phone.page.locator("main")).to_contain_text("This is an emergency")
    phone.tap("note.title", "note.share")
    phone.sees("note.copied")
    note = phone.page.evaluate("navigator.clipboard.readText()")
    assert note.startswith("Refer now\nAmina · about 14 months\n")
    assert "SpO2: 98 %" in note
    phone.page.emulate_media(media="print")
    expect(phone.page.locator(".note")).to_be_visible()
    expect(phone.page.locator("footer")).to_be_hidden()
    phone.page.emulate_media(media="screen")
    phone.page.go_back()  # The phone's own back button.
    phone.finish()
    [visit] = phone.records("visit")
    assert (visit["decision"]["action"], visit["raised_to"]) == ("home", "refer")
    assert (visit["sources"]["spo2_pct"], visit["not_measured"]) == ("typed", {})
    assert "cough_days" not in visit["answers"]


def test_no_unit_of_age_and_no_doubtful_digit_is_guessed(new_phone):
    phone = new_phone(python=False).open().set_up()
    phone.tap("home.new_visit", "find.new_child", "child.date_unknown")
    phone.fill("child.name", "Amina")
    phone.fill("child.age", "20")
    phone.answer(consent=True)
    phone.tap("next")
    phone.sees("child.needs", parts="age")
    phone.tap("age.year")
    for doubtful, fault in [("0", "child.wrong_age"), ("1\N{BENGALI DIGIT FOUR}", "number.mixed")]:
        phone.fill("child.age", "2")
        expect(phone.page.locator("header")).to_contain_text("2 years")
        phone.fill("child.age", doubtful)
        phone.sees(fault)
    phone.fill("child.age", "২০")
    phone.tap("age.day")
    expect(phone.page.locator("header")).to_contain_text("20 days")


def test_a_visit_opened_by_mistake_leaves_nothing(new_phone):
    phone = new_phone(python=False).open().set_up()
    phone.tap("home.new_visit", "find.new_child", "back")
    phone.is_home()
    assert not phone.records("draft")


def test_she_is_asked_to_count_again_even_if_the_probe_ends_after_she_has_gone_on(new_phone, radios):
    phone = new_phone()
    radio = radios(phone, probe=VirtualProbe(VirtualChild(State(breaths_per_min=56, breathing_swing=0.25))))
    radio.never_finishes = True
    phone.open().set_up().register("Amina")
    phone.tap("next", "danger.none", "probe.measure", "next")
    phone.breathe(28)  # On every second breath.
    phone.tap("yes")
    phone.next_step()
    radio.never_finishes = False
    phone.sees("breathing.recount")
    phone.is_at("step.result")

    phone.tap("breathing.again")
    phone.breathe(20)
    phone.sees("breathing.recount")
    phone.tap("breathing.again")
    phone.breathe(56)
    expect(phone.field("rate")).to_contain_text("56")
    phone.tap("yes")
    phone.next_step()
    phone.is_at("step.result")
    phone.action()
    expect(phone.page.get_by_text(phone.text("breathing.recount"))).to_have_count(0)


def test_a_minute_is_counted_where_breathing_is_uneven(new_phone):
    phone = new_phone()
    phone.context.clock.install()
    phone.open().set_up().register("Amina")
    phone.tap("next", "danger.none", "probe.could_not", "probe.because.no_probe", "breathing.by_count")
    phone.breathe(44, taps=44)
    phone.sees("breathing.seconds_left")
    phone.context.clock.fast_forward(61_000)
    expect(phone.field("rate")).to_contain_text("44")


def test_practice_needs_no_probe_and_leaves_nothing_behind(new_phone):
    phone = new_phone()
    phone.context.clock.install()
    phone.open().set_up()
    phone.tap("practice", "practice.name.pneumonia")
    phone.answer(consent=True)
    phone.tap("probe.start", "next", "danger.none")
    deadline = time.monotonic() + 60
    while not phone.page.locator(".refer-now").count() and time.monotonic() < deadline:
        phone.context.clock.fast_forward(1000)
        phone.page.wait_for_timeout(100)
    expect(phone.page.locator(".strip")).to_contain_text(ABOUT_87)
    phone.breathe(40)
    phone.sees("practice.count_wrong", rate=62)
    phone.tap("breathing.again")
    phone.breathe(60)
    phone.sees("practice.count_right", rate=62)
    phone.page.locator(".refer-now").click()
    phone.sees("practice.band")
    phone.page.get_by_role("button", name="Refer today").click()
    phone.sees("practice.wrong", result="Refer now")
    phone.tap("note.title")
    expect(phone.page.locator(".note")).to_contain_text("PRACTICE")
    phone.tap("back", "result.finish")
    phone.is_at("practice.choose")
    phone.page.locator(".row:has(.mark)").click()
    phone.sees("note.title")
    expect(phone.page.get_by_text(phone.text("delivery.unsent"))).to_have_count(0)
    phone.tap("back")
    phone.tap("practice.end", "home.new_visit")
    phone.sees("find.nobody")
    assert set(phone.stored()) == {"settings"}
    assert "probe" not in phone.stored()["settings"]
