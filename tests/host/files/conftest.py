import pytest

from tests.host.hub.conftest import http, hub, phone  # noqa: F401
from tests.host.hub.stage import PASSWORD


@pytest.fixture
def database_url():
    return None


@pytest.fixture(autouse=True)
def _own_account(tmp_path, monkeypatch):
    """A state folder of its own, or another test's command would sweep what this one is about to look at."""
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))
    monkeypatch.setenv("OXITRIAGE_HUB_PASSWORD", PASSWORD)
    monkeypatch.setenv("OXITRIAGE_BACKUP_PASSPHRASE", PASSWORD)
    monkeypatch.delenv("OXITRIAGE_DATABASE", raising=False)


@pytest.fixture
def out(tmp_path):
    (folder := tmp_path / "out").mkdir()
    return folder
