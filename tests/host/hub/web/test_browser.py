"""The dashboard and the API's docs in real Chromium, as a supervisor uses them."""

import csv
import json

from playwright.sync_api import expect

from oxitriage.hub import demo
from tests.host.hub.clients import PASSWORD, Phone, days_ago, make_visit, serving, simulated_recording
from tests.host.hub.conftest import on_one_database
from tests.host.phone.browser import launched
from tests.toolchain import npm

PAGES = (
    *("/", "/visits", "/referrals", "/report", "/follow-up", "/readings"),
    *("/sites/1", "/phones", "/phones/1", "/packs", "/files", "/audit"),
)
AXE = "async () => (await axe.run()).violations.map((fault) => [fault.id, fault.impact, fault.nodes[0].html])"


@on_one_database
def test_a_supervisors_day(hub, tmp_path):
    axe = (npm("axe-core@4.14.1") / "axe-core" / "axe.min.js").read_text(encoding="utf-8")
    demo.fill(hub, 10)
    with serving("serve", hub.folder, "--no-app") as (_, url), launched() as browser:
        page, asked, console_errors = browser.new_page(base_url=url), [], []
        page.on("request", lambda request: asked.append(request.url))
        page.on(
            "console",
            lambda message: console_errors.append(message.text) if message.type == "error" else None,
        )

        def check():
            page.evaluate(axe)
            assert [fault for fault in page.evaluate(AXE) if fault[1] in ("serious", "critical")] == [], (
                page.url
            )
            page.set_viewport_size({"width": 360, "height": 640})
            assert page.evaluate("document.documentElement.scrollWidth") == 360, page.url
            page.set_viewport_size({"width": 1280, "height": 800})

        def saved(name):
            with page.expect_download() as download:
                page.get_by_text(name, exact=True).click()
            return download.value.path().read_text(encoding="utf-8")

        page.goto("/")
        page.get_by_label("Name").fill("admin")
        page.get_by_label("Password").fill(PASSWORD)
        page.get_by_role("button", name="Log in").click()

        page.get_by_role("link", name="Phones", exact=True).click()
        page.get_by_label("New worker").fill("Worker Z")
        page.get_by_label("Site").select_option("North")
        page.get_by_role("button", name="Make her code").click()
        phone = Phone(page.locator("#link").input_value())

        page.goto("/packs")
        page.get_by_label("Refer when SpO₂").fill("88")
        page.get_by_role("button", name="Preview").click()
        page.get_by_label("I mean this").check()
        page.get_by_role("button", name="Sign and publish").click()
        data, reading = simulated_recording(85)
        visit = make_visit(name="Zzfound", found={"spo2_pct": 85}, oximetry=[reading])
        (tmp_path / "z.age").write_bytes(phone.file(visit, recordings=[(visit, data)]))
        page.goto("/files")
        page.get_by_label("Phones' files").set_input_files(tmp_path / "z.age")
        page.get_by_role("button", name="Import").click()
        page.get_by_text("and 1 waveform.").wait_for()
        pack = phone.open(phone.open(saved("Save her receipt"))["pack"])
        assert (pack["limits"], "hide_score" in json.dumps(pack["models"][0])) == ({"hypoxaemia": 88}, False)

        page.goto("/calls?kind=overdue")
        page.get_by_role("button", name="No answer").click()
        page.get_by_text("no answer,").wait_for()
        check()
        page.get_by_role("link", name="Reached").first.click()
        expect(page.get_by_label("Date of the follow-up")).not_to_have_value("", timeout=60_000)
        expect(page.locator("h1")).to_be_in_viewport(timeout=60_000)
        page.goto("/visits")
        page.get_by_role("searchbox").fill("zzf")
        page.get_by_role("button", name="Find").click()
        page.get_by_role("link", name="Zzfound").click()
        page.get_by_text("Oximetry").wait_for()
        page.go_back()  # To the results, and not to the browser's offer to send the form again.
        page.get_by_role("link", name="Zzfound").click()
        check()
        page.get_by_role("link", name="Add news or a result").click()
        page.get_by_label("Date of the follow-up").fill(str(days_ago(5).date()))
        page.get_by_label("Transferred for admission").select_option("Yes")
        check()
        page.get_by_role("button", name="Save the outcome").click()
        page.get_by_text("News as of").wait_for()
        check()
        page.goto("/files")
        [row] = csv.DictReader(saved("Save the cohort").splitlines())  # The simulated ones are left out.
        assert (row["visit"], row["admission"]) == (visit["id"], "1")

        for address in PAGES:
            page.goto(address)
            check()
        page.goto("/docs")
        page.locator(".opblock-post .opblock-summary-method").click()
        page.get_by_text("oxitriage-sync").first.wait_for()
        assert page.locator(".errors-wrapper").count() == 0
    assert [address for address in asked if not address.startswith((url, "data:"))] == []
    assert console_errors == []
