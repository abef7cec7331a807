"""A page object for the phone app. Buttons are found by their text, in the current language."""

import json
import re
import time
from base64 import b64encode
from pathlib import Path

from playwright.sync_api import expect

from oxitriage import history
from oxitriage.phone.toolchain import WEB
from oxitriage_models import default_pack
from tests.host.phone import encrypted_storage
from tests.host.phone.browser import SMALL_PHONE

PASSCODE = "mango tree"
TIMEOUT_MS = 60_000  # CI has two shared cores.
BENGALI_DIGITS = str.maketrans("0123456789", "০১২৩৪৫৬৭৮৯")
NO_PYTHON = "window.Worker = class { postMessage() {} terminate() {} }"
CHOICES = {name: list(field.choices) for name, field in default_pack().questions.items() if field.choices}
ACTIONS = {"refer_now": "refer", "refer_today": "refer", "home_care": "home"}
# Most of Python's start is numpy, which only a measurement needs.
_NO_WARM_UP = """const post = Worker.prototype.postMessage;
Worker.prototype.postMessage = function (call) {
  const instead = { name: "history.from_revisions", input: '{"revisions": []}' };
  post.call(this, call.name === "measuring.warm_up" ? { ...call, ...instead } : call);
}"""

expect.set_options(timeout=TIMEOUT_MS)

# The app's tap guard ignores taps that come too soon. Stamping each a second late avoids waiting.
_DELAY_TAP_TIMESTAMPS = """addEventListener("pointerdown", (event) => {
  if (event.isTrusted && !window.hurried)
    Object.defineProperty(event, "timeStamp", { value: event.timeStamp + 1000 });
}, true)"""

_STORAGE = """async () => {
  const done = (request) => new Promise((resolve) => { request.onsuccess = () => resolve(request.result); });
  const database = await done(indexedDB.open("oxitriage"));
  const all = database.transaction(["sealed", "locks"]);
  const store = all.objectStore("sealed");
  const [names, records, locks] = await Promise.all(
    [store.getAllKeys(), store.getAll(), all.objectStore("locks").get("locks")].map(done));
  database.close();
  return { locks, records: Object.fromEntries(names.map((name, at) => [name, records[at].toBase64()])) };
}"""

_STORE = """([records, locks]) => new Promise((stored) => {
  indexedDB.open("oxitriage").onsuccess = ({ target: { result: database } }) => {
    const writing = database.transaction(["sealed", "locks"], "readwrite");
    for (const name in records) writing.objectStore("sealed").put(Uint8Array.fromBase64(records[name]), name);
    if (locks) writing.objectStore("locks").put(locks, "locks");
    writing.oncomplete = () => stored(database.close());
  };
})"""

# Synthetic taps with exact timestamps, so that the rate does not depend on the machine's speed.
_TAPS = """async ([count, gapMs]) => {
  const began = performance.now() + 1000;
  for (let tap = 0; tap < count; tap++) {
    const touch = new PointerEvent("pointerdown", { bubbles: true });
    Object.defineProperty(touch, "timeStamp", { value: began + tap * gapMs });
    document.querySelector(".tap-target").dispatchEvent(touch);
  }
}"""


