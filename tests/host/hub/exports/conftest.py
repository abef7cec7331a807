import pytest

from tests.host.hub.clients import make_visit, outcome, real_visits, revised, simulated_recording
from tests.host.hub.conftest import database_url, http, hub, phone  # noqa: F401

NAMES = {
    "name": "=Zzname()",
    "caregiver": "Zzcaregiver মা",
    "telephone": "+99900012345",
    "village": "Zzvillage",
}


@pytest.fixture
def named(phone):  # noqa: F811
    """A hypoxaemic child with every identifier and a waveform, who was admitted and died."""
    data, reading = simulated_recording(85)
    found = {
        "spo2_pct": reading["spo2_pct"],
        "pulse_bpm": reading["pulse_bpm"],
        "weight_kg": 9.5,
        "sex": "female",
    }
    visit = make_visit(ago=40, found=found, oximetry=[reading], sources={"spo2_pct": "probe"})
    visit["child"] |= NAMES | {"born_on": "2025-11-17"}
    visit = revised(
        visit, outcome=outcome(visit, admitted="at_once", stayed_over_24h=True, died=True, died_on=3)
    )
    phone.sync(visit)
    phone.put(visit, data)
    return visit


@pytest.fixture
def crowd(phone):  # noqa: F811
    """A function that syncs `count` visits and returns them."""

    def send(count, days=30):
        made = real_visits(count, days)
        for start in range(0, count, 200):
            phone.sync(*made[start : start + 200])
        return made

    return send
