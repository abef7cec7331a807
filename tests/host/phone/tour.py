"""Walks through every screen. `python -m tests.host.phone.tour FOLDER [LANGUAGE...]` saves their pictures."""

import json
import sys
from base64 import urlsafe_b64encode
from datetime import date, timedelta
from pathlib import Path

import pyrage
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat
from PIL import Image
from playwright.sync_api import expect

from tests.host.phone.app_driver import PhoneApp
from tests.host.phone.browser import Host, built_site, launched
from tests.host.phone.caseload import caseload
from tests.host.phone.radio import PASSKEY, Radio

WIDTH = 320  # The narrowest phone.
NAMES = ["Amina Diallo", "রহিম উদ্দিন", "Chloé Mbeki", "Tariq Hossain", "Nia Okafor"]
DOCS_PICTURES = {
    "phone-visit.png": [
        "en-??-danger-found",
        "en-??-oximetry-live",
        "en-??-result-refer",
        "en-??-medicine-card",
    ],
    "phone-languages.png": [
        "bn-??-result-treat",
        "bn-??-medicine-card",
        "fr-??-result-today",
        "en-??-practice-breathing",
    ],
}


def invitation_link(**fields):
    def b64(data):
        return urlsafe_b64encode(data).decode().rstrip("=")

    key = (
        ec.generate_private_key(ec.SECP256R1())
        .public_key()
        .public_bytes(Encoding.X962, PublicFormat.UncompressedPoint)
    )
    invitation = {
        "v": 1,
        "programme": "1",
        "name": "River district",
        "worker": "Worker 7",
        "hub": None,
        "code": "1",
    }
    invitation |= {"recipient": str(pyrage.x25519.Identity.generate().to_public()), "verify_key": b64(key)}
    return f"#enrol={b64(json.dumps(invitation | fields).encode())}"


def tour(phone, radio):
    """Yields a name whenever a screen is ready to be looked at."""
    phone.page.set_viewport_size({"width": WIDTH, "height": 640})
    yield from _setup_screens(phone)
    yield from _visit_screens(phone, radio)
    yield from _follow_up_screens(phone)
    yield from _treatment_screens(phone)
    yield from _settings_screens(phone)
    yield from _practice_screens(phone)


def _setup_screens(phone):
    expect(phone.button("welcome.set_up")).to_be_visible()
    expect(phone.page.locator(".notice")).to_have_count(0)
    yield "welcome"
    phone.tap("welcome.set_up")
    yield "clock"
    phone.tap("clock.right")
    yield "passcode"
    phone.choose_passcode()
    phone.is_home()
    yield "home-empty"
    visits = caseload(6, days_ago=lambda number: (4, 4, 1, 5, 8, 0)[number], names=[*NAMES, ""])
    visits[5] |= {"consent": False, "child": {"id": visits[5]["child"]["id"], "name": ""}}
    phone.load(visits)