class PhoneApp:
    def __init__(
        self, browser, url, *, language="en", python=True, numpy=True, offline_copy=False, **options
    ):
        """Without `python` the worker never answers. `offline_copy` lets the service worker run."""
        workers = "allow" if offline_copy else "block"
        self.context = browser.new_context(**SMALL_PHONE, locale=language, service_workers=workers, **options)
        self.context.set_default_timeout(TIMEOUT_MS)
        self.url, self.passcode, self.errors, self.page = url, PASSCODE, [], None
        self.language = language
        self.messages = json.loads((WEB / f"messages/app.{language}.json").read_bytes())
        self.context.add_init_script(_DELAY_TAP_TIMESTAMPS)
        if not python:
            self.context.add_init_script(NO_PYTHON)
        elif not numpy:
            self.context.add_init_script(_NO_WARM_UP)

    def open(self, url=None):
        self.page = self.context.new_page()
        self.page.on("pageerror", lambda error: self.errors.append(error))
        self.page.goto(url or self.url)
        return self

    def restart(self):
        """Kills the page without warning, opens the app again and unlocks it."""
        self.page.close(run_before_unload=False)
        self.open().unlock()

    def text(self, key, **values):
        """A pattern for a message. A value that is not given may be anything."""
        parts = re.split(r"\{(\w+)\}", self.messages[key])
        parts[::2] = (re.sub(r"\\?\s", r"\\s", re.escape(part)).replace("/", r"\/") for part in parts[::2])
        parts[1::2] = (
            re.escape(self.local_number(values[name])) if name in values else ".+" for name in parts[1::2]
        )
        return re.compile("".join(parts))

    def local_number(self, number):
        return str(number).translate(BENGALI_DIGITS if self.language == "bn" else {})

    def button(self, key, **values):
        within = self.page.locator("dialog[open], body:not(:has(dialog[open]))")
        return within.get_by_role(
            "button", name=re.compile(rf"^(\S+\s)??{self.text(key, **values).pattern}")
        ).first

    def press(self, control):
        control.click()

    def tap(self, *keys):
        for key in keys:
            self.press(self.button(key))

    def row(self, text):
        self.press(self.page.locator(".row", has_text=text).first)

    def fill(self, key, text):
        self.page.get_by_label(self.messages[key], exact=True).fill(text)

    def sees(self, key, **values):
        expect(self.page.get_by_text(self.text(key, **values)).first).to_be_visible()

    def waits_for(self, condition):
        deadline = time.monotonic() + TIMEOUT_MS / 1000
        while not condition():
            assert time.monotonic() < deadline
            self.page.wait_for_timeout(100)

    def is_at(self, key):
        expect(self.page.locator("h1")).to_have_text(self.messages[key])

    def is_home(self):
        expect(self.button("home.lock")).to_be_visible()

    def field(self, name):
        return self.page.locator(f'[data-name="{name}"]')

    def option(self, name, answer):
        return self.field(name).locator(".options button").nth(0 if answer else 1)

    def set_up(self):
        self.tap("welcome.set_up", "clock.right")
        self.choose_passcode()
        self.is_home()
        return self

    def choose_passcode(self, button="passcode.save"):
        self.fill("passcode.new", self.passcode)
        self.fill("passcode.again", self.passcode)
        self.tap(button)

    def unlock(self):
        self.fill("passcode", self.passcode)
        self.tap("locked.unlock")
        self.is_home()

    def register(self, name, *, age="14", unit="age.month", consent=True):
        self.tap("home.new_visit", "find.new_child")
        self.fill("child.name", name)
        if self.button("child.date_unknown").count():  # With a doubtful clock, the age is asked at once.
            self.tap("child.date_unknown")
        self.fill("child.age", age)
        self.tap(unit)
        self.answer(consent=consent)

    def answer(self, **answers):
        for name, answer in answers.items():
            if isinstance(answer, bool):
                self.press(self.option(name, answer))
            elif name in CHOICES:
                self.press(self.field(name).get_by_role("button").nth(CHOICES[name].index(answer)))
            else:
                self.field(name).locator("input").fill(str(answer))

    def breathe(self, per_min, taps=5):
        expect(self.page.locator(".tap-target")).to_be_visible()
        self.page.evaluate(_TAPS, [taps, 60_000 / per_min])

    def next_step(self):
        """The footer's last button: "Next", or "Skip" where answers are missing."""
        title = self.page.locator("h1").inner_text()
        self.press(self.page.locator("footer .button").last)
        expect(self.page.locator("h1")).not_to_have_text(title)

    def examine(self, child):
        """From the danger signs to the result, typing the measurements."""
        left = {name: answer for name, answer in child.items() if name != "age_days"}

        def answer_all():
            while shown := [name for name in left if self.field(name).count()]:
                self.answer(**{name: left.pop(name) for name in shown})

        self.is_at("step.danger")
        answer_all()
        self.next_step()
        self.tap("probe.type")
        answer_all()
        self.next_step()
        self.tap("breathing.type")
        answer_all()
        self.next_step()
        while left:  # Some questions appear only once Python has seen the answers that call for them.
            self.page.locator(", ".join(f'[data-name="{name}"]' for name in left)).first.wait_for()
            answer_all()
        self.next_step()

    def consult(self, child):
        """Like `examine`, but every sign that `child` does not name is denied."""
        left = {name: answer for name, answer in child.items() if name != "age_days"}

        def answer_shown():
            while shown := [name for name in left if self.field(name).count()]:
                self.answer(**{name: left.pop(name) for name in shown})

        self.is_at("step.danger")
        answer_shown()
        self.press(self.page.locator("main > .button"))
        if "spo2_pct" in left:
            self.tap("probe.type")
            answer_shown()
            self.tap("next")
        else:
            why = "no_signal" if left.pop("spo2_failed", False) else "no_probe"
            self.tap("probe.could_not", f"probe.because.{why}")
        self.tap("breathing.type")
        answer_shown()
        self.tap("next")
        while left:
            self.page.locator(", ".join(f'[data-name="{name}"]' for name in left)).first.wait_for()
            answer_shown()
        expect(self.page.locator("main[aria-busy=true]")).to_have_count(0)
        self.press(self.page.locator("main section > .button.primary"))
        if self.page.locator("h1").inner_text() == self.messages["step.questions"]:
            self.next_step()

    def visit_again(self, name):
        self.tap("home.new_visit")
        self.row(name)
        self.tap("home.new_visit")

    def result(self):
        banner = self.page.locator("main:not([aria-busy=true]) .banner")
        return banner.get_attribute("class").split()[-1]

    def action(self):
        return ACTIONS.get(self.result(), "review")

    def finish(self):
        self.tap("result.finish")
        self.is_home()

    def refer_at_once(self, name, **details):
        """The shortest visit: one danger sign."""
        self.register(name, **details)
        self.tap("next")
        self.answer(convulsions=True)
        self.press(self.page.locator(".refer-now"))
        self.finish()

    def download(self, key, folder):
        with self.page.expect_download() as saving:
            self.tap(key)
        path = Path(folder, saving.value.suggested_filename)
        saving.value.save_as(path)
        return path

    def choose_file(self, data):
        self.page.locator("input[type=file]").set_input_files(
            {"name": "file", "mimeType": "application/octet-stream", "buffer": data}
        )

    def restore(self, data, secret=encrypted_storage.BACKUP_CODE):
        self.choose_file(data)
        self.fill("backup.secret", secret)
        self.tap("backup.go")

    def back_up(self, folder):
        """The file's bytes and its code, from the screen for backups."""
        file = self.download("backup.save", folder)
        return file.read_bytes(), self.field("code").locator("h2").inner_text()

    def load(self, visits, recording=b""):
        self.tap("settings", "backup.title")
        self.restore(encrypted_storage.backup_of(visits, recording=recording))
        self.sees("backup.restored", count=len(visits))
        self.tap("back", "back")

    def stored(self):
        found = self.page.evaluate(_STORAGE)
        key = encrypted_storage.data_key(found["locks"]["passcode"], self.passcode)
        return encrypted_storage.decrypted(key, encrypted_storage.from_base64(found["records"]))

    def put_storage(self, records, locks=None):
        """The records are encrypted, and in base64."""
        self.page.evaluate(_STORE, [records, locks])

    def add_history(self, visits):
        """Add a long history quickly, by storing only these visits' cards, marked as sent."""
        key = encrypted_storage.data_key(self.page.evaluate(_STORAGE)["locks"]["passcode"], self.passcode)
        for name, record in encrypted_storage.card_shards(key, visits).items():
            self.put_storage({name: b64encode(record).decode()})
        self.restart()

    def records(self, kind):
        """The stored entries of a kind. For "visit", each one's present version with its child's details."""
        if kind == "visit":
            return self._visits()
        return [value for name, value in self.stored().items() if name.startswith(f"{kind}/")]

    def facts(self, kind=None):
        """Oldest first, each checked as the hub would."""
        facts = (history.check(fact) for stored in self.records("history") for fact in stored["facts"])
        return sorted(
            (fact for fact in facts if kind in (None, fact["kind"])), key=lambda fact: fact["order"]
        )

    def children(self):
        return {child.details.name: child for child in history.read(self.facts())}

    def _visits(self):
        facts = {fact["id"]: fact for fact in self.facts()}
        return [
            facts[visit.fact]["record"]
            | {"id": visit.id, "child": {"id": child.id, **history.to_json(child.details)}}
            for child in history.read(facts.values())
            for visit in child.visits
        ]

    def open_child(self, name):
        """From the home screen."""
        self.tap("home.new_visit")
        self.row(name)
        expect(self.page.locator(".waiting")).to_have_count(0)

    def follow_up(self, name, visit=0):
        """From the home screen. The newest visit is 0."""
        self.open_child(name)
        self.press(self.field("visit").nth(visit).locator(".row").nth(1))
        self.is_at("call.title")

    def tell(self, *taps, **answers):
        """Saves an account, from the follow-up screen."""
        self.tap("call.add", *taps)
        self.answer(**answers)
        self.tap("save", *(["outcome.death_save"] if answers.get("died") else []))
        expect(self.button("save")).to_have_count(0)
        expect(self.page.locator("h1")).not_to_have_text(self.messages["outcome.title"])

    def go_home(self):
        """The app may get there by itself meanwhile, as when a sync erases the child on the screen."""
        heading, lock = self.page.locator("h1"), self.button("home.lock")
        home_heading = self.page.locator("html", has=lock).locator("h1")
        while (title := heading.inner_text()) and not lock.count():
            self.press(self.button("back").or_(home_heading))
            expect(heading).not_to_have_text(title)
