"""The dashboard in its three languages: the choice of one, its figures, and every page in each."""

import re
from collections import deque
from dataclasses import replace
from datetime import date
from urllib.parse import parse_qs, urlsplit

import pytest
from selectolax.lexbor import LexborHTMLParser
from sqlalchemy import delete

from oxitriage.hub import demo
from oxitriage.hub.access import accounts
from oxitriage.hub.languages import LANGUAGES, amount, ngettext, number, say, show_day, speaking, wording
from oxitriage.hub.storage import schema
from oxitriage_models import default_pack, load_pack
from oxitriage_models.messages import Message
from tests.host.hub.access.test_access import routes_of
from tests.host.hub.clients import PASSWORD, Supervisor, count, make_visit, simulated_recording
from tests.host.hub.conftest import on_one_database
from tests.host.hub.history_phone import HistoryPhone
from tests.host.hub.web import catalogues
from tests.host.phone.browser import launched

LONG = "Ж" * 59  # Wide, with nowhere to break, and not to be mistaken for English.
NOT_PAGES = {"/packs/{version}/file", "/sites/{number}/pack", "/language/{code}", "/healthz", "/app/"}
# A waveform and the report's matrix scroll sideways by design. Anything else that does hides something.
OUT_OF_VIEW = """() => [...document.querySelectorAll("html, body *")]
    .filter((node) => !node.closest(".strip, .report .scroll, select, svg *") && node.checkVisibility())
    .filter((node) => node.getBoundingClientRect().right > innerWidth + 0.5
        || (node.matches("html, section, .scroll, .tile, td") && node.scrollWidth > node.clientWidth + 1))
    .map((node) => node.outerHTML.slice(0, 120))"""
NAMES = re.compile(
    r"(Worker|Child|Village) \w+|North|South|Highland|(District )?Hospital|SIM-\d+"  # The demonstration's.
    r"|oxitriage( probe)?|SpO[2₂]|FHIR|REDCap|DHIS2|CSV|\((hypoxaemia|low_oxygen|admission)\)"
)
ENGLISH = {"fr": r"\b(?i:the|and|of|with|is|not|her|to)\b", "bn": r"[A-Za-z]{2}[A-Za-z ]*"}


def marks_in(text):
    """Its placeholders and markup, in any order. A lone percent sign would stop the page."""
    return sorted(re.findall(r"%\(\w+\)s|%|<[^>]*>", text.replace("%%", "")))


@pytest.mark.parametrize("language", catalogues.TRANSLATED)
def test_every_message_is_translated_with_its_placeholders(language):
    """`python -m tests.host.hub.web.catalogues` adds new messages to the .po files, and drops old ones."""
    translations = {message.id: message.string for message in catalogues.read(language) if message.id}
    assert translations.keys() == set(catalogues.messages())
    pairs = [
        pair
        for source, text in translations.items()
        for pair in (zip(source, text, strict=True) if isinstance(source, tuple) else [(source, text)])
    ]
    assert [source for source, text in pairs if not text or marks_in(text) != marks_in(source)] == []
    # One word may be the same in French, as "Village" is.
    copied = [re.sub(r"%\(\w+\)s", "", text) for source, text in pairs if text == source]
    assert [text for text in copied if len(re.findall("[A-Za-z]{4,}", text)) > (language == "fr")] == []


def language_of(response):
    return re.search(r'<html lang="(\w+)"', response.text)[1]


@on_one_database
def test_the_browsers_language_holds_until_she_switches(http):
    for accepted, language in {
        "": "en",
        "fr-CA,fr;q=0.9,en;q=0.8": "fr",
        "sw, en;q=0.5, BN-bd;q=0.7": "bn",
        "fr;q=0, de": "en",
        "fr;q=x,;;,*": "fr",
    }.items():
        assert language_of(http.get("/login", headers={"Accept-Language": accepted})) == language, accepted
    switch = LexborHTMLParser(http.get("/login").text).css_first("a[lang=bn]").attrs["href"]
    assert http.get(switch).headers["location"] == "/login"
    assert language_of(http.get("/login", headers={"Accept-Language": "fr"})) == "bn"
    for elsewhere in ("//example.org", "/\\example.org", "https://example.org", "/\t/example.org"):
        assert http.get("/language/bn", params={"back": elsewhere}).headers["location"] == "/"


