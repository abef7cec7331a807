"""The taps and typed fields of a visit on the phone, from the home screen to the decision."""

from tests.benchmarks.targets import at_most
from tests.host.phone import tap_counts
from tests.host.phone.app_driver import PhoneApp
from tests.host.phone.browser import Host, built_site, launched
from tests.host.phone.radio import Radio


def main():
    with launched() as browser:
        phone = PhoneApp(browser, Host(built_site()).url)
        radio = Radio(phone.context, "well")
        tap_counts.meet_the_probe(phone.open().set_up())
        phone.load([tap_counts.treated("Amina", days_ago=3)])
        revisit_taps, _ = tap_counts.counted(phone, tap_counts.revisit, "Amina")
        phone.finish()
        taps, fields = tap_counts.counted(phone, tap_counts.new_child)
        phone.finish()
        emergency_taps, _ = tap_counts.counted(phone, tap_counts.emergency)
        phone.context.close()
        radio.close()
    return [
        at_most("Phone: a new child with cough and fever, taps", taps, "{}", 22, 16),
        at_most("Phone: the same, typed fields", fields, "{}", 5, 4),
        at_most("Phone: a revisit, taps", revisit_taps, "{}", 14, 10),
        at_most("Phone: an emergency, taps", emergency_taps, "{}", 3, 2),
    ]
