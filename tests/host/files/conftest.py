import pytest

from tests.host.hub.clients import PASSWORD
from tests.host.hub.conftest import http, hub, phone  # noqa: F401


@pytest.fixture
def database_url():
    return None


@pytest.fixture(autouse=True)
def _isolated_state(tmp_path, monkeypatch):
    """Isolate the state folder, or another test's command would clean up this test's scratch folders."""
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))
    monkeypatch.setenv("OXITRIAGE_HUB_PASSWORD", PASSWORD)
    monkeypatch.setenv("OXITRIAGE_BACKUP_PASSPHRASE", PASSWORD)
    monkeypatch.delenv("OXITRIAGE_DATABASE", raising=False)


@pytest.fixture
def out(tmp_path):
    (folder := tmp_path / "out").mkdir()
    return folder
