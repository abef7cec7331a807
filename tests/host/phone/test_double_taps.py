"""A double tap does what a single tap does, and a danger sign is never taken back by accident."""

import time

import pytest
from playwright.sync_api import expect

from oxitriage.phone.site import LANGUAGES
from tests.host.phone.finger import DOUBLE_TAP_S, Finger, point_on
from tests.host.phone.tour import tour

WELL = {"spo2_pct": 98, "breaths_per_min": 30, "temp_c": 36.8, "muac_mm": 145}
WELL |= dict.fromkeys(["cough", "difficult_breathing", "diarrhoea", "irritable", "fever"], False)

# Counts the clicks that get past the guard to a control. In a dry run they go no further.
COUNT_CLICKS = """document.addEventListener("click", (event) => {
  if (event.isTrusted && event.target.closest("button, a, label, input")) window.clicks++;
  if (window.dryRun) {
    event.preventDefault();
    event.stopPropagation();
  }
}, true)"""

# Moves the page down by one question, or back, as a late answer from Python can. Gives the time of that.
SHIFT_ROWS = """() => {
  const main = document.querySelector("main");
  main.style.paddingTop = main.style.paddingTop ? "" : "81px";
  main.append(document.createComment("changed"));
  return Date.now() / 1000;
}"""


def at_danger_signs(phone):
    phone.open().set_up().register("Amina")
    phone.tap("next")
    return Finger(phone.page)


def answer_the_rest(phone, **answers):
    """From the oxygen step to the last question, for a child who is otherwise well."""
    answers = WELL | answers
    phone.tap("probe.type")
    phone.answer(spo2_pct=answers.pop("spo2_pct"))
    phone.tap("next", "breathing.type")
    phone.answer(breaths_per_min=answers.pop("breaths_per_min"))
    phone.tap("next")
    phone.answer(**answers)


def finished(phone):
    phone.next_step()
    phone.page.get_by_role("heading", name="Hospital admission").wait_for()
    phone.finish()
    [visit] = phone.records("visit")
    return visit["decision"]["action"], visit["answers"]


def chosen(phone):
    pressed = phone.page.locator("main [aria-pressed=true]")
    return dict(pressed.evaluate_all("all => all.map(b => [b.closest('.choice').dataset.name, b.innerText])"))


def test_a_double_tap_on_yes_keeps_the_danger_sign(new_phone):
    phone = new_phone()
    at_danger_signs(phone).double_tap(phone.option("chest_indrawing", True))
    phone.page.locator("main > .button").click()  # No to the other signs.
    answer_the_rest(phone)
    action, answers = finished(phone)
    assert (action, answers["chest_indrawing"], answers["stridor"]) == ("refer", True, False)


def test_a_double_tap_on_continue_answers_nothing_in_the_visit(new_phone):
    phone = new_phone(offline_copy=True)
    finger = at_danger_signs(phone)
    no = phone.option("convulsions", False).bounding_box()
    phone.tap("step.leave")
    phone.is_home()
    expect(phone.page.locator(".notice")).to_have_count(0)
    resume = phone.button("home.resume").bounding_box()
    top, bottom = max(no["y"], resume["y"]), min(no["y"] + no["height"], resume["y"] + resume["height"])
    assert top < bottom, "A sign's No must come up under Continue."
    point = {"x": no["x"] + no["width"] / 2, "y": (top + bottom) / 2}
    finger.touch(point, point)
    phone.is_at("step.danger")
    assert chosen(phone) == {}


def test_a_double_tap_does_not_skip_the_danger_signs(new_phone):
    phone = new_phone(python=False).open().set_up()
    phone.register("Amina")
    Finger(phone.page).double_tap(phone.button("next"))
    phone.is_at("step.danger")
    assert chosen(phone) == {}


def test_a_double_tap_on_each_control_of_each_screen_is_one_tap(new_phone, radios):
    """The tour is made with double taps. On each screen, every other control gets one in a dry run."""
    phone = new_phone(offline_copy=True)
    radio = radios(phone)
    phone.context.add_init_script(COUNT_CLICKS)
    page = phone.open().page
    finger, tried = Finger(page), set()

    def double_tap(control, *, dry_run=False):
        expect(control).to_be_enabled()
        words = control.text_content()
        page.evaluate("dryRun => Object.assign(window, { dryRun, clicks: 0 }) && 0", dry_run)
        finger.double_tap(control, began_s=time.time() - 2 * DOUBLE_TAP_S if dry_run else None)
        assert page.evaluate("(window.dryRun = false, clicks)") == 1, words

    phone.press = double_tap
    # Fields and the breath button take repeated taps, and have tests of their own.
    within = page.locator("dialog[open], body:not(:has(dialog[open]))")
    controls = within.locator("button:enabled:not(.tap-target), a, label.button")
    for _ in tour(phone, radio):
        title = page.locator("h1").inner_text()
        names = controls.evaluate_all(
            "all => all.map(c => [c.closest('.choice')?.innerText, c.ariaLabel, c.innerText].join())"
        )
        for index, name in enumerate(names):
            if (title, name) not in tried:
                tried.add((title, name))
                double_tap(controls.nth(index), dry_run=True)
    assert len(tried) > 200
    [visit] = [visit for visit in phone.records("visit") if visit["child"]["name"] == "Sadia Noor"]
    found = {name for name, answer in visit["answers"].items() if answer is True}
    assert (visit["decision"]["action"], found) == ("refer", {"cough", "difficult_breathing", "fever"})


