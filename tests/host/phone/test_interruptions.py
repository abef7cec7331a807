"""A killed page, a dropped link, a full phone and a second tab lose nothing, and she is told of each."""

import re
from pathlib import Path

import pytest
import serial
from playwright.sync_api import expect

from oxitriage.links.events import Gap
from oxitriage.measuring.recording_format import Decoder
from oxitriage_sim.child import named_child
from oxitriage_sim.probe import VirtualProbe
from tests.host.hub.clients import simulated_recording
from tests.host.phone.caseload import caseload
from tests.host.phone.radio import ABOUT_87
from tests.host.phone.test_programme import join

# Chromium caches the quota until a write exceeds it, so force a refresh with a large write.
ASK_FOR_ROOM = """() => new Promise((done) => {
  const opening = indexedDB.open("other");
  opening.onupgradeneeded = () => opening.result.createObjectStore("large");
  opening.onerror = done;
  opening.onsuccess = () => {
    const writing = opening.result.transaction("large", "readwrite");
    writing.objectStore("large").put(new Uint8Array(4_000_000), 0);
    writing.onabort = writing.oncomplete = () => done();
  };
})"""

# Captures the screen's text at the moment a message appears, before Python would clear the numbers.
WATCH_FOR = """(words) => {
  const main = document.querySelector("main");
  window.screenThen = new Promise((seen) => {
    const look = () => main.innerText.includes(words) && seen(main.innerText);
    new MutationObserver(look).observe(main, { subtree: true, childList: true, characterData: true });
  });
}"""


def test_the_page_is_killed_at_each_step(new_phone, radios):
    phone = new_phone()
    radio = radios(phone, "well")
    phone.open().set_up()

    def killed_at(step):
        phone.page.wait_for_timeout(400)  # No longer than it takes her to lift her finger.
        phone.restart()
        expect(phone.page.locator(".unfinished")).to_contain_text("Amina")
        phone.sees("home.unfinished")
        phone.tap("home.resume")
        phone.is_at(step)

    phone.register("Amina")
    killed_at("step.child")
    expect(phone.page.get_by_label("Age", exact=True)).to_have_value("14")
    phone.tap("next")
    phone.answer(convulsions=False)
    killed_at("step.danger")
    radio.never_finishes = True
    phone.tap("danger.no_others", "probe.measure")
    phone.sees("coach.good")
    phone.waits_for(lambda: phone.records("partial"))
    killed_at("step.oximetry")
    phone.tap("probe.again")
    phone.sees("probe.goes_on")
    phone.tap("next")
    radio.never_finishes = False
    phone.sees("probe.ended")
    phone.breathe(30)
    expect(phone.field("rate")).to_contain_text("30")
    killed_at("step.breathing")
    phone.tap("yes")
    phone.answer(cough=False, difficult_breathing=False, diarrhoea=False, irritable=False, fever=False)
    phone.answer(muac_mm=145, temp_c="3")  # In the middle of a number.
    killed_at("step.questions")
    expect(phone.field("temp_c").locator("input")).to_have_value("3")
    phone.answer(temp_c=37)
    phone.tap("next")
    killed_at("step.result")
    assert phone.action() == "home"
    phone.finish()

    stored = phone.stored()
    [visit] = phone.records("visit")
    assert not [name for name in stored if name.startswith(("draft", "partial"))]
    assert visit["answers"]["spo2_pct"] == pytest.approx(98.4, abs=0.5)
    cut, whole = (
        Decoder(stored[f"recording/{visit['id']}/{attempt['recording']}"]) for attempt in visit["oximetry"]
    )
    assert list(cut.events())
    assert list(whole.events())
    assert (cut.cut, whole.cut) == (True, False)


