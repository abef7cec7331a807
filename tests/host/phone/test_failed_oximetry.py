"""A try without a reading reaches the decision, and a low reading survives a try that fails or is stopped."""

import re
from base64 import b64encode

from playwright.sync_api import expect

from oxitriage.phone.engine import measuring
from oxitriage_sim.child import named_child
from oxitriage_sim.probe import VirtualProbe
from tests.host.phone.radio import ABOUT_87

REASON = "No oxygen reading could be taken, with fast or difficult breathing"


def at_oximetry(phone):
    phone.open().set_up().register("Amina")
    phone.tap("next", "danger.none")


def change(radio, child, **state):
    child.change(radio.probe.now_s, 0.1, **state)


def stop_without_a_reading(phone, button):
    phone.tap(button)
    phone.sees("coach.no_finger")
    phone.tap("probe.stop")
    expect(phone.button("probe.again")).to_be_visible()


def wait_for_a_result_so_far(phone):
    def spo2_so_far():
        results = (measuring.result(b64encode(record).decode()) for record in phone.records("partial"))
        return any(result["oximetry"]["spo2_pct"] for result in results)

    phone.waits_for(spo2_so_far)


def count_fast_breathing(phone):
    phone.breathe(44)
    phone.tap("yes")


def test_a_try_stopped_with_no_reading_refers_fast_breathing_until_a_reading_comes(new_phone, radios):
    phone, child = new_phone(), named_child("well")
    radio = radios(phone, probe=VirtualProbe(child))
    change(radio, child, finger=False)
    at_oximetry(phone)
    stop_without_a_reading(phone, "probe.measure")
    phone.tap("probe.could_not", "probe.because.child_upset")
    count_fast_breathing(phone)
    expect(phone.page.locator(".refer-now")).to_contain_text(REASON)
    expect(phone.field("spo2_failed")).to_have_count(0)

    change(radio, child, finger=True)
    phone.tap("back", "back", "probe.again")
    expect(phone.button("probe.again")).to_be_visible()
    expect(phone.field("spo2")).to_contain_text(re.compile("9[789]"))
    expect(phone.page.locator(".refer-now")).to_have_count(0)
    phone.waits_for(lambda: "spo2_failed" not in phone.records("draft")[0]["answers"])


def test_no_signal_counts_as_a_failed_try_and_no_probe_does_not(new_phone):
    phone = new_phone()
    at_oximetry(phone)
    phone.tap("probe.could_not", "probe.because.no_probe")
    count_fast_breathing(phone)
    phone.next_step()
    assert phone.action() == "review"

    phone.tap("back", "back", "back", "probe.could_not", "probe.because.no_signal")
    phone.press(phone.page.locator(".refer-now"))
    expect(phone.page.locator(".banner")).to_contain_text(REASON)
    phone.finish()
    [visit] = phone.records("visit")
    assert (visit["answers"]["spo2_failed"], visit["decision"]["action"]) == (True, "refer")


def test_a_low_reading_survives_leaving_the_visit_a_failed_try_and_an_abandoned_one(new_phone, radios):
    phone, child = new_phone(), named_child("pneumonia")
    radio = radios(phone, probe=VirtualProbe(child))
    radio.never_finishes = True
    at_oximetry(phone)
    phone.tap("probe.measure")
    expect(phone.field("spo2")).to_contain_text(ABOUT_87)
    phone.tap("next", "step.leave", "home.resume")
    expect(phone.page.locator(".refer-now")).to_contain_text("Very low oxygen")

    change(radio, child, finger=False)
    phone.tap("back")
    stop_without_a_reading(phone, "probe.again")
    phone.sees("probe.earlier_stands")

    change(radio, child, finger=True, spo2_pct=98)
    phone.tap("probe.again")
    phone.sees("coach.good")
    wait_for_a_result_so_far(phone)
    phone.tap("probe.stop")
    phone.sees("probe.earlier_stands")
    expect(phone.field("spo2")).to_contain_text(ABOUT_87)
    phone.press(phone.page.locator(".refer-now"))
    phone.finish()
    [visit] = phone.records("visit")
    low, failed, abandoned = (result["spo2_pct"] for result in visit["oximetry"])
    assert visit["answers"]["spo2_pct"] == low < 90 < abandoned
    assert failed is None
    assert "spo2_failed" not in visit["answers"]
