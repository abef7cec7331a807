"""Calendar months, written as 2027-01."""

import re
from datetime import date
from typing import NamedTuple, Self

from sqlalchemy import ColumnElement

from oxitriage.errors import BadInput
from oxitriage.history.facts import YEARS
from oxitriage.hub.languages import _
from oxitriage.hub.storage.schema import visits


class Month(NamedTuple):
    year: int
    number: int

    @classmethod
    def of(cls, day: date) -> Self:
        return cls(day.year, day.month)

    @classmethod
    def parse(cls, text: str) -> Self:
        match = re.fullmatch(r"([0-9]{4})-?(0[1-9]|1[0-2])", text.strip())
        if not match or int(match[1]) not in YEARS:
            raise BadInput(_("Give a month as its year and number, such as 2027-01."))
        return cls(int(match[1]), int(match[2]))

    def __str__(self) -> str:
        return f"{self.year}-{self.number:02}"

    def after(self, months: int) -> Self:
        year, index = divmod(12 * self.year + self.number - 1 + months, 12)
        return type(self)(year, index + 1)

    @property
    def first_day(self) -> date:
        return date(self.year, self.number, 1)

    @property
    def condition(self) -> ColumnElement[bool]:
        """It also holds for an undated visit that reached the hub in this month."""
        return (visits.c.day >= self.first_day) & (visits.c.day < self.after(1).first_day)
