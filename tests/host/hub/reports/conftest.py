import csv
from datetime import date, timedelta

import pytest

from oxitriage_models import consult, default_pack
from tests.host.hub.clients import WELL
from tests.host.hub.conftest import database_url, http, hub, supervisor  # noqa: F401
from tests.host.hub.history_phone import HistoryPhone

# Long enough ago that no revisit can still be done.
FIRST_DAY = (date.today().replace(day=1) - timedelta(40)).replace(day=1)
MONTH = f"{FIRST_DAY:%Y-%m}"

PNEUMONIA = {"cough": True, "cough_days": 2, "breaths_per_min": 48}
DIARRHOEA = {"diarrhoea": True, "diarrhoea_days": 2}
FEVER = {"fever": True, "fever_days": 1, "temp_c": 38.2}


def record(*, without=(), released=False, gave=(), **found):
    """`gave` is True for each medicine that was given, and else why it was not."""
    answers = default_pack().all_clear(**WELL | found)
    answers = {name: answer for name, answer in answers.items() if name not in without}
    decision = consult(answers, default_pack(), confirmed=tuple(answers)).to_json(keyed=True)
    if released:
        decision = {name: decision[name] for name in ("action", "reasons")}
    cards = [
        {"medicine": name, "given": why is True, "why_not": None if why is True else why}
        for name, why in dict(gave).items()
    ]
    return {"answers": answers, "decision": decision, "given": cards}


class Worker(HistoryPhone):
    def ago(self, day):
        """`day` is a day of MONTH, or beyond either end of it."""
        return (self.now().date() - FIRST_DAY).days - day + 1

    def saw(self, day, found=None, *, child=None, sex="female", **parts):
        return self.see(child=child, ago=self.ago(day), record=(found or record()) | parts, sex=sex)

    def correct(self, visit, found):
        return self.write("visit", visit, record=visit["record"] | found, replaces=[visit["id"]])


@pytest.fixture
def north(hub, http):  # noqa: F811
    return Worker.invited(hub, http, "Worker A", site="North")


@pytest.fixture
def south(hub, http):  # noqa: F811
    return Worker.invited(hub, http, "Worker B", site="South")


@pytest.fixture
def exported(hub, cli, tmp_path):  # noqa: F811
    """A function from an export's name and options to its rows."""

    def rows(name, *options):
        path = tmp_path / f"{len(list(tmp_path.iterdir()))}.csv"
        result = cli("export", name, hub.folder, path, *options)
        assert result.status == 0, result.err
        return list(csv.DictReader(path.read_text("utf-8-sig").splitlines()))

    return rows


def _illnesses(worker):
    worker.saw(1, record(**PNEUMONIA, gave={"amoxicillin": True}))
    worker.saw(0, record(**PNEUMONIA, gave={"amoxicillin": "refused"}), sex="male")
    worker.saw(2, record(**PNEUMONIA, out_of_amoxicillin=True), sex="male")
    worker.saw(2, record(**PNEUMONIA, taking_amoxicillin=True, gave={"amoxicillin": "taking"}))
    worker.saw(3, record(cough=True, cough_days=2, age_days=60))
    worker.saw(3, record(cough=True, cough_days=2, without=["breaths_per_min"]))
    worker.saw(4, record(**DIARRHOEA, gave={"ors": True, "zinc": True}, age_days=182))
    worker.saw(4, record(**DIARRHOEA, gave={"ors": True}, age_days=183, without=["muac_mm"]))
    worker.saw(5, record(**FEVER, malaria_test="positive", gave={"artemether_lumefantrine": True}))
    worker.saw(5, record(temp_c=37.5, malaria_test="negative"))
    worker.saw(6, record(**FEVER, malaria_test="not_done"))
    worker.saw(6, record(**FEVER, convulsions=True, gave={"rectal_artesunate": True}))
    worker.saw(28, record(age_days=59, breaths_per_min=45), sex="male")


def _gaps(worker):
    """Visits of version 0.1.0, and others that leave something unsaid."""
    worker.saw(7, record(**PNEUMONIA, released=True))
    worker.saw(7, record(cough=True, cough_days=20, released=True))
    worker.saw(8, record(**DIARRHOEA, without=["lethargic", "fever", "cough"]))
    worker.saw(8, {"answers": {"unconscious": True}, "decision": {"action": "refer"}}, sex=None)
    impossible = record()
    impossible["answers"] |= {"muac_mm": 13.5, "temp_c": 98.6, "diarrhoea": "yes"}
    worker.saw(9, impossible)
    local = record()
    local["decision"]["treatments"] = [{"medicine": "cotrimoxazole"}]
    worker.saw(9, local, clock_doubtful=True)
    worker.saw(9, record(**DIARRHOEA), simulated=True)
    worker.see(ago=0, record=record(**DIARRHOEA))


def _follow_up(worker):
    for gap, is_named in ((0, False), (0, True), (9, False), (10, False)):
        first = worker.saw(20, record(**PNEUMONIA))
        worker.saw(20 + gap, child=first["child"], revisit_of=first["visit"] if is_named else None)
    worker.saw(12, child=worker.saw(10, record(**PNEUMONIA))["child"], simulated=True)
    admitted = worker.saw(10, record(**PNEUMONIA))
    worker.hear(admitted, worker.ago(14), admitted="later", admitted_on=str(FIRST_DAY + timedelta(10)))
    worker.write("arrival", worker.saw(11, record(chest_indrawing=True)), worker.ago(12), arrived=True)
    worker.write("arrival", worker.saw(11, raised_to="refer"), worker.ago(12), arrived=False)
    mistake = worker.write("arrival", worker.saw(11, record(blood_in_stool=True)), arrived=True)
    corrected, erased, renamed = (worker.saw(13, record(**DIARRHOEA, sex="female")) for _ in range(3))
    worker.sync()
    worker.write("retraction", mistake, replaces=[mistake["id"]])
    worker.correct(corrected, record())
    worker.erase(erased["child"])
    worker.write("details", {"child": renamed["child"]}, details={"sex": "male"})


@pytest.fixture
def programme(hub, http, north, south):  # noqa: F811
    """Every awkward kind of visit, at two sites and at none."""
    colleague, unplaced = Worker.invited(hub, http, "Worker C", site="North"), Worker.invited(hub, http, "=D")
    _illnesses(north)
    _gaps(colleague)
    _follow_up(south)
    unplaced.saw(15, record(**DIARRHOEA))
    unplaced.see(record=record(**DIARRHOEA) | {"started_at": "2000-01-01T09:00:00+06:00"}, ago=9900)
    for worker in (north, colleague, south, unplaced):
        worker.sync()
