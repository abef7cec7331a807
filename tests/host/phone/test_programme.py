"""The phone and the real hub: enrolment, sending by network and by file, packs, erasure and recovery."""

import json
import shutil
from base64 import b64encode

from playwright.sync_api import expect

from tests.host.hub.clients import PASSWORD, free_port
from tests.host.phone.caseload import caseload
from tests.host.phone.tour import invitation_link

BORDERLINE = {"spo2_pct": 91}  # Review by the shipped limits, and refer where the limit is 92.

CAMERA = """navigator.mediaDevices.getUserMedia = async () => {
  const canvas = Object.assign(document.createElement("canvas"), { width: 1280, height: 960 });
  const code = await createImageBitmap(new Blob([Uint8Array.fromBase64("PICTURE")]));
  const pen = canvas.getContext("2d");
  setInterval(() => {
    pen.resetTransform();
    pen.fillStyle = "#998";
    pen.fillRect(0, 0, 1280, 960);
    pen.rotate(0.1);
    pen.drawImage(code, 380, 60, 700, 700);
  }, 100);
  return (window.camera = canvas.captureStream());
}"""


def join(phone, link):
    """As when her camera app opens the link, on a phone that is new."""
    phone.open(link).tap("clock.right")
    phone.choose_passcode()
    phone.sees("enrol.means")
    assert "#" not in phone.page.url
    phone.tap("enrol.join")
    phone.is_at("sending.title")


def counts(phone, **expected):
    for delivery, number in expected.items():
        expect(phone.field(delivery).locator("dd")).to_have_text(str(number))


def send(phone):
    with phone.page.expect_request("**/sync"):
        phone.tap("sending.send")
    expect(phone.button("sending.send")).to_be_enabled()


def model_version(phone):
    return phone.page.locator(".tiles strong").last


def examined(phone, name, **found):
    phone.register(name)
    phone.tap("next", "danger.none", "probe.type")
    phone.answer(**found)
    phone.tap("next")
    phone.breathe(32)
    phone.tap("yes")
    phone.answer(cough=True, cough_days=2, difficult_breathing=False, diarrhoea=False, irritable=False)
    phone.answer(fever=False, temp_c=37, muac_mm=145)
    phone.tap("next")
    return phone.action()


def measured(phone, name, **details):
    phone.register(name, **details)
    phone.tap("next", "danger.none", "probe.measure")
    phone.page.locator(".refer-now").click()
    phone.finish()


def dashboard(browser, address):
    page = browser.new_page()
    page.goto(f"{address}/login")
    page.fill("[name=user]", "admin")
    page.fill("[name=password]", PASSWORD)
    page.get_by_role("button", name="Log in").click()
    page.wait_for_url(f"{address}/")
    return page


def listed(page, address):
    """The text of each visit's own page."""
    page.goto(f"{address}/visits")
    links = page.locator('tbody a[href^="/visits/"]').evaluate_all("all => all.map(link => link.href)")
    return [page.goto(link) and page.locator("main").inner_text() for link in dict.fromkeys(links)]