def _visit_screens(phone, radio):
    phone.tap("home.new_visit")
    yield "find"
    phone.tap("find.new_child")
    phone.fill("child.name", "Aminah Dialo")
    phone.sees("child.seen_before")
    yield "child-near-match"
    phone.row(NAMES[0])
    yield "child-known"
    phone.tap("child.not_this")
    phone.fill("child.name", "Sadia Noor")
    phone.tap("child.date_unknown")
    phone.fill("child.age", "8")
    phone.tap("age.month")
    phone.answer(consent=True)
    yield "child"
    phone.tap("next")
    yield "danger"
    for sign in ("chest_indrawing", "severe_pallor", "oedema"):
        yield from _shown(phone, sign)
    phone.answer(convulsions=False, unconscious=False, lethargic=True)
    yield "danger-found"
    phone.answer(lethargic=False)
    yield "danger-take-back"
    phone.tap("danger.take_back", "danger.no_others")
    yield "oximetry-first"
    phone.tap("probe.could_not")
    yield "oximetry-could-not"
    phone.tap("cancel", "probe.type")
    phone.answer(spo2_pct="150")
    yield "oximetry-typed"
    phone.answer(spo2_pct="")
    phone.tap("probe.use_instead")
    radio.computer.typed_passkey = None
    phone.tap("probe.measure")
    phone.sees("probe.not_paired")
    yield "oximetry-not-paired"
    radio.computer.typed_passkey = PASSKEY
    radio.never_finishes = True
    phone.tap("probe.measure")
    phone.sees("coach.good")
    yield "oximetry-live"
    phone.tap("next")
    yield "breathing"
    radio.never_finishes = False
    phone.sees("probe.ended")
    phone.breathe(62)
    expect(phone.field("rate")).to_contain_text(phone.local_number(62))
    yield "breathing-compare"
    phone.tap("back")
    yield "oximetry-done"
    phone.tap("next", "yes")
    phone.answer(cough=True, cough_days=4, difficult_breathing=True, diarrhoea=False, irritable=False)
    phone.answer(fever=True, temp_c=39.1, stiff_neck=False, fever_days=2, muac_mm=132)
    yield "questions"
    yield from _shown(phone, "muac_mm")
    phone.next_step()
    phone.action()
    yield "result-refer"
    phone.tap("note.title")
    yield "note"
    phone.tap("back", "step.leave")
    phone.tap("home.discard")
    yield "home-discard"
    phone.tap("cancel")
    yield "home-unfinished"
    phone.tap("home.resume")
    phone.finish()
    yield "home"
    phone.tap("result.register")
    phone.fill("child.name", "Tarik Hosain")
    phone.sees("child.seen_before")
    yield "register"
    phone.tap("back")


def _shown(phone, sign):
    phone.press(phone.field(sign).locator(".button"))
    yield f"sign-{sign}"
    phone.tap("back")


def _treatment_screens(phone):
    phone.register("Omar Sy", age="18")
    phone.tap("next")
    child = {"spo2_pct": 98, "breaths_per_min": 44, "temp_c": 37.4, "muac_mm": 145, "cough": True}
    child |= {"cough_days": 2, "fever": True, "fever_days": 2, "diarrhoea": True, "diarrhoea_days": 1}
    phone.consult(child)
    phone.tap("malaria.start")
    yield "result-not-finished"
    phone.tap("malaria.another_child")
    yield "home-timer"
    phone.tap("home.resume", "back")
    yield from _shown(phone, "skin_pinch_very_slow")
    phone.next_step()
    phone.answer(malaria_test="positive")
    phone.tap("given.yes", "given.no")
    yield "why-not"
    phone.tap("cancel")
    yield "result-treat"
    phone.tap("medicine.sheet")
    yield "medicine-card"
    phone.tap("back", "given.no", "given.why.out_of_stock")
    phone.result()
    yield "result-today"
    phone.finish()

    phone.visit_again("Omar Sy")
    phone.answer(same_illness=True)
    yield "child-same-illness"
    phone.tap("next")
    phone.consult(child | {"progress": "better", "breaths_per_min": 30})
    phone.result()
    yield "result-revisit"
    phone.finish()

    phone.tap("child.emergency")
    phone.answer(convulsions=True, chest_indrawing=True)
    phone.press(phone.page.locator(".refer-now"))
    phone.sees("result.swallow")
    yield "emergency"
    phone.fill("child.age", "18")
    phone.tap("age.month", "danger.none")
    phone.answer(fever=True, diarrhoea=True)
    phone.result()
    phone.tap("given.yes")
    yield "emergency-doses"
    phone.tap("note.title")
    yield "emergency-note"
    phone.tap("back")
    phone.finish()


def _follow_up_screens(phone):
    phone.tap("tasks.all")
    yield "tasks"
    phone.press(phone.page.locator(".row", has_text=NAMES[1]).last)
    expect(phone.button("call.add")).to_be_visible()
    yield "call"
    phone.tap("call.add", "outcome.is.later")
    phone.fill("outcome.admitted_on", str(date.today() - timedelta(days=2)))
    phone.answer(died=True)
    yield "outcome"
    phone.tap("save")
    yield "outcome-death"
    phone.tap("outcome.death_save")
    phone.is_at("tasks.title")
    phone.row(phone.messages["task.arrival_check"])
    phone.sees("arrival.ask")
    yield "arrival"
    phone.tap("back", "back")
    phone.open_child(NAMES[1])
    phone.sees("follow_up.done")
    yield "child-story"
    phone.press(phone.page.locator("button.entry").first)
    yield "child-entry"
    phone.tap("cancel", "details.title")
    yield "child-details"
    phone.tap("back", "merge.offer")
    phone.row(NAMES[0])
    yield "merge"
    phone.tap("cancel", "back")
    phone.sees("follow_up.done")
    phone.tap("erase.offer")
    yield "erase"
    phone.tap("cancel")
    phone.press(phone.field("visit").locator(".row").first)
    phone.action()
    yield "record-review"
    phone.tap("record.correct")
    yield "correct"
    phone.tap("cancel", "child.not_this")
    yield "move"
    phone.tap("back", "back", "back")
    phone.row(NAMES[0])
    phone.press(phone.field("visit").locator(".row").first)
    phone.action()
    yield "record-home"
    phone.tap("back", "back", "back")


