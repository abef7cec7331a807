"""The five results, the medicines and the referral note, in a real browser."""

import io
import json
import re
from base64 import b64decode

import numpy as np
from PIL import Image
from playwright.sync_api import expect

from tests.host.phone import tap_counts
from tests.shared import shared

WELL = {"temp_c": 37, "breaths_per_min": 30, "spo2_pct": 98, "muac_mm": 145}
PNEUMONIA = WELL | {"breaths_per_min": 46, "cough": True, "cough_days": 2}
FEVER = WELL | {"temp_c": 38, "fever": True, "fever_days": 2}

SHARE_SHEET = """navigator.canShare = () => true;
navigator.share = async ({ text, files = [] }) => {
  if (window.shareError) throw new DOMException("", shareError);
  const images = await Promise.all(files.map(async (file) => (await file.bytes()).toBase64()));
  window.shared = { text, images };
}"""


def seen(phone, name, child, months="18"):
    phone.register(name, age=months)
    phone.tap("next")
    phone.consult(child)


def doses(phone):
    cards = phone.page.locator(".medicine").evaluate_all("all => all.map((card) => ({ ...card.dataset }))")
    return {card["medicine"]: float(card["dose"]) if "dose" in card else None for card in cards}


def shared_by(phone):
    phone.page.evaluate("window.shared = undefined")
    phone.tap("note.share")
    phone.waits_for(lambda: phone.page.evaluate("window.shared !== undefined"))
    return phone.page.evaluate("window.shared")


def test_the_worked_cases_get_their_results_and_doses(new_phone):
    cases = json.loads(shared("clinical/treatment/cases.json").read_text())["cases"]
    results = {"home": "home_care", "review": "treat_at_home"}
    phone = new_phone().open().set_up()
    for case in cases:
        child = dict(case["child"])
        if "progress" in child:  # That is asked only at a revisit.
            phone.visit_again("pneumonia, no probe")
            phone.answer(same_illness=True)
        else:
            phone.register(case["name"], age=str(child["age_days"]), unit="age.day")
        if "sex" in child:
            phone.page.get_by_role("button", name={"female": "Girl", "male": "Boy"}[child.pop("sex")]).click()
        phone.tap("next")
        phone.consult(child)
        assert phone.result() == results.get(case["action"], f"refer_{case.get('urgency')}"), case["name"]
        if "give" in case:
            shown = doses(phone)
            assert shown.keys() == case["give"].keys(), case["name"]
            assert all(dose in (None, shown[name]) for name, dose in case["give"].items()), case["name"]
        if days := case.get("revisit_days"):
            again = "tomorrow" if days == 1 else f"in {days} days"
            expect(phone.page.locator("main")).to_contain_text(f"See the child again {again}.")
        phone.finish()
    assert len(phone.records("visit")) == len(cases) > 20


def test_an_emergency_gets_nothing_by_mouth_until_a_sip_and_its_note_leads_with_what_matters(new_phone):
    phone = new_phone()
    phone.context.add_init_script(SHARE_SHEET)
    phone.open().set_up()
    assert tap_counts.counted(phone, tap_counts.emergency) == (3, 0)
    phone.sees("result.swallow")
    phone.answer(cough=True, fever=True)
    phone.fill("child.age", "18")
    phone.tap("age.month")
    expect(phone.page.locator("[data-medicine=rectal_artesunate]")).to_contain_text("1 suppository")
    phone.tap("given.yes", "result.complete")
    phone.answer(chest_indrawing=True)
    phone.next_step()
    expect(phone.page.locator("main")).to_contain_text("Do not give amoxicillin")
    assert doses(phone) == {"rectal_artesunate": 1}

    phone.tap("danger.none")
    expect(phone.field("sip_test")).to_be_visible()
    expect(phone.button("given.yes")).to_be_disabled()
    phone.answer(sip_test="swallowed")
    expect(phone.button("given.yes")).to_be_enabled()

    phone.tap("note.title")
    note = shared_by(phone)["text"]
    assert re.match(
        r"Refer now\nNo name yet · about 18 months\n\nWhy\n- Convulsions\n- Chest indrawing\n- Fever\n\n"
        r"Measurements\n- None taken.\n\nTreatment given\n"
        r"- Rectal artesunate 100 mg · 1 suppository: given at \d\d:\d\d.\n"
        r"- Amoxicillin 250 mg: due, but not recorded as given.\n",
        note,
    ), note
    assert not re.search("stridor|risk", note, re.IGNORECASE)

    phone.page.evaluate("window.shareError = 'AbortError'")  # She closed the share sheet.
    phone.tap("note.share")
    expect(phone.page.locator(".notice")).to_have_count(0)
    phone.page.evaluate("window.shareError = 'NotAllowedError'")
    phone.tap("note.share")
    phone.sees("trouble.not_shared")


