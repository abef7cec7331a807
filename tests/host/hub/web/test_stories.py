"""A child's history through the hub's pages: nothing that anybody records is lost."""

import csv
import html
import re
from datetime import date, timedelta

import pytest
from sqlalchemy import delete

from oxitriage.hub.access import accounts
from oxitriage.hub.storage import schema
from tests.host.hub.clients import PASSWORD, Supervisor, facts_in, hidden_fields, text_of
from tests.host.hub.conftest import on_one_database
from tests.host.hub.history_phone import HistoryPhone


@pytest.fixture
def phone(hub, http):
    phone = HistoryPhone.invited(hub, http)
    phone.sync()
    return phone


def ago(days):
    return str(date.today() - timedelta(days))


def cohort(supervisor, visit, *columns):
    rows = csv.DictReader(supervisor.post("/files/export", dates="on").text.splitlines())
    [row] = (row for row in rows if row["visit"] == visit["visit"])
    return [row[column] for column in columns]


def story(visit):
    return f"/children/{visit['child']}"


def enter(supervisor, visit, **fields):
    return supervisor.post(f"/visits/{visit['visit']}/outcome", **fields)


def on_call_list(supervisor, kind="due"):
    return re.findall(r'<tr id="([\w-]+)"', supervisor.page(f"/calls?kind={kind}"))


def test_a_death_that_the_phone_brings_after_the_offices_news_of_life_counts(phone, supervisor):
    visit = phone.see(ago=10)
    phone.sync()
    phone.hear(visit, 3, admitted="later", admitted_on=ago(5), died=True, died_on=ago(4))
    enter(supervisor, visit, known_on=ago(6), admitted="no", died="false")
    phone.sync()
    assert cohort(supervisor, visit, "died", "days_to_death", "admission") == ["1", "6", "1"]
    assert "disagree (0)" in supervisor.words("/settle")
    assert enter(supervisor, visit, malaria_lab="positive").status_code == 303
    phone.sync()
    assert phone.child(visit).visits[0].labels.malaria is True


def test_a_restored_phone_removes_no_death_and_its_new_admission_counts(hub, http, phone, supervisor):
    dead, admitted = phone.see(), phone.see()
    saved = phone.backup()
    phone.hear(dead, died=True)
    phone.hear(admitted, 5, admitted="no")
    phone.sync()
    new = HistoryPhone.invited(hub, http, again=True)
    new.restore(saved)
    new.write("call", dead, result="no_answer")
    new.hear(admitted, admitted="later", admitted_on=ago(4))
    new.sync()
    assert (cohort(supervisor, dead, "died"), cohort(supervisor, admitted, "admission")) == (["1"], ["1"])
    assert new.child(dead).died


def test_a_child_who_died_is_called_under_no_visit(phone, supervisor):
    first = phone.see(ago=6)
    second = phone.see(child=first["child"], ago=5)
    phone.sync()
    assert len(on_call_list(supervisor)) == 2
    enter(supervisor, second, known_on=ago(0), died="true", died_on=ago(1))
    phone.sync()
    assert (on_call_list(supervisor), phone.child(first).tasks) == ([], [])
    assert "Died on" in supervisor.words(story(first))


def test_a_visit_under_a_sibling_is_moved_and_she_gets_her_name_back(phone, supervisor):
    own = phone.see("Rina", ago=9)
    wrong = phone.see("Mina", child=own["child"], ago=5)
    phone.hear(wrong, died=True)
    phone.sync()
    link = re.findall(r'href="([^"]+)">Not this child', supervisor.page(story(own)))[-1]
    assert "Whose is the visit" in supervisor.words(link)
    moved = supervisor.post(f"/visits/{wrong['visit']}/move", name="Mina").headers["location"]
    assert re.search(r"<h1>Rina</h1>", supervisor.page(story(own)))
    assert "Mina Died" in supervisor.words(moved)
    phone.sync()
    assert sorted((c.details.name, c.died) for c in phone.children().values()) == [
        ("Mina", True),
        ("Rina", False),
    ]
    found = supervisor.post("/children/find", child=moved[-36:], visit=wrong["visit"], words="rina").text
    supervisor.post(action := f"/visits/{wrong['visit']}/move", other=hidden_fields(found, action)["other"])
    assert cohort(supervisor, wrong, "child") == [own["child"]]


