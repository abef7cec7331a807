"""The taps and typed fields of a visit, from the home screen to the decision, as the page itself counts them.

Every touch counts: each breath, and each tap into a field. The keyboard's keys do not, nor does scrolling.
"""

from playwright.sync_api import expect

from oxitriage_models import consult
from tests.host.phone.caseload import caseload

_COUNT = """() => {
  window.counted = { taps: 0, fields: new Set() };
  window.isCounting ??= [
    addEventListener("pointerdown", () => counted.taps++, true),
    addEventListener("input", ({ target }) => counted.fields.add(target), true),
  ];
}"""


def _type(phone, field, text):
    if not field.evaluate("input => input === document.activeElement"):
        phone.press(field)
    phone.page.keyboard.type(text)


def _measure_and_ask(phone, breaths_per_min, *, temp_c, muac_mm):
    phone.tap("danger.none")
    phone.breathe(breaths_per_min)
    phone.tap("yes")
    _type(phone, phone.field("temp_c").locator("input"), f"{temp_c}\n")
    _type(phone, phone.field("muac_mm").locator("input"), str(muac_mm))


def _choose(phone, name, text):
    phone.press(phone.field(name).get_by_role("button", name=text, exact=True))


def new_child(phone):
    """Cough and fever, with the probe and a malaria test."""
    phone.tap("home.new_visit", "find.new_child", "probe.start")
    _type(phone, phone.page.get_by_label(phone.messages["child.name"], exact=True), "Sadia Noor")
    phone.tap("child.date_unknown")
    _type(phone, phone.page.get_by_label(phone.messages["child.age"], exact=True), "18")
    phone.tap("age.month")
    phone.answer(consent=True)
    phone.tap("next")
    _measure_and_ask(phone, 46, temp_c=37.4, muac_mm=145)
    _choose(phone, "cough_days", "3")
    _choose(phone, "fever_days", "2")
    expect(phone.field("stiff_neck")).to_be_visible()
    phone.tap("danger.no_others", "malaria.start")
    _choose(phone, "malaria_test", "Negative")
    expect(phone.page.locator(".banner.treat_at_home")).to_be_visible()


def treated(name, *, days_ago, **found):
    """A finished visit at which she started a course: by default amoxicillin, for pneumonia."""
    [visit] = caseload(1, days_ago=lambda _: days_ago, names=[name])
    answers = visit["answers"] | {"breaths_per_min": 46, "spo2_pct": 96} | found
    decision = consult(answers).to_json(keyed=True, with_hidden=True)
    [course] = decision["treatments"]
    given = {"medicine": course["medicine"], "given": True, "at": visit["started_at"], "treatment": course}
    shown = {name: str(answers[name]) for name in ("breaths_per_min", "spo2_pct")}
    return visit | {"answers": answers, "decision": decision, "given": [given], "shown": shown}


def revisit(phone, name):
    """A child who still coughs, opened from her task."""
    phone.row(name)
    phone.tap("probe.start")
    _measure_and_ask(phone, 30, temp_c=36.8, muac_mm=145)
    _choose(phone, "progress", "Better")
    _type(phone, phone.field("cough_days").locator("input"), "6")
    expect(phone.page.get_by_text(phone.text("probe.ended"))).to_be_visible()
    phone.tap("danger.no_others")
    phone.result()


def emergency(phone):
    phone.tap("child.emergency")
    phone.answer(convulsions=True)
    phone.press(phone.page.locator(".refer-now"))
    expect(phone.page.locator(".banner.refer_now")).to_be_visible()


def counted(phone, visit, *arguments):
    """Its taps and its typed fields."""
    phone.page.evaluate(_COUNT)
    visit(phone, *arguments)
    return tuple(phone.page.evaluate("[counted.taps, counted.fields.size]"))


def meet_the_probe(phone):
    """The first use has a guide, a chooser and a passkey, which later visits do not."""
    phone.tap("child.emergency", "probe.start", "probe.measure")
    expect(phone.button("probe.again")).to_be_visible()
    phone.tap("step.leave", "home.discard", "home.discard")
    expect(phone.page.locator(".unfinished")).to_have_count(0)