def test_she_records_what_she_gave_or_why_not_and_an_allergy_is_remembered(new_phone):
    phone = new_phone()
    phone.context.add_init_script(SHARE_SHEET)
    phone.open().set_up()
    seen(phone, "Amina", PNEUMONIA)
    assert phone.result() == "treat_at_home"
    tablets = phone.page.locator(".dose path[fill='#dcedee']")
    expect(tablets).to_have_count(2 * 2 * 5)
    phone.tap("medicine.sheet")
    sheet = shared_by(phone)
    assert "Amoxicillin 250 mg: 2 tablets, twice a day for 5 days." in sheet["text"]
    pixels = np.asarray(Image.open(io.BytesIO(b64decode(sheet["images"][0]))).convert("RGB"))
    assert (pixels == (0xDC, 0xED, 0xEE)).all(axis=2).mean() > 0.03  # The tablets.

    phone.tap("back", "given.no", "given.why.out_of_stock")
    assert (phone.result(), doses(phone)) == ("refer_today", {})
    phone.tap("given.undo")
    assert (phone.result(), doses(phone)) == ("treat_at_home", {"amoxicillin": 2})
    phone.tap("given.no", "given.why.allergy")
    phone.finish()
    [visit] = phone.records("visit")
    [given] = visit["given"]
    assert (given["medicine"], given["given"], given["why_not"]) == ("amoxicillin", False, "allergy")
    assert "out_of_amoxicillin" not in visit["answers"]

    phone.visit_again("Amina")
    phone.answer(same_illness=False, consent=True)
    phone.tap("next")
    phone.consult(PNEUMONIA)
    assert (phone.result(), doses(phone)) == ("refer_today", {})


def test_a_family_that_cannot_go_gets_the_home_courses(new_phone):
    phone = new_phone().open().set_up()
    seen(phone, "Amina", PNEUMONIA | {"cough_days": 21})
    expect(phone.page.locator(".medicine")).to_contain_text("as the first dose")
    phone.tap("given.yes")
    phone.answer(cannot_go=True)
    expect(phone.page.locator(".medicine")).to_contain_text("twice a day for 5 days")
    assert phone.result() == "refer_today"
    phone.tap("given.yes")
    phone.sees("given.at")
    phone.sees("given.course")
    phone.field("raise").get_by_text("Refer now").click()
    assert phone.result() == "refer_now"


def test_a_visit_waits_for_its_malaria_test_and_an_unlikely_weight_sets_no_dose(new_phone):
    phone = new_phone()
    phone.context.clock.install()
    phone.open().set_up()
    seen(phone, "Amina", FEVER | {"weight_kg": 19}, months="14")
    assert (phone.result(), doses(phone)) == ("not_finished", {})
    phone.tap("malaria.start")
    phone.answer(malaria_test="negative")
    phone.sees("malaria.too_early")
    phone.answer(malaria_test="negative")
    phone.tap("malaria.another_child")
    expect(phone.page.get_by_role("timer")).to_contain_text("14:")

    phone.register("Binta")
    for _ in range(4):  # Five minutes without a touch would lock the app.
        phone.context.clock.fast_forward("04:00")
        phone.page.keyboard.press("Shift")
    phone.sees("malaria.ready_for", name="Amina")
    phone.tap("step.leave")
    phone.page.locator(".unfinished", has_text="Amina").get_by_role("button", name="Continue").click()
    phone.answer(malaria_test="positive")
    assert (phone.result(), doses(phone)) == ("treat_at_home", {"artemether_lumefantrine": 1})
    expect(phone.field("weight_kg")).to_contain_text(phone.messages["number.unusual"])
    phone.answer(weight_kg=92)
    phone.tap("number.confirm")
    expect(phone.page.locator(".medicine")).not_to_contain_text("1 tablet")


