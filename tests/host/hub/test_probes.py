"""The hub takes in a technician's list of commissioned probes."""

import pytest

from tests.host.hub.conftest import on_one_database

HEADER = "version,serial,commissioned,firmware,curve,leds_swapped,empty_red,empty_ir,finger_checked,simulated"
OLD = "1,KE-1,2027-01-02T12:00:00+03:00,0.2.0,an6845,no,900,900,no,no"
NEW = "1,KE-1,2027-01-02T10:00:00+00:00,0.2.0,clip-a,no,900,900,yes,no"


def listing(folder, *rows):
    (path := folder / "probes.csv").write_text("\n".join([HEADER, *rows]))
    return path


def test_each_probes_last_commissioning_stands_whichever_list_comes_last(cli, hub, supervisor, tmp_path):
    for row, changed in ((OLD, 1), (NEW, 1), (NEW, 0), (OLD, 0)):
        assert f"again: {changed}." in cli("hub", "probes", hub.folder, listing(tmp_path, row)).err
    assert cli("hub", "probes", hub.folder).out.splitlines() == [HEADER, NEW]
    assert "KE-1 2027-01-02 0.2.0 clip-a yes" in supervisor.words("/phones")


@on_one_database
def test_a_rehearsals_list_is_read_and_its_probes_are_left_out(cli, hub, tmp_path):
    words = (
        "--simulate",
        "well",
        "--no-finger",
        "--list",
        tmp_path / "list.csv",
        "--label",
        tmp_path / "a.svg",
    )
    cli("probe", "commission", "KE-9", *words, stdin="y\n")
    outcome = cli("hub", "probes", hub.folder, tmp_path / "list.csv")
    assert (outcome.out.splitlines(), "simulated: 1." in outcome.err) == ([HEADER], True)


@on_one_database
@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("2" + OLD[1:], "version"),
        (OLD.replace("KE-1", "<b>"), "serial"),
        (OLD.replace("-01-", "-13-"), "commis"),
    ],
)
def test_a_list_with_one_bad_row_changes_nothing(cli, hub, tmp_path, row, cause):
    outcome = cli("hub", "probes", hub.folder, listing(tmp_path, NEW, row))
    assert (outcome.status, "Line 3" in outcome.err, cause in outcome.err) == (2, True, True)
    assert cli("hub", "probes", hub.folder).out.splitlines() == [HEADER]
