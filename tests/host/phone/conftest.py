from contextlib import ExitStack

import pytest

from tests.host.hub.clients import PASSWORD
from tests.host.phone.app_driver import PhoneApp
from tests.host.phone.browser import Host, built_site, launched
from tests.host.phone.radio import Radio
from tests.host.phone.supervisor import Programme


@pytest.fixture(scope="session")
def site():
    return built_site()


@pytest.fixture(scope="module")
def browser(site):
    """Module-scoped, because Playwright keeps an event loop running that would break other tests."""
    # Skip WebAssembly optimisation, which costs more than it saves in a short test.
    with launched("--js-flags=--no-wasm-tier-up --no-wasm-dynamic-tiering") as browser:
        yield browser


@pytest.fixture
def host(site):
    host = Host(site)
    yield host
    host.close()


@pytest.fixture
def new_phone(browser, host):
    """Makes phones, not yet opened. A script error on any of them fails the test."""
    made = []

    def make(url=host.url, browser=browser, **options):
        made.append(PhoneApp(browser, url, **options))
        return made[-1]

    yield make
    for phone in made:
        phone.context.close()
    assert not [error.stack for phone in made for error in phone.errors]


@pytest.fixture
def radios(new_phone):
    """Gives a phone a probe within range."""
    with ExitStack() as stack:

        def make(phone, child="pneumonia", probe=None):
            radio = Radio(phone.context, child, probe)
            stack.callback(radio.close)
            stack.callback(phone.context.close)
            return radio

        yield make


@pytest.fixture
def programmes(cli, tmp_path, monkeypatch):
    monkeypatch.setenv("OXITRIAGE_HUB_PASSWORD", PASSWORD)
    monkeypatch.setenv("OXITRIAGE_BACKUP_PASSPHRASE", PASSWORD)
    return lambda *addresses, name="hub", backup=None: Programme(
        cli, tmp_path / name, *addresses, backup=backup
    )
