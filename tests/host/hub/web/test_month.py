"""A month of a three-site programme, clicked through in real Chromium as its supervisor would."""

import csv
import random
import re
from datetime import date

import pytest

from oxitriage.hub.access import accounts
from oxitriage_models import load_pack
from tests.host.hub.clients import PASSWORD, make_visit, outcome, real_visits, serving
from tests.host.hub.history_phone import HistoryPhone
from tests.host.phone.browser import launched

STAFF = {"Asha": "North", "Bina": "North", "Chloe": "South", "Dora": "Highland"}
CHOICES = {
    "North": {"Referral hospital": "District Hospital"},
    "South": {"Malaria tests that are positive": "15"},
    "Highland": {"Refer when SpO₂": "87", "Review when SpO₂": "91", "Referral hospital": "St Anne's"},
}


class Dashboard:
    """Everything is reached by a click, and found by the words that she sees."""

    def __init__(self, browser, url):
        self.page = browser.new_page()
        self.page.set_default_timeout(60_000)
        # A new page ignores clicks until an animation ends.
        self.page.context.new_cdp_session(self.page).send("Animation.setPlaybackRate", {"playbackRate": 1000})
        self.page.goto(url)
        self.main = self.page.locator("main")

    def follow(self, target):
        with self.page.expect_navigation():
            target.click()

    def go(self, tab, *links):
        self.follow(self.page.locator("nav").get_by_role("link", name=tab, exact=True))
        for link in links:
            self.follow(self.main.get_by_role("link", name=link).first)

    def submit(self, button, fields=()):
        """Fills in that button's form. A value of True ticks a box."""
        pressed = self.page.get_by_role("button", name=button, exact=True)
        for label, value in dict(fields).items():
            field = self.page.locator("form", has=pressed).get_by_label(re.compile(f"^{label}"))
            if value is True:
                field.check()
            elif field.evaluate("field => field.tagName") == "SELECT":
                field.select_option(value)
            else:
                field.fill(value)
        self.follow(pressed)

    def log_in(self, user):
        self.submit("Log in", {"Name": user, "Password": PASSWORD})

    def sign(self):
        self.submit("Sign and publish", {"I mean this": True})

    def shows(self, *texts):
        words = " ".join(self.main.inner_text().split())
        assert [text for text in texts if text not in words] == [], words


class Worker(HistoryPhone):
    def bring(self, visits):
        """Visits are quickest to make in the first version of the message, which the hub still takes."""
        assert self.post(super(HistoryPhone, self).message(*visits)).json()["refused"] == []
        self.code = None

    def pack(self):
        self.sync()
        return load_pack(self.open(self.http.get("/api/v1/pack", headers=self.headers).content))


@pytest.fixture
def office(hub):
    with serving("serve", hub.folder, "--no-app") as (_, url), launched() as browser:
        dashboard = Dashboard(browser, url)
        dashboard.log_in("admin")
        yield dashboard


def set_up(office, http):
    for site, choices in CHOICES.items():
        office.go("Sites")
        office.submit("Add it", {"New site": site})
        office.submit("Preview", choices)
        office.sign()
    phones = {}
    for worker, site in STAFF.items():
        office.go("Phones")
        office.submit("Make her code", {"New worker": worker, "Site": site})
        phones[worker] = Worker(office.page.locator("#link").input_value(), http)
    north, _, south, highland = (phone.pack().document for phone in phones.values())
    assert [pack.get("hospital") for pack in (north, south, highland)] == [
        "District Hospital",
        None,
        "St Anne's",
    ]
    assert [pack.get("limits") for pack in (north, highland)] == [None, {"hypoxaemia": 87, "low_oxygen": 91}]
    assert [entry["positivity"] for entry in south["models"] if "positivity" in entry] == [0.15]
    return phones


def work(phones):
    """By worker, the month's visits. Admissions are made common, so that few visits can refit the score."""
    usual, chance = real_visits(300, 26), random.Random(1).random
    for visit in usual:
        is_admitted = chance() < 3 * (visit["decision"]["admission_risk"] or 0)
        news = {"admitted": "at_once", "stayed_over_24h": True} if is_admitted else {"admitted": "no"}
        visit["outcome"] = outcome(visit, **news)
    seen = {worker: usual[first :: len(phones)] for first, worker in enumerate(phones)}
    died = make_visit(name="Sadia", found={"spo2_pct": 88})
    seen["Asha"] += [died | {"outcome": outcome(died, died=True)}]
    seen["Dora"] += [make_visit(name="Omar", ago=3, found={"spo2_pct": 80})]
    untreated = {"cough": True, "cough_days": 2, "breaths_per_min": 48, "out_of_amoxicillin": True}
    seen["Chloe"] += [make_visit(name="Tariq", ago=2, found=untreated)]
    for worker, visits in seen.items():
        phones[worker].bring(visits)
    return seen


