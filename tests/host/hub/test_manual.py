"""The commands in the hub's manual, run in turn as a reader would type them."""

import re
import shlex
from pathlib import Path

from tests.host.hub.clients import PASSWORD, Phone, real_visits
from tests.host.hub.publishing.test_packs import weather_text

DOCS = Path(__file__).parents[3] / "docs/supervisor"
# These run forever or need another server, and are tested separately.
ELSEWHERE = re.compile(r"hub (serve|demo)|--database|export redcap |export dhis2\S* .*https:")


def commands(page):
    lines = re.findall(r"^oxitriage (.+)$", (DOCS / page).read_text(encoding="utf-8"), re.MULTILINE)
    return [shlex.split(line) for line in lines if not ELSEWHERE.search(line)]


def test_the_manuals_commands_work(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for variable in ("OXITRIAGE_HUB_PASSWORD", "OXITRIAGE_BACKUP_PASSPHRASE"):
        monkeypatch.setenv(variable, PASSWORD)
    Path("station.csv").write_text(weather_text())
    init, *maintenance = commands("hub.md")
    typed = [
        init,
        *commands("README.md"),
        *commands("packs.md"),
        *commands("exports.md"),
        *commands("reports.md"),
        *commands("sites.md"),
        *maintenance,
    ]
    assert len(typed) >= 20
    for args in typed:
        result = cli(*args)
        assert result.status == 0, (args, result.err)
        if args[:2] == ["hub", "invite"] and "Worker A" in args:
            Path("worker-a.age").write_bytes(Phone(result.out.strip()).file(*real_visits(1200, days=150)))
    assert len(Path("cohort.csv").read_text(encoding="utf-8").splitlines()) == 1201