@on_one_database
def test_a_mistake_is_told_in_her_language_and_a_phone_is_answered_in_english(hub, http, phone, supervisor):
    http.headers["Accept-Language"] = "fr"
    phone.sync(visit := make_visit())
    reply = supervisor.post(f"/children/{visit['child']['id']}/details", name="A", born_on="2999-01-01")
    assert "La date de naissance est dans le futur." in reply.text
    assert phone.post(b" " * 20_000_000).json()["detail"].startswith("The upload is larger")
    assert count(hub, "facts") == 2


@pytest.mark.parametrize(
    ("language", "expected"),
    [
        ("en", ["1,234,567.5", "9 Feb 2027", "1 day", "0 records", "1 record", "2,000 records"]),
        ("fr", ["1 234 567,5", "9 févr. 2027", "1 jour", "0 entrée", "1 entrée", "2 000 entrées"]),
        ("bn", ["১২,৩৪,৫৬৭.৫", "৯ ফেব ২০২৭", "১ দিন", "০টি রেকর্ড", "১টি রেকর্ড", "২,০০০টি রেকর্ড"]),
    ],
)
def test_figures_are_written_as_each_language_writes_them(language, expected):
    with speaking(language):
        records = [ngettext("%(num)s record", "%(num)s records", how_many) for how_many in (0, 1, 2000)]
        written = [number(1234567.5, 1), show_day(date(2027, 2, 9)), amount(1, "days"), *records]
    assert [text.replace("\N{NARROW NO-BREAK SPACE}", " ") for text in written] == expected


def test_clinical_words_are_the_phones_unless_the_pack_has_its_own():
    own = {"en": {"medicine.zinc": "Zinco {strength} mg"}, "fr": {"result.refer_now": "Évacuer"}}
    pack, zinc = (
        load_pack(default_pack().document | {"wording": own}),
        Message("medicine.zinc", strength="20"),
    )
    with speaking("fr"):
        assert [wording(pack)[f"result.{name}"] for name in ("refer_now", "home_care")] == [
            "Évacuer",
            "Soins à domicile",
        ]
    with speaking("bn"):
        assert [say(zinc, wording(each)) for each in (default_pack(), pack)] == [
            "জিংক ২০ মিগ্রা",
            "Zinco 20 mg",
        ]


def long_named_phone(hub, http):
    """Two records of one child, who was referred, and of whom two accounts disagree."""
    phone = HistoryPhone.invited(hub, http, f"{LONG}W", site=f"{LONG}S")
    details = {"caregiver": LONG, "village": LONG, "telephone": "0" * 40, "sex": "female"}
    data, reading = simulated_recording(85)
    found = {"spo2_pct": 85, "chest_indrawing": True, "out_of_amoxicillin": True}
    sick = make_visit(found=found, oximetry=[reading])
    record = {name: sick[name] for name in ("answers", "decision", "oximetry")}
    visit = phone.see(LONG, ago=5, record=record, **details)
    phone.hear(visit, 2, died=True)
    phone.hear(visit, 1, died=False)
    for ago in (6, 20):
        phone.see(LONG, ago=ago, record=record, **details)
    phone.sync()
    phone.put({"id": visit["visit"]}, data)
    return phone, visit


def walk(http, first):
    """One page for each route and each kind of link to it, by following the links."""
    templates = [
        path for method, path in routes_of(http.app.routes) if method == "GET" and path not in NOT_PAGES
    ]
    patterns = {path: re.sub(r"\{\w+\}", "[0-9a-f-]+", path) for path in templates}
    pages, queue = {}, deque(first)
    while queue:
        address = urlsplit(link := queue.popleft())
        route = next(
            (path for path, pattern in patterns.items() if re.fullmatch(pattern, address.path)), None
        )
        query = parse_qs(address.query)
        if route and (key := (route, frozenset(query) - {"page", "days", "phone", "month"})) not in pages:
            pages[key] = http.get(link)
            assert pages[key].status_code == 200, link
            queue += (node.attrs["href"] for node in LexborHTMLParser(pages[key].text).css("a[href^='/']"))
    assert {path for path in templates if not path.startswith(("/api/", "/docs", "/openapi"))} <= {
        route for route, _ in pages
    }
    return list(pages.values())