def close_a_referral(office, phone):
    office.go("Referrals")
    office.submit("Show", {"Site": "Highland"})
    office.follow(office.main.locator("#list li", has_text="Omar").get_by_text("Enter the arrival or result"))
    told = {"Did she reach": "Yes", "Diagnosis": "Pneumonia", "Instructions": "Count his breaths"}
    office.submit("Save", told | {"Day of arrival": phone.day(4)})
    office.shows("The dates must be in this order")
    office.submit("Save", {"Day of arrival": phone.day(3)})  # The rest was kept.
    office.shows("Arrived the same day")
    phone.sync()
    [omar] = (child for child in phone.children().values() if child.details.name == "Omar")
    [reply] = (phone.facts[task.fact] for task in omar.tasks if task.kind == "counter_referral")
    assert (reply["result"], reply["instructions"]) == ("Pneumonia", "Count his breaths")
    phone.write("done", reply, of=reply["id"])
    phone.sync()
    office.go("Referrals")
    office.submit("Show", {"Site": "Highland", "List": "Arrived"})
    office.shows("Count his breaths Done by the worker")


def change_the_staff(office, phones):
    office.go("Phones", "Bina")
    office.submit("Hand them all over", {"Colleague": "Asha · North", "They will leave": True})
    office.go("Phones", "Bina")
    office.submit("Rename", {"Name": "Binta"})
    office.submit("Move her", {"Site": "Highland"})
    assert phones["Bina"].pack().document["hospital"] == "St Anne's"
    phones["Asha"].sync()
    assert [len(phones[worker].children()) for worker in ("Asha", "Bina")] == [76 + 75, 0]


def report(office, seen):
    month = date.fromisoformat(seen["Asha"][-1]["started_at"][:10]).replace(day=1)
    north = [
        visit for visit in seen["Asha"] + seen["Bina"] if visit["started_at"].startswith(f"{month:%Y-%m}")
    ]
    urgent = {visit["id"] for visit in north if visit["decision"]["urgency"] == "now"}
    office.go("Report")
    office.submit("Show", {"Month": f"{month:%Y-%m}"})
    office.shows("Highland", "South", "Binta")
    with office.page.expect_download() as download:
        office.page.get_by_role("button", name="Download as CSV").click()
    rows = csv.DictReader(download.value.path().read_text("utf-8").splitlines())
    counted = [
        int(row["numerator"]) for row in rows if (row["site"], row["indicator"]) == ("North", "visits")
    ]
    assert sum(counted) == len(north)  # Binta's visits stay where she made them.

    sheets = re.findall(rb"/MediaBox \[0 0 ([\d.]+) ([\d.]+)\]", office.page.pdf(prefer_css_page_size=True))
    assert [float(width) > float(height) for width, height in sheets] == [True] * 3

    office.follow(office.main.locator("tr.site", has_text="North").locator("[href$=urgent_referral]"))
    links = office.main.locator("tbody a").evaluate_all("links => links.map((link) => link.pathname)")
    assert urgent
    assert {link.removeprefix("/visits/") for link in links} == urgent


def change_the_pack(office, phones):
    office.go("Packs")
    office.submit("Preview", {"Refer when SpO₂": "85"})
    office.shows("Refer when SpO₂ is under: 90% → 85%", "Highland keeps its own", "Sadia Died")
    for mode in ("advise", "hide", "decide"):
        office.go("Packs")
        office.submit("Preview", {"Admission score": mode})
        office.sign()
        score = phones["Dora"].pack().models[0]
        assert (score.advise_only, score.hide_score) == (mode == "advise", mode == "hide")
    assert not phones["Asha"].pack().document.get("limits")  # The first preview was never signed.

    office.go("Packs", "Recalibrate the admission score")
    office.submit("Recalibrate and preview")
    office.shows("The recalibrated score", "North 151 visits", "South 76 visits", "Highland 76 visits")
    office.sign()
    highland = phones["Dora"].pack()
    assert ("+intercept" in highland.models[0].version, highland.document["hospital"]) == (True, "St Anne's")


def lead_one_site(office, hub):
    with hub.database.writing() as connection:
        accounts.add_supervisor(connection, "south", PASSWORD, by="test")
        accounts.set_sites(connection, "south", ["South"], by="test")
    office.submit("Log out")
    office.log_in("south")
    for tab in ("Overview", "Referrals", "Report", "Sites", "Phones", "Packs"):
        office.go(tab)
        office.shows("South")
        assert not re.search("North|Highland|Asha|Binta|Dora|Omar", office.page.content()), tab
    office.go("Where to look")
    office.follow(
        office.main.locator("section", has_text=re.compile("Chloe.*amoxicillin")).locator("a").first
    )
    office.shows("Tariq")


def test_a_month_of_three_sites(hub, http, office):
    phones = set_up(office, http)
    seen = work(phones)
    close_a_referral(office, phones["Dora"])
    change_the_staff(office, phones)
    report(office, seen)
    change_the_pack(office, phones)
    lead_one_site(office, hub)