def test_a_dropped_link_clears_the_numbers_and_comes_back_by_itself(new_phone, radios):
    phone = new_phone()
    radio = radios(phone)
    radio.never_finishes = True
    phone.open().set_up().register("Amina")
    phone.tap("next", "danger.none", "probe.measure")
    expect(phone.field("spo2")).to_contain_text(ABOUT_87)
    radio.computer.mtu = 23
    radio.never_finishes = radio.reachable = False
    phone.page.evaluate(WATCH_FOR, phone.messages["probe.reconnecting"])
    radio.air.drop_link(4)
    assert not ABOUT_87.search(phone.page.evaluate("window.screenThen"))
    radio.reachable = True
    expect(phone.page.locator(".refer-now")).to_contain_text("Very low oxygen")
    assert (radio.connections, radio.computer.prompts, radio.overlaps) == (2, 1, 0)
    phone.tap("step.leave")
    phone.is_home()
    [recording] = phone.records("recording")
    assert max(event.count for event in Decoder(recording).events() if isinstance(event, Gap)) > 75


def test_a_probe_that_cannot_be_had_is_explained_chosen_anew_and_not_held(new_phone, radios):
    phone = new_phone()
    radio = radios(phone)
    phone.open().set_up().register("Amina")
    phone.tap("next", "danger.none")
    for message, key in {
        "User denied the browser permission to scan for Bluetooth devices.": "probe.not_allowed",
        "Bluetooth adapter not available.": "probe.no_adapter",
        "Web Bluetooth is not supported on this platform.": "probe.no_bluetooth",
        "User cancelled the requestDevice() chooser.": "probe.none_chosen",
    }.items():
        phone.page.evaluate("message => window.scanError = message", message)
        phone.tap("probe.measure")
        phone.sees(key)

    phone.page.evaluate("window.scanError = undefined")
    radio.reachable = False
    phone.tap("probe.measure")
    phone.sees("probe.not_found")

    radio.reachable = True
    phone.page.evaluate("() => { window.slowProbe = new Promise((wake) => { window.wakeProbe = wake }) }")
    phone.tap("probe.measure")
    phone.sees("probe.connecting")
    assert radio.choices == 2
    phone.tap("probe.stop")
    expect(phone.button("probe.measure")).to_be_visible()
    phone.page.evaluate("wakeProbe()")
    phone.waits_for(lambda: radio.disconnections == 1)


def test_a_laptop_wakes_a_probe_by_cable_and_measures_through_noise_on_the_line(new_phone):
    phone = new_phone()
    with VirtualProbe(named_child("well")) as probe:

        def cable(written, seconds):
            probe.board.uart.give(bytes(written))
            probe.run(seconds)
            return list(probe.board.uart.take()) if seconds else []

        def set_lines(dtr, rts):
            lines.dtr, lines.rts = dtr, rts

        probe.run(305)
        assert probe.board.asleep
        lines = serial.serial_for_url(probe.url)
        phone.context.expose_function("cable", cable)
        phone.context.expose_function("setLines", set_lines)
        phone.context.add_init_script(path=Path(__file__).with_name("serial.js"))
        phone.open().set_up().register("Amina")
        phone.tap("next", "danger.none")
        phone.sees("probe.cable_only")
        phone.tap("probe.measure")
        expect(phone.button("probe.again")).to_be_visible()
        expect(phone.field("spo2")).to_contain_text(re.compile("9[89]"))
        assert phone.page.evaluate("portWas") == ["opened", "closed"]
        phone.context.close()


