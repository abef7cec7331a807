"""Every screen, in every language, at 320 pixels."""

import re

import pytest
from playwright.sync_api import expect

from oxitriage.phone.site import LANGUAGES
from oxitriage.phone.toolchain import node_modules
from tests.host.phone.tour import tour

AXE = """async () => (await axe.run({ resultTypes: ["violations"] })).violations
    .map(({ id, impact, nodes }) => `${impact} ${id}: ${nodes[0].html}`)"""

LAYOUT = """() => {
  const faults = [];
  const boxes = "main, footer, dialog, .button, .options button, .tiles > *, .card";
  for (const element of document.querySelectorAll(boxes)) {
    if (element.scrollWidth > element.clientWidth + 1)
      faults.push(`too wide: ${element.innerText.slice(0, 40)}`);
  }
  for (const element of document.querySelectorAll("button, a, input:not(.unseen)")) {
    const { width, height } = element.getBoundingClientRect();
    if (Math.min(width, height) < 44) faults.push(`too small to tap: ${element.outerHTML}`);
  }
  const raw = document.body.innerText.match(/\\{\\w+\\}|\\b[a-z]+\\.[a-z_]{3,}\\b|undefined|NaN/);
  return raw ? [...faults, `not worded: ${raw}`] : faults;
}"""

# Among Bengali words a Latin 8 reads as 4. Telephones, serial numbers, versions and codes are as given.
LATIN_NUMBER = re.compile(r"(?<![-+:.A-Za-z0-9])(?<!Worker )[1-9][0-9.]{0,4}(?![-A-Za-z0-9.])")


@pytest.mark.parametrize("language", LANGUAGES)
def test_every_screen_fits_and_axe_finds_no_fault(new_phone, radios, language):
    phone = new_phone(language=language, offline_copy=True)
    radio = radios(phone)
    phone.open().page.evaluate((node_modules(with_checkers=True) / "axe-core/axe.min.js").read_text("utf-8"))
    faults = {}
    for screen in tour(phone, radio):
        faults[screen] = phone.page.evaluate(LAYOUT)
        if language == "bn":
            faults[screen] += LATIN_NUMBER.findall(phone.page.locator("body").inner_text())
        if language == "en":  # The others have the same markup.
            faults[screen] += phone.page.evaluate(AXE)
    assert len(faults) > 40
    assert {screen: found for screen, found in faults.items() if found} == {}
    assert phone.page.locator("html").get_attribute("lang") == language
    assert phone.page.evaluate("[...document.fonts].some((font) => font.status === 'loaded')")
    expect(phone.button("locked.unlock")).to_be_visible()
    expect(phone.page.get_by_text(phone.text("language.unreviewed"))).to_have_count(int(language != "en"))