def test_enrol_visit_offline_sync_see_publish_and_switch(programmes, new_phone, radios, browser, site):
    port = free_port()
    address = f"http://localhost:{port}"
    hub = programmes("--url", address)
    phone = new_phone(f"{address}/app/", offline_copy=True)
    radios(phone)
    sent = []
    phone.context.on("request", lambda request: "/api/" in request.url and sent.append(request))
    with hub.serving(port, site):
        join(phone, hub("invite", "--worker", "Worker A", "--site", "North"))
        phone.page.evaluate("navigator.serviceWorker.ready")
        send(phone)

    phone.restart()  # With the hub gone, and so the app's own host too.
    measured(phone, "Sadia")
    measured(phone, "Unwilling", consent=False)
    assert examined(phone, "Tariq", **BORDERLINE) == "review"
    phone.finish()
    phone.tap("home.unsent")
    phone.sees("trouble.no_network")
    counts(phone, unsent=2, sent=0, private=1)

    with hub.serving(port, site):
        before = len(sent)
        send(phone)
        counts(phone, unsent=0, sent=2, private=1)
        assert [request.method for request in sent[before:]] == ["POST", "PUT"]
        assert not any(b"Unwilling" in (request.post_data_buffer or b"") for request in sent)
        assert (hub.count("visits"), hub.count("recordings")) == (2, 1)
        supervisor = dashboard(browser, address)
        pages = listed(supervisor, address)
        assert len(pages) == 2
        assert any("Sadia" in page and "very low oxygen" in page.lower() for page in pages)

        phone.tap("back")
        phone.register("In the middle")
        phone.tap("next", "danger.none")
        phone.tap("step.leave", "home.unsent")
        hub("publish", "--site", "North", "--limit", "hypoxaemia=92", "--hospital", "St Anne's")
        send(phone)
        phone.tap("back")
        phone.sees("pack.waiting")
        expect(model_version(phone)).to_have_text("Built in")
        phone.tap("home.discard", "home.discard")
        expect(model_version(phone)).not_to_have_text("Built in")
        assert examined(phone, "Nia", **BORDERLINE) == "refer"
        phone.finish()

        supervisor.goto(f"{address}/packs")
        supervisor.check("[name=hide_score]")
        supervisor.get_by_role("button", name="Preview").click()
        supervisor.check("[name=sure]")
        with supervisor.expect_navigation():
            supervisor.get_by_role("button", name="Sign and publish").click()
        supervisor.context.close()
        phone.tap("home.unsent")
        send(phone)
        phone.tap("back")
        phone.sees("home.model_hidden")

    assert examined(phone, "Omar", spo2_pct=85) == "refer"
    phone.sees("result.hidden")
    expect(phone.page.locator(".banner")).to_contain_text("SpO2 85%")
    assert "admission" not in phone.page.locator("main").inner_text().lower()
    expect(phone.page.locator(".banner")).to_contain_text("Referral hospital: St Anne's")
    phone.tap("note.title")
    expect(phone.page.locator(".note")).to_contain_text("St Anne's")
    assert "admission" not in phone.page.locator("main").inner_text().lower()
    phone.tap("back")
    phone.finish()
    decisions = {visit["child"]["name"]: visit["decision"] for visit in phone.records("visit")}
    assert 0 < decisions["Omar"]["hidden_models"]["admission"]["risk"] < 1
    assert decisions["Tariq"]["action"] == "review"  # It is not scored again.
    assert decisions["Nia"]["pack"]["version"] + 2 == decisions["Omar"]["pack"]["version"]


def test_the_same_by_files_alone(programmes, new_phone, radios, browser, site, host, tmp_path):
    hub = programmes("--app-url", host.url)
    hub("invite", "--worker", "Worker A", "--qr", tmp_path / "code.png")
    phone = new_phone()
    radios(phone)
    phone.context.add_init_script(
        CAMERA.replace("PICTURE", b64encode((tmp_path / "code.png").read_bytes()).decode())
    )
    phone.open().set_up().tap("settings", "enrol.title", "enrol.scan")
    expect(phone.page.locator(".facts")).to_contain_text("Worker A")
    assert not phone.page.evaluate("camera.active")
    phone.tap("enrol.join")
    phone.is_at("sending.title")
    phone.tap("back")
    measured(phone, "Sadia")
    phone.refer_at_once("Unwilling", consent=False)
    phone.register("Not begun")  # The new pack must not wait for a visit with no answers.
    phone.tap("step.leave", "home.unsent")
    carried = phone.download("sending.save_file", tmp_path)
    counts(phone, unsent=1, sent=0)
    assert b"Sadia" not in carried.read_bytes()

    version = hub("publish", "--limit", "hypoxaemia=92").split()[-1]
    for _ in range(2):
        hub("import", carried, "--receipts", tmp_path / "back")
    assert (hub.count("visits"), hub.count("recordings")) == (1, 1)
    with hub.serving(port := free_port(), site):
        supervisor = dashboard(browser, f"http://localhost:{port}")
        [page] = listed(supervisor, f"http://localhost:{port}")
        supervisor.context.close()
    assert "Sadia" in page

    [receipt] = (tmp_path / "back").iterdir()
    for _ in range(2):
        phone.choose_file(receipt.read_bytes())
        phone.sees("sending.receipt_taken")
    counts(phone, unsent=0, sent=1, private=1)
    phone.tap("back")
    expect(model_version(phone)).to_have_text(version)
    assert examined(phone, "Nia", **BORDERLINE) == "refer"

    other = new_phone(python=False)
    join(other, hub("invite", "--worker", "Worker B"))
    other.choose_file(receipt.read_bytes())
    other.sees("trouble.other_phone")


