"""A worker's new phone gets her children from the hub, and only for as long as they are hers."""

from playwright.sync_api import expect

from oxitriage.hub.patients import intake, office
from tests.host.hub.history_phone import HistoryPhone
from tests.host.phone.test_programme import join


def at_office(hub, act, *arguments):
    with hub.writing() as connection:
        act(connection, *arguments, by="clerk")


def carry(phone, hub, folder):
    phone.go_home()
    phone.tap("home.unsent")
    return hub.answer(phone, folder)


def test_by_file_in_pages_and_then_a_correction_a_split_and_a_hand_over(
    programmes, new_phone, host, tmp_path, monkeypatch
):
    hub = programmes("--app-url", host.url)
    lost = HistoryPhone(hub("invite", "--worker", "Worker A"))
    hub("invite", "--worker", "Worker B")
    amina, binta, chloe = (lost.see(name, born_on=lost.day(400)) for name in ("Amina", "Binta", "Chloe"))
    lost.hear(chloe, died=True)
    (tmp_path / "lost.age").write_bytes(lost.file())
    hub("import", tmp_path / "lost.age")
    at_office(hub, office.correct_details, binta["child"], {"telephone": "01711 111111"})

    phone = new_phone(numpy=False)
    join(phone, hub("invite", "--worker", "Worker A", "--again"))
    with monkeypatch.context() as patch:
        patch.setattr(intake, "MAX_FILE_REPLY_BYTES", 1000)
        first_reply = hub.answer(phone, tmp_path)
    phone.sees("sending.more")
    last_reply = carry(phone, hub, tmp_path)
    expect(phone.page.get_by_text(phone.text("sending.more"))).to_have_count(0)
    assert (phone.children(), phone.children()["Chloe"].died) == (hub.children(), True)

    # Her next visit repeats a telephone that the office has corrected meanwhile.
    at_office(hub, office.correct_details, binta["child"], {"telephone": "01822 222222"})
    at_office(hub, office.merge, amina["child"], chloe["child"])
    phone.go_home()
    phone.visit_again("Binta")
    phone.answer(consent=True)
    phone.tap("next")
    phone.answer(convulsions=True)
    phone.page.locator(".refer-now").click()
    phone.finish()
    carry(phone, hub, tmp_path)
    assert hub.children()["Binta"].details.telephone == "01822 222222"

    # A call during a mistaken merge does not tie the two children together.
    phone.go_home()
    for visit in (0, 1):
        phone.follow_up("Chloe", visit)
        phone.tell(malaria_lab=True)
        phone.go_home()
    carry(phone, hub, tmp_path)
    at_office(hub, office.retract, chloe["child"], phone.facts("merge")[0]["id"])
    at_office(hub, office.hand_over, amina["child"], 2)
    carry(phone, hub, tmp_path)
    assert sorted(phone.children()) == ["Binta", "Chloe"]
    for reply in (first_reply, last_reply):
        phone.tap("back", "home.unsent")
        phone.choose_file(reply)
        phone.sees("sending.receipt_taken")
    assert "Amina" not in str(phone.stored())


def test_a_child_who_is_handed_back_before_she_has_left_stays(programmes, new_phone, host, tmp_path):
    hub, phone = programmes("--app-url", host.url), new_phone(numpy=False)
    join(phone, hub("invite", "--worker", "Worker A"))
    hub("invite", "--worker", "Worker B")
    earlier = phone.download("sending.save_file", tmp_path).rename(tmp_path / "earlier.age")
    phone.tap("back")
    phone.refer_at_once("Amina")
    phone.tap("home.unsent")
    hub("import", phone.download("sending.save_file", tmp_path))  # Its receipt never arrives.
    at_office(hub, office.hand_over, amina := hub.children()["Amina"].id, 2)
    hub("import", earlier)
    phone.choose_file(earlier.with_suffix(".receipt.age").read_bytes())
    phone.sees("sending.receipt_taken")
    assert phone.records("history")[0]["handed_over"]

    at_office(hub, office.hand_over, amina, 1)
    carry(phone, hub, tmp_path)
    assert list(phone.children()) == ["Amina"]
