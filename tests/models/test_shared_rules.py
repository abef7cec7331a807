"""Rules that the terminal, the hub, the study toolkit and the phone all take from one place."""

import pytest

from oxitriage_models import ages, default_pack, load_model
from oxitriage_models.units import LOWEST_SPO2_PCT


def test_the_shipped_data_takes_the_lowest_spo2_that_a_device_can_give():
    fields = default_pack().questions["spo2_pct"], load_model("admission").inputs["spo2_pct"]
    assert [field.range[0] for field in fields] == [LOWEST_SPO2_PCT] * 2


@pytest.mark.parametrize(("days", "months"), [(60, 1), (61, 2), (182, 5), (183, 6), (364, 11), (365, 12)])
def test_completed_months(days, months):
    assert ages.completed(days, "month") == months


@pytest.mark.parametrize("unit", ages.DAYS_IN)
def test_a_stated_age_is_shown_as_it_was_stated(unit):
    for count in range(1, 100):
        assert ages.completed(ages.whole_days(count * ages.DAYS_IN[unit]), unit) == count