def _settings_screens(phone):
    phone.tap("settings")
    yield "settings"
    phone.tap("passcode.change")
    yield "change-passcode"
    phone.tap("back", "backup.title")
    phone.tap("backup.save")
    phone.sees("backup.saved")
    yield "backup"
    phone.tap("back", "sending.title")
    yield "sending-alone"
    phone.tap("enrol.title")
    yield "enrol"
    phone.fill("enrol.paste", invitation_link(hub=phone.url))
    phone.tap("next")
    phone.sees("enrol.means")
    yield "enrol-confirm"
    phone.tap("enrol.join")
    phone.page.get_by_role("alert").wait_for()  # This host is no hub.
    yield "sending"
    phone.tap("back", "home.lock")
    yield "locked"
    phone.tap("locked.forgot")
    yield "recovery"
    phone.tap("back")


def _practice_screens(phone):
    phone.tap("practice")
    phone.is_at("practice.choose")
    yield "practice"
    phone.tap("practice.name.well")
    phone.answer(consent=True)
    phone.tap("next", "danger.none")
    yield "practice-oximetry"
    phone.tap("probe.measure", "next")
    phone.page.locator(".story svg").wait_for()
    yield "practice-breathing"
    phone.breathe(28)
    phone.sees("practice.count_right")
    yield "practice-count"
    phone.tap("yes")
    phone.next_step()
    phone.sees("practice.guess")
    yield "practice-guess"
    phone.press(phone.page.locator("main > .button").first)
    phone.result()
    yield "practice-result"
    phone.tap("practice.end")


def main(folder, *languages):
    host = Host(built_site())
    Path(folder).mkdir(parents=True, exist_ok=True)
    with launched() as browser:
        for language in languages or ("en", "fr", "bn"):
            phone = PhoneApp(browser, host.url, language=language, offline_copy=True, device_scale_factor=2)
            phone.context.add_init_script(
                "navigator.storage.persist = async () => true"
            )  # As once installed.
            radio = Radio(phone.context)
            for number, name in enumerate(tour(phone.open(), radio)):
                main = phone.page.locator("main")
                main.evaluate("main => main.scrollTo(0, 0)")
                phone.page.screenshot(path=Path(folder, f"{language}-{number:02}-{name}.png"))
                hidden = main.evaluate("main => main.scrollHeight - main.clientHeight")
                if hidden > 100 and not phone.page.locator("dialog[open]").count():
                    phone.page.set_viewport_size({"width": WIDTH, "height": 640 + hidden})
                    phone.page.screenshot(path=Path(folder, f"{language}-{number:02}-{name}-whole.png"))
                    phone.page.set_viewport_size({"width": WIDTH, "height": 640})
            phone.context.close()
            radio.close()
            assert not phone.errors, phone.errors
    for name, screens in DOCS_PICTURES.items() if not languages else ():
        _side_by_side([next(Path(folder).glob(f"{screen}.png")) for screen in screens]).save(
            Path(folder, name)
        )


def _side_by_side(paths, gap=32):
    screens = [Image.open(path) for path in paths]
    width, height = screens[0].size
    sheet = Image.new("RGB", (gap + len(screens) * (width + gap), height + 2 * gap), "#14201f")
    for index, screen in enumerate(screens):
        sheet.paste(screen, (gap + index * (width + gap), gap))
    return sheet.quantize(128, Image.Quantize.FASTOCTREE)


if __name__ == "__main__":
    main(*sys.argv[1:])