@pytest.fixture
def every_page(hub, http):
    """By language: every page, with the replies to forms that are pages too."""
    demo.fill(hub, 40)
    http.app.state.hub = replace(hub, settings=hub.settings.model_copy(update={"name": LONG, "demo": True}))
    with hub.database.writing() as connection:
        accounts.add_supervisor(connection, LONG, PASSWORD, by="test")
    (phone, visit), supervisor, pages = long_named_phone(hub, http), Supervisor(http), {}
    child, outcome = f"/children/{visit['child']}", f"/visits/{visit['visit']}/outcome"
    for language in LANGUAGES:
        http.headers["Accept-Language"] = language
        supervisor.log_in(LONG)
        erased = phone.see(LONG)["child"]
        replies = [
            supervisor.post("/files/import", files={"files": (LONG, phone.file())}),
            supervisor.post("/files/import", files={"files": (LONG, b"not from a phone")}),
            supervisor.post(f"/children/{erased}/erase", sure="on"),
            supervisor.post("/phones", worker=f"{LONG}{len(pages)}"),
            supervisor.post("/packs", hypoxaemia="80", was_hypoxaemia="90"),
            supervisor.post("/packs", hypoxaemia="96", refer="60", from_page="/packs"),
            supervisor.post("/packs?site=North", refer="60", hospital=LONG, hide_score="on"),
            supervisor.post("/packs/recalibrate", from_page="/packs/recalibrate"),
            supervisor.post("/login", user=LONG, password="wrong"),
            supervisor.post(outcome, from_page=outcome, died_on="2001-01-01"),
            supervisor.post("/children/find", child=visit["child"], words=LONG),
            http.get("/nowhere"),
        ]
        first = [child, f"/visits/{visit['visit']}", f"/visits/{visit['visit']}/referral", "/login"]
        replies += walk(http, [*first, f"/report?month={phone.day(5)[:7]}"])
        with hub.database.writing() as connection:
            connection.execute(delete(schema.sessions))
        unsaved = LexborHTMLParser(supervisor.post(outcome, died="true").text).css_first("[name=unsaved]")
        replies.append(
            supervisor.post("/login", user=LONG, password=PASSWORD, unsaved=unsaved.attrs["value"])
        )
        assert {language_of(reply) for reply in replies} == {language}
        pages[language] = replies
    return pages


def words_on(reply):
    """What she reads or hears, but for commands, records of them, and the names of languages."""
    page = LexborHTMLParser(reply.text)
    for node in reversed(page.css("code, textarea, .code, [translate=no], .account a")):
        node.decompose()
    spoken = (
        node.attrs[name] for name in ("alt", "aria-label", "placeholder") for node in page.css(f"[{name}]")
    )
    return " ".join([page.text(separator=" "), *spoken])


def english_in(every_page):
    return {
        f"{language} {reply.url.path}: {found}"
        for language, pattern in ENGLISH.items()
        for reply in every_page[language]
        for found in re.findall(pattern, NAMES.sub("", words_on(reply)))
    }


def overflows_in(every_page):
    styles = {path.name: path.read_text("utf-8") for path in (catalogues.HUB / "web/static").glob("*.css")}
    link = r'<link rel="stylesheet" href="/static/([^"]+)">'
    with launched() as browser:
        page = browser.new_page(viewport={"width": 360, "height": 640})
        for language, replies in every_page.items():
            for reply in replies:
                page.set_content(re.sub(link, lambda found: f"<style>{styles[found[1]]}</style>", reply.text))
                page.evaluate('document.querySelector("#menu[popover]")?.showPopover()')
                if nodes := page.evaluate(OUT_OF_VIEW):
                    yield f"{language} {reply.url}: {nodes[-1]}"


@on_one_database
def test_every_page_is_in_her_language_and_fits_a_phone(every_page):
    faults = [*sorted(english_in(every_page)), *overflows_in(every_page)]
    assert not faults, "\n".join(faults)