def test_quick_answers_to_neighbouring_questions_all_count(new_phone):
    phone = new_phone(python=False)
    finger = at_danger_signs(phone)
    answers = {"convulsions": "No", "unconscious": "No", "lethargic": "Yes", "unable_to_drink": "Yes"}
    points = [point_on(phone.option(name, answer == "Yes")) for name, answer in answers.items()]
    assert phone.page.locator("main").evaluate("main => main.scrollTop") == 0
    phone.page.wait_for_timeout(400)  # The screen is no longer new.
    finger.touch(*points, gap_s=0.15)
    assert chosen(phone) == answers


def test_a_run_of_taps_counts_once_even_if_it_drifts_and_a_later_tap_counts_again(new_phone):
    phone = new_phone(python=False)
    finger = at_danger_signs(phone)
    no, yes = point_on(phone.option("stridor", False), 0.1), point_on(phone.option("stridor", True), 0.9)
    finger.touch(no, yes, no, no, gap_s=0.3)
    assert chosen(phone) == {"stridor": "No"}
    finger.touch(point_on(phone.option("oedema", False)), point_on(phone.option("oedema", False)), gap_s=0.6)
    assert chosen(phone) == {"stridor": "No"}


def test_a_control_that_has_just_moved_under_the_finger_ignores_it(new_phone):
    phone = new_phone(python=False)
    finger = at_danger_signs(phone)
    phone.page.wait_for_timeout(400)  # The screen is no longer new.
    aimed_at = point_on(phone.option("unconscious", False))
    phone.page.evaluate("window.hurried = true")
    finger.touch(aimed_at, began_s=phone.page.evaluate(SHIFT_ROWS) + 0.15)
    assert chosen(phone) == {}
    finger.touch(aimed_at)
    assert chosen(phone) == {"convulsions": "No"}

    phone.page.wait_for_timeout(500)  # That tap is over. Now the rows move back while the finger is down.
    phone.page.evaluate(
        f"addEventListener('pointerup', {SHIFT_ROWS}, {{ once: true }}), window.hurried = true"
    )
    finger.touch(aimed_at)
    assert chosen(phone) == {"convulsions": "No"}


def test_the_fastest_breathing_is_counted_and_a_double_tap_that_opens_the_step_is_not(new_phone):
    phone = new_phone()
    finger = at_danger_signs(phone)
    phone.tap("danger.none", "probe.could_not")
    finger.double_tap(phone.button("probe.because.no_probe"))
    phone.is_at("step.breathing")
    expect(phone.page.locator(".taps i")).to_have_count(0)
    phone.page.wait_for_timeout(400)  # The screen is no longer new.
    phone.page.evaluate(f"setInterval({SHIFT_ROWS}, 200), window.hurried = true")
    finger.touch(*[point_on(phone.page.locator(".tap-target"))] * 5, gap_s=60 / 138)
    expect(phone.field("rate")).to_contain_text("138")


def test_a_field_takes_a_double_tap_but_not_the_second_tap_of_one(new_phone):
    phone = new_phone(python=False).open().set_up()
    phone.tap("home.new_visit", "find.new_child", "child.date_unknown", "age.day")
    months = point_on(phone.button("age.month"))
    on_button, on_age_field = ({**months, "y": months["y"] - up} for up in (18, 44))
    assert (
        phone.page.evaluate("({ x, y }) => document.elementFromPoint(x, y).tagName", on_age_field) == "INPUT"
    )
    Finger(phone.page).touch(on_button, on_age_field)
    assert phone.page.locator("input:focus").count() == 0
    name = phone.page.get_by_label(phone.messages["child.name"], exact=True)
    name.fill("Amina Diallo")
    phone.page.wait_for_timeout(400)  # The double tap is over.
    phone.page.evaluate("window.hurried = true")
    name.dblclick(position={"x": 30, "y": 25})
    phone.page.keyboard.type("Sadia")
    expect(name).to_have_value("Sadia Diallo")


@pytest.mark.parametrize("language", LANGUAGES)
def test_a_danger_sign_is_taken_back_only_on_purpose(new_phone, language):
    phone = new_phone(python=False, language=language)
    finger = at_danger_signs(phone)
    phone.answer(chest_indrawing=True)
    for answer in (True, False):
        phone.answer(chest_indrawing=answer)
        phone.sees("danger.take_back_sure")
        take_back = phone.button("danger.take_back").bounding_box()
        phone.tap("danger.keep")
        assert take_back["x"] + take_back["width"] < phone.option("chest_indrawing", True).bounding_box()["x"]
    expect(phone.button("danger.none")).to_have_count(0)
    phone.tap("danger.no_others", "back")
    expect(phone.option("chest_indrawing", True)).to_have_attribute("aria-pressed", "true")

    phone.answer(chest_indrawing=False)
    finger.double_tap(phone.button("danger.take_back"))
    expect(phone.page.locator(".refer-now")).to_have_count(0)
    assert list(chosen(phone).values()) == [phone.messages["no"]] * 15
