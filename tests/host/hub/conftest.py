import argon2
import pytest
from fastapi.testclient import TestClient

from oxitriage.hub.access import accounts
from oxitriage.hub.creation import create_hub
from oxitriage.hub.storage.programme import Settings, open_hub
from oxitriage.hub.web.application import create_app
from tests.host.hub import postgres
from tests.host.hub.clients import PASSWORD, Phone, Supervisor

on_one_database = pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)
"""For a test whose subject never reaches the database."""


@pytest.fixture(params=["sqlite", "postgresql"])
def database_url(request):
    return postgres.new_database() if request.param == "postgresql" else None


@pytest.fixture
def hub(tmp_path, database_url, monkeypatch):
    quick = argon2.PasswordHasher.from_parameters(argon2.profiles.CHEAPEST)
    monkeypatch.setattr(accounts, "_HASHER", quick)
    settings = Settings.new("Test programme", url="http://localhost:8600", database=database_url)
    create_hub(tmp_path / "hub", settings, user="admin", password=PASSWORD)
    with open_hub(tmp_path / "hub") as opened:
        yield opened


@pytest.fixture
def http(hub):
    with TestClient(create_app(hub), follow_redirects=False) as client:
        yield client


@pytest.fixture
def phone(hub, http):
    return Phone.invited(hub, http, site="North")


@pytest.fixture
def supervisor(http):
    person = Supervisor(http)
    assert person.log_in().status_code == 303
    return person