def test_a_new_child_with_cough_and_fever_takes_22_taps_and_5_fields_at_most(new_phone, radios):
    phone = new_phone()
    radios(phone, "well")
    tap_counts.meet_the_probe(phone.open().set_up())
    taps, fields = tap_counts.counted(phone, tap_counts.new_child)
    assert taps <= 22
    assert fields <= 5
    phone.finish()
    [visit] = phone.records("visit")
    assert {name for name, answer in visit["answers"].items() if answer is True} == {"cough", "fever"}
    assert (visit["sources"]["spo2_pct"], visit["decision"]["missing"]) == ("probe", [])


def test_a_revisit_is_short_shows_the_last_readings_and_starts_no_second_course(new_phone, radios):
    phone = new_phone()
    radios(phone, "well")
    tap_counts.meet_the_probe(phone.open().set_up())
    earlier = tap_counts.treated("Amina", days_ago=3)
    phone.load([earlier])
    taps, _ = tap_counts.counted(phone, tap_counts.revisit, "Amina")
    assert taps <= 14
    assert phone.page.locator(".compared td").all_inner_texts() == ["46/min", "30/min", "96%", "98%"]
    expect(phone.page.locator("main")).to_contain_text("Finish the course of amoxicillin")
    assert not phone.result().startswith("refer")

    phone.tap("back")
    phone.answer(progress="same")
    phone.tap("next")
    assert (phone.result(), doses(phone)) == ("refer_today", {})
    phone.finish()
    [visit] = [visit for visit in phone.records("visit") if visit["id"] != earlier["id"]]
    assert (visit["revisit_of"], visit["answers"]["days_treated"], visit["consent"]) == (
        earlier["id"],
        3,
        True,
    )


def test_a_fever_within_28_days_of_a_recorded_antimalarial_gets_no_new_course(new_phone):
    phone = new_phone().open().set_up()
    malaria = FEVER | {"malaria_test": "positive"}
    phone.load([tap_counts.treated("Amina", days_ago=20, **malaria)])
    phone.visit_again("Amina")
    phone.answer(consent=True)
    phone.tap("next")
    phone.consult(malaria)
    assert (phone.result(), doses(phone)) == ("refer_today", {})


def test_the_result_waits_for_the_probe_whose_reading_can_be_typed_over_and_restored(new_phone, radios):
    phone = new_phone()
    radio = radios(phone)
    radio.lingers = True
    phone.open().set_up().register("Amina")
    phone.tap("next", "danger.none", "probe.measure", "next", "breathing.skip")
    phone.next_step()
    phone.sees("result.waiting")
    expect(phone.page.locator(".banner")).to_have_count(0)
    radio.lingers = False
    assert phone.result() == "refer_now"

    phone.tap("back", "back", "back", "probe.type")
    expect(phone.field("spo2_pct").locator("input")).to_have_value("")
    phone.answer(spo2_pct=97)
    expect(phone.page.locator(".refer-now")).to_have_count(0)
    phone.tap("probe.restore")
    phone.press(phone.page.locator(".refer-now"))
    assert phone.result() == "refer_now"
    phone.finish()
    [visit] = phone.records("visit")
    assert visit["sources"]["spo2_pct"] == "probe"
    assert visit["answers"]["spo2_pct"] == visit["oximetry"][0]["spo2_pct"]