def test_a_full_phone_goes_on_in_its_reserve_and_then_says_that_it_cannot_save(new_phone, host):
    phone = new_phone(python=False).open()
    origin = {"origin": host.url.rstrip("/")}
    browser = phone.context.new_cdp_session(phone.page)

    def used():
        return browser.send("Storage.getUsageAndQuota", origin)["usage"]

    def limit(quota):
        browser.send("Storage.overrideQuotaForOrigin", origin | {"quotaSize": quota})
        phone.page.evaluate(ASK_FOR_ROOM)

    limit(3_000_000)
    phone.set_up()
    phone.waits_for(lambda: used() >= 2_000_000)
    phone.register("Amina")
    phone.tap("next")

    limit(used() - 100_000)
    phone.answer(lethargic=False)
    phone.sees("storage.nearly_full")
    phone.waits_for(lambda: "lethargic" in phone.records("draft")[0]["answers"])

    limit(1)
    phone.answer(stridor=False)
    phone.sees("trouble.full")
    phone.answer(convulsions=True)
    phone.page.locator(".refer-now").click()
    phone.tap("result.finish")
    expect(phone.button("result.finish")).to_be_enabled()  # The attempt has ended.
    phone.sees("trouble.full")
    phone.is_at("step.result")
    assert not phone.records("visit")

    limit(3_000_000)
    expect(phone.page.get_by_text(phone.text("trouble.full"))).to_have_count(0)
    phone.finish()
    [visit] = phone.records("visit")
    assert (visit["answers"]["lethargic"], visit["answers"]["convulsions"]) == (False, True)


def test_a_full_phone_gives_up_only_the_recordings_that_are_sent(new_phone, programmes, host, tmp_path):
    hub = programmes("--app-url", host.url)
    recording, reading = simulated_recording()
    phone = new_phone(numpy=False)
    phone.context.add_init_script("Cache.prototype.put = async () => { throw new Error('Full.') }")
    join(phone, hub("invite", "--worker", "Worker A"))
    phone.tap("back")
    phone.load(caseload(2, reading=reading), recording)
    phone.tap("home.unsent")
    hub("import", phone.download("sending.save_file", tmp_path), "--receipts", tmp_path / "back")
    phone.choose_file(next((tmp_path / "back").iterdir()).read_bytes())
    phone.sees("sending.receipt_taken")
    phone.tap("back")
    [unsent] = caseload(1, reading=reading)
    phone.load([unsent], recording)

    phone.tap("storage.make_room", "storage.free")
    phone.sees("storage.freed", count=2)
    kept = [name for name in phone.stored() if name.startswith("recording/")]
    assert kept == [f"recording/{unsent['id']}/{reading['recording']}"]
    assert len(phone.records("visit")) == 3


@pytest.mark.parametrize("asleep", [False, True])
def test_two_tabs_do_not_overwrite_each_other(new_phone, asleep):
    phone = new_phone(python=False)
    if asleep:  # A frozen tab gets no broadcasts.
        phone.context.add_init_script("BroadcastChannel.prototype.postMessage = () => {}")
    first = phone.open().set_up().page
    phone.refer_at_once("Amina")
    phone.register("Binta")
    phone.tap("next")

    second = phone.open().page
    phone.unlock()
    phone.tap("home.resume")
    phone.answer(stridor=True)
    phone.page.locator(".refer-now").click()
    phone.finish()

    phone.page = first
    if asleep:
        phone.answer(stridor=False)
        phone.sees("trouble.other_tab")
        phone.restart()
    else:
        phone.sees("locked.other_tab")
        phone.unlock()
        expect(second.get_by_text(phone.text("locked.other_tab"))).to_be_visible()
    phone.refer_at_once("Chloe")
    visits = {visit["child"]["name"]: visit for visit in phone.records("visit")}
    assert sorted(visits) == ["Amina", "Binta", "Chloe"]
    assert visits["Binta"]["answers"]["stridor"] is True
    assert sum(map(len, phone.records("children"))) == 3
    assert not phone.records("draft")


def test_if_python_cannot_start_she_is_told_and_can_try_again(new_phone):
    phone = new_phone()
    phone.context.route("**/packages.bin", lambda route: route.abort())
    phone.open().set_up()
    phone.sees("trouble.engine")
    phone.register("Amina")
    phone.tap("next", "danger.none", "probe.could_not", "probe.because.no_probe", "breathing.skip")
    phone.next_step()
    phone.sees("trouble.engine")
    expect(phone.page.locator(".banner")).to_have_count(0)
    phone.context.unroute("**/packages.bin")
    phone.tap("try_again")
    assert phone.action() == "review"