def test_a_pack_that_is_tampered_with_replayed_or_wrong_leaves_the_old_one(
    programmes, new_phone, host, tmp_path
):
    hub, stranger = programmes("--app-url", host.url), programmes("--app-url", host.url, name="other")
    hub("publish", "--limit", "hypoxaemia=88", "--out", tmp_path / "older.json")
    version = int(hub("publish", "--limit", "hypoxaemia=92", "--out", tmp_path / "newer.json").split()[-1])
    good = (tmp_path / "newer.json").read_bytes()
    phone = new_phone()
    join(phone, hub("invite", "--worker", "Worker A"))
    phone.choose_file(b"\xef\xbb\xbf" + json.dumps(json.loads(good), indent=2).replace("\n", "\r\n").encode())
    phone.sees("pack.in_use", version=version)

    def next_pack():
        return json.loads(json.loads(good)["payload"]) | {"version": version + 1}

    miscalculating = next_pack()
    miscalculating["models"][0]["model"]["examples"][0]["risk"] = 0.9
    for file, error_key in [
        (json.dumps(json.loads(good) | {"payload": json.dumps(next_pack())}).encode(), "signature"),
        ((tmp_path / "older.json").read_bytes(), "pack_old"),
        (stranger.signed(next_pack()), "signature"),
        (hub.signed(miscalculating), "pack_failed"),
        (json.dumps(next_pack()).encode(), "not_from_supervisor"),
        (hub.signed(next_pack() | {"format_version": 3}), "pack_failed"),
        (good[:-50], "not_from_supervisor"),
        (json.dumps(json.loads(good) | {"format_version": 2}).encode(), "newer"),
        (b"[" * 200_000, "not_from_supervisor"),
    ]:
        phone.choose_file(file)
        phone.sees(f"trouble.{error_key}")
    (tmp_path / "large.json").write_bytes(good.ljust(64_000_001))
    phone.page.locator("input[type=file]").set_input_files(tmp_path / "large.json")
    phone.sees("trouble.too_large", mb=64)
    phone.tap("back")
    expect(model_version(phone)).to_have_text(str(version))
    assert examined(phone, "Nia", **BORDERLINE) == "refer"
    phone.finish()

    reworded = next_pack() | {"wording": {"en": {"question.stridor": "Is breathing <b>noisy</b>?"}}}
    phone.tap("home.unsent")
    phone.choose_file(hub.signed(reworded))
    phone.sees("pack.in_use", version=version + 1)
    phone.tap("back")
    phone.register("Omar")
    phone.tap("next")
    expect(phone.field("stridor")).to_contain_text("Is breathing <b>noisy</b>?")


def test_the_admission_score_advises_hides_or_decides_as_the_pack_says(programmes, new_phone, host, tmp_path):
    hub, phone = programmes("--app-url", host.url), new_phone(numpy=False)
    join(phone, hub("invite", "--worker", "Worker A"))
    child = {"spo2_pct": 94, "breaths_per_min": 48, "cough": True, "cough_days": 2, "muac_mm": 126}
    told = {}
    for mode in ("advise", "hide", "decide"):
        version = hub("publish", "--admission-score", mode, "--out", tmp_path / mode).split()[-1]
        phone.choose_file((tmp_path / mode).read_bytes())
        phone.sees("pack.in_use", version=version)
        phone.tap("back")
        phone.register(mode, age="3")
        phone.tap("next")
        phone.consult(child | {"temp_c": 39, "fever_days": 1})
        action, words = phone.action(), phone.page.locator("main").inner_text()
        told[mode] = action, "risk of needing admission" in words, "only advises" in words
        phone.finish()
        phone.tap("home.unsent")
    assert told == {
        "advise": ("review", True, True),
        "hide": ("review", False, False),
        "decide": ("refer", True, False),
    }