def test_corrected_details_reach_the_search_the_call_list_and_the_phone(phone, supervisor):
    old = phone.see("Abdur Rahman", ago=30, telephone="01711 000111")
    phone.see("Abdur Rahman", child=old["child"], ago=5, telephone="01711 000111")
    fatima = phone.see("Fatima")
    phone.sync()
    form = hidden_fields(supervisor.page(story(old)), f"{story(old)}/details")
    typed = {name.removeprefix("was_"): value for name, value in form.items()}
    supervisor.post(f"{story(old)}/details", **form | typed | {"telephone": "01822-333444"})
    assert "01822-333444" in supervisor.words("/calls")
    for words, visit in (("+880 1822 333 444", old), ("Abdurrahman", old), ("Phatema", fatima)):
        assert visit["visit"] in supervisor.post("/visits", words=words).text
    assert "None found" in supervisor.post("/visits", words="01711000111").text
    phone.sync()
    assert (phone.child(old).details.telephone, cohort(supervisor, old, "revision")) == (
        "01822-333444",
        ["1"],
    )


def test_both_sides_close_date_and_reopen_a_follow_up_alike(phone, supervisor):
    refused, in_time, late = phone.see(ago=5), phone.see(ago=7), phone.see(ago=8)
    phone.hear(refused, 4, admission_refused=True)
    phone.sync()
    assert (on_call_list(supervisor), on_call_list(supervisor, "overdue")) == (
        [in_time["visit"]],
        [late["visit"]],
    )
    late_on = [[str(task.late_on) for task in phone.child(visit).tasks] for visit in (refused, in_time, late)]
    assert late_on == [[], [ago(-1)], [ago(0)]]
    phone.write("call", in_time, result="unreachable")
    supervisor.post(f"/visits/{late['visit']}/calls", give_up="yes")
    phone.sync()
    assert "Try again" in supervisor.words("/calls?kind=lost")
    supervisor.post(f"/visits/{in_time['visit']}/resume")
    phone.write("retraction", late, replaces=phone.child(late).visits[0].stopped_by)
    phone.sync()
    assert (on_call_list(supervisor, "lost"), len(phone.child(in_time).tasks)) == ([], 1)


@pytest.mark.parametrize("error_days", [-365, 365, -9900])
@on_one_database
def test_a_wrong_clock_is_measured_and_its_facts_are_put_on_their_true_days(phone, supervisor, error_days):
    earlier = phone.see(ago=5)
    phone.sync()
    phone.clock_error = timedelta(error_days)
    today = phone.see(ago=0)
    phone.hear(earlier, admitted="no", died=False)
    phone.sync()
    assert today["visit"] in supervisor.page("/visits?days=30")
    assert cohort(supervisor, today, "date") == [ago(0)]
    assert cohort(supervisor, earlier, "followed_days", "died_91_days") == ["5", ""]
    assert str(phone.child(today).tasks[0].due_on) == ago(-4)
    assert "clock corrected" in supervisor.words(story(today))


@pytest.mark.parametrize("error_days", [-365, 365])
@on_one_database
def test_a_wrong_clock_in_a_file_cannot_be_measured_and_the_hub_says_so(phone, supervisor, error_days):
    earlier = phone.see(ago=5)
    phone.sync()
    phone.clock_error = timedelta(error_days)
    today = phone.see(ago=0)
    phone.hear(earlier, admitted="no", died=False)
    supervisor.post("/files/import", {"files": ("a.age", phone.file())})
    assert today["visit"] in supervisor.page("/visits?days=30")
    assert cohort(supervisor, today, "date", "clock_doubtful") == ["", "1"]
    assert cohort(supervisor, earlier, "followed_days", "died_91_days") == ["", ""]
    assert "this is when it arrived" in supervisor.words(story(today))


def test_accounts_that_disagree_stand_side_by_side_until_a_supervisor_withdraws_one(
    hub, http, phone, supervisor
):
    visit = phone.see("<b>Name</b>")
    death = phone.hear(visit, 5, died=True, died_on=ago(6))
    phone.sync()
    enter(supervisor, visit, known_on=ago(0), died="false", admitted="no")
    assert "Accounts disagree for 1 child" in supervisor.words("/")
    page = supervisor.page("/settle")
    assert re.search(r"Died on .* By Worker A .* Alive .* By admin", text_of(page))
    assert ("<b>Name" in page, cohort(supervisor, visit, "died")) == (False, ["1"])
    withdraw = f"{story(visit)}/facts/{death['id']}/withdraw"
    with hub.database.writing() as connection:
        accounts.set_password(connection, "caller", PASSWORD, by="test")
    supervisor.log_in("caller")
    assert "Only a supervisor" in supervisor.post(withdraw, sure="on").text
    assert (
        "Only a supervisor"
        in enter(supervisor, visit, known_on=ago(0), died="false", replaces=death["id"]).text
    )
    supervisor.log_in()
    assert [supervisor.post(withdraw, sure=sure).status_code for sure in ("", "on", "on")] == [422, 303, 422]
    assert ("disagree (0)" in supervisor.words("/settle"), cohort(supervisor, visit, "died")) == (True, ["0"])


