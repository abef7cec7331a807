"""A form with a mistake comes back on its own page, filled in."""

import pytest
from selectolax.lexbor import LexborHTMLParser
from starlette.datastructures import FormData

from oxitriage.errors import BadInput
from oxitriage.hub.web.login import Form
from oxitriage.hub.web.mistakes import Mistake
from tests.host.hub.clients import count, hidden_fields, make_visit
from tests.host.hub.conftest import on_one_database


def send(supervisor, page, action, **typed):
    """As a browser does, with the form's hidden fields."""
    return supervisor.http.post(action, data=hidden_fields(supervisor.page(page), action) | typed)


def form_of(response, action):
    return LexborHTMLParser(response.text).css_first(f'form[action="{action}"]')


def test_a_mistake_keeps_what_was_typed_until_it_is_put_right(hub, phone, supervisor):
    visit = make_visit(name="Amina")
    phone.sync(visit)
    page = f"/children/{visit['child']['id']}"
    action, facts = f"{page}/details", count(hub, "facts")
    typed = {"name": '"><b>Amena', "sex": "female", "born_on": "2999-01-01", "village": "Char"}
    reply = send(supervisor, page, action, **typed)
    form = form_of(reply, action)
    assert reply.status_code == 422
    assert form.css_first(".problem").text() == "The date of birth is in the future."
    assert form.css_first("[name=name]").attrs["value"] == typed["name"]
    assert form.css_first("[name=sex] [selected]").attrs["value"] == "female"
    assert count(hub, "facts") == facts

    again = hidden_fields(reply.text, action) | typed
    assert supervisor.http.post(action, data=again).status_code == 422
    assert supervisor.http.post(action, data=again | {"born_on": "2020-01-01"}).status_code == 303
    assert "Char" in supervisor.words(page)


@on_one_database
@pytest.mark.parametrize("page", ["/nowhere", "//example.org", "/phones/77", "/logout", "/visits?days=x"])
def test_the_message_shows_even_if_its_page_cannot(supervisor, page):
    reply = supervisor.post("/phones", worker="", from_page=page)
    assert reply.status_code == 422
    assert "1 to 60 characters" in reply.text


def test_every_kind_of_field_is_refilled_in_the_form_that_was_sent():
    forms = "".join(
        f"""<details><form method="post" action="/go?a=1"><input type="hidden" name="row" value="{row}">
        <input type="hidden" name="was_note" value="new"><textarea name="note">new</textarea>
        <input type="checkbox" name="off" checked><input type="checkbox" name="on">
        <input type="radio" name="mode" value="a" checked><input type="radio" name="mode" value="b">
        <input type="password" name="secret"></form></details>"""
        for row in "12"
    )
    sent = FormData(row="2", was_note="old", note="</textarea>", on="on", mode="b", secret="hush")
    page = Mistake("<No>", 422, "/go?a=1", sent).shown_in(f"<main>{forms}</main>")
    (opened,) = LexborHTMLParser(page).css("details[open]")
    assert opened.css_first("[name=row]").attrs["value"] == "2"
    assert opened.css_first("[name=was_note]").attrs["value"] == "old"
    assert [node.text() for node in opened.css(".problem, textarea")] == ["<No>", "</textarea>"]
    assert [(n.attrs["name"], n.attrs.get("value")) for n in opened.css("[checked]")] == [
        ("on", None),
        ("mode", "b"),
    ]
    assert "hush" not in page


@pytest.mark.parametrize("typed", ["87.5", " 87,5 ", "৮৭.৫"])
def test_a_number_is_read_as_each_language_writes_it(typed):
    assert Form(FormData(limit=typed)).number("limit") == 87.5


@pytest.mark.parametrize("typed", ["", "NaN", "1e3", "8৪", "1,000.5"])
def test_a_doubtful_number_is_refused(typed):
    with pytest.raises(BadInput, match="is not a number"):
        Form(FormData(limit=typed)).number("limit")