def test_nothing_is_sent_until_acknowledged_and_nothing_comes_twice_or_back(
    programmes, new_phone, site, cli, tmp_path
):
    port = free_port()
    hub = programmes("--url", f"http://localhost:{port}")
    visits = caseload(60, names=["Amina", "Binta"])
    visits[5]["tap_times_s"] = ["not a time"]
    phone = new_phone(numpy=False).open().set_up()  # Hosted elsewhere than the hub.
    phone.load(visits)

    def enrol(*args):
        phone.page.evaluate(
            "link => { location.hash = link.split('#')[1] }", hub("invite", "--worker", "Worker A", *args)
        )
        phone.tap("enrol.join")
        phone.is_at("sending.title")

    with hub.serving(port, site):
        phone.context.route("**/sync", lambda route: route.fetch() and route.abort())  # The answer is lost.
        enrol()
        phone.sees("trouble.no_network")
        assert hub.count("visits") == 24
        portal = {"body": "<h1>Buy data</h1>", "headers": {"Access-Control-Allow-Origin": "*"}}
        phone.context.route("**/sync", lambda route: route.fulfill(**portal))
        send(phone)
        phone.sees("trouble.hub")
        counts(phone, unsent=60, sent=0)
        phone.context.unroute("**/sync")
        send(phone)
        counts(phone, unsent=0, sent=59, refused=1)
        assert hub.count("visits") == 59

        hub("erase", visits[0]["child"]["id"], "--yes")
        phone.tap("back", "home.new_visit")
        phone.row("Binta")
        phone.tap("erase.offer", "erase.do", "home.unsent")
        counts(phone, sent=57)
        assert hub.count("visits") == 57
        assert not [name for name in ("Amina", "Binta") if f"'{name}'" in str(phone.stored())]

        hub("revoke", "Worker A")
        send(phone)
        phone.sees("trouble.revoked")
        enrol("--again")
        send(phone)
        expect(phone.page.get_by_role("alert")).to_have_count(0)
        hub("backup", tmp_path / "backup")
        phone.tap("back")
        phone.refer_at_once("After the backup")
        phone.tap("home.unsent")
        counts(phone, unsent=0, sent=58)

    shutil.rmtree(hub.folder)
    assert cli("hub", "restore", tmp_path / "backup", hub.folder, "--hub-lost").status == 0
    with hub.serving(port, site):
        send(phone)
        counts(phone, unsent=0, sent=58)
    assert hub.count("visits") == 58


def test_the_programmes_key_recovers_a_forgotten_passcode(programmes, new_phone, host, tmp_path):
    hub = programmes("--app-url", host.url)
    phone = new_phone(python=False)
    join(phone, hub("invite", "--worker", "Worker A"))
    phone.tap("back")
    phone.refer_at_once("Amina")
    phone.tap("settings", "backup.title")
    backup, _ = phone.back_up(tmp_path)
    phone.tap("back", "back", "home.lock", "locked.forgot")
    code = hub("recover", phone.download("recovery.save", tmp_path)).split()[-1]

    phone.passcode = "a new passcode"
    phone.fill("recovery.code", code[::-1])
    phone.choose_passcode("locked.unlock")
    phone.sees("trouble.recovery_code")
    phone.fill("recovery.code", code.lower().replace("-", " ").replace("0", "o"))
    phone.tap("locked.unlock")
    phone.is_home()
    phone.restart()
    assert phone.records("visit")[0]["child"]["name"] == "Amina"

    phone.tap("home.lock", "locked.forgot")
    phone.fill("recovery.code", code)  # It has been spoken aloud, so it works only once.
    phone.choose_passcode("locked.unlock")
    phone.sees("trouble.recovery_code")

    spare = new_phone(numpy=False).open()
    spare.tap("backup.restore", "clock.right")
    spare.choose_passcode()
    spare.choose_file(backup)
    assert hub("recover", spare.download("recovery.save", tmp_path)).split()[-1] == code
    spare.fill("backup.secret", code)
    spare.tap("backup.go")
    spare.sees("backup.restored", count=1)


def test_a_bad_link_is_refused_and_another_programmes_is_questioned(new_phone, host):
    phone = new_phone(python=False)
    join(phone, host.url + invitation_link())
    phone.tap("back", "settings", "enrol.title")
    for link, error_key in [
        (invitation_link()[:-30], "not_invitation"),
        (invitation_link(hub="http://hub.invalid"), "not_https"),
        (invitation_link(hub="ftp://localhost"), "not_https"),
        (invitation_link(recipient="age1nonsense"), "not_invitation"),
        (invitation_link(v=2), "newer"),
        ("hello", "not_invitation"),
    ]:
        phone.fill("enrol.paste", link)
        phone.tap("next")
        phone.sees(f"trouble.{error_key}")
    phone.fill("enrol.paste", invitation_link())  # The same name and number, with other keys.
    phone.tap("next")
    phone.sees("enrol.another", name="River district")