@on_one_database
def test_an_outcome_that_cannot_be_right_is_shown_again_with_its_cause_and_can_be_corrected(
    hub, phone, supervisor
):
    visit = phone.see()
    phone.sync()
    for fields, cause in [
        ({"known_on": ago(0)}, "Nothing was saved"),
        ({"admitted": "no"}, "date of the follow-up"),
        ({"admitted": "perhaps"}, "check “Admitted”"),
        ({"known_on": "2001-01-01", "died": "true"}, "between the visit and today"),
        ({"known_on": ago(0), "died_on": ago(0)}, "not marked as having died"),
        ({"known_on": ago(3), "died": "true", "died_on": ago(1)}, "dated after the follow-up"),
    ]:
        response = enter(supervisor, visit, from_page=f"/visits/{visit['visit']}/outcome", **fields)
        assert (response.status_code, cause in response.text) == (422, True), cause
    assert (f'value="{ago(1)}"' in response.text, len(facts_in(hub))) == (True, 2)
    enter(supervisor, visit, known_on=ago(0), died="true", died_on=ago(1))
    form = supervisor.page(re.search(r'href="([^"]+)">Correct<', supervisor.page(story(visit)))[1])
    replaces = hidden_fields(form, f"/visits/{visit['visit']}/outcome")["replaces"]
    enter(supervisor, visit, known_on=ago(0), died="true", died_on=ago(2), replaces=replaces)
    assert (cohort(supervisor, visit, "days_to_death"), "disagree (0)" in supervisor.words("/settle")) == (
        ["8"],
        True,
    )


@on_one_database
def test_an_outcome_typed_after_the_login_has_expired_is_kept_until_she_logs_in(hub, http, phone, supervisor):
    visit = phone.see()
    phone.sync()
    with hub.database.writing() as connection:
        connection.execute(delete(schema.sessions))
    page = enter(supervisor, visit, known_on=ago(0), died="true").text
    assert ("was not saved" in page, facts_in(hub, "news")) == (True, [])
    for password in ("mistyped", PASSWORD):
        page = http.post(
            "/login", data=hidden_fields(page, "/login") | {"user": "admin", "password": password}
        ).text
    assert "died: yes" in text_of(page)
    http.post(action := f"/visits/{visit['visit']}/outcome", data=hidden_fields(page, action))
    assert cohort(supervisor, visit, "died") == ["1"]
    elsewhere = Supervisor(http).post("/login", user="admin", password=PASSWORD, unsaved='["/logout", {}]')
    assert elsewhere.headers["location"] == "/"


def test_likely_duplicates_are_merged_across_workers_and_split_again(hub, http, phone, supervisor):
    colleague = HistoryPhone.invited(hub, http, "Worker B")
    hers, twin = (
        phone.see("Fatima", telephone="01711000111"),
        colleague.see("Phatema", telephone="+880 1711-000111"),
    )
    namesakes = [phone.see("Karim", village="Char", caregiver="Salma") for _ in range(2)]
    phone.see("Rina", telephone="01711000111")
    phone.sync(), colleague.sync()
    page = supervisor.page("/settle")
    assert sorted(re.findall(r"<h3><a[^>]*>(\w+)", page)) == ["Fatima", "Karim", "Karim", "Phatema"]
    supervisor.post("/settle/distinct", children=" ".join(visit["child"] for visit in namesakes))
    colleague.hear(twin, died=True)  # Not yet sent when the child leaves her.
    supervisor.post(f"{story(hers)}/merge", other=twin["child"])
    assert "<h3>" not in supervisor.page("/settle")
    colleague.sync(), phone.sync()
    assert (colleague.facts, len(phone.child(hers).visits), phone.child(hers).died) == ({}, 2, True)
    split = html.unescape(
        re.findall(
            r'<summary>Split</summary>\s*<form method="post" action="([^"]+)', supervisor.page(story(twin))
        )[0]
    )
    supervisor.post(split, sure="on")
    supervisor.post(f"{story(twin)}/hand-over", phone="2")
    colleague.sync(), phone.sync()
    assert (phone.child(hers).died, colleague.child(twin).died, twin["child"] in phone.children()) == (
        False,
        True,
        False,
    )
