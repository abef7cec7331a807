"""An estimate with its 95% confidence interval."""

import math
from dataclasses import dataclass

Z_95 = 1.959963984540054


@dataclass(frozen=True)
class Interval:
    """NaN throughout where the data give no figure."""

    value: float = math.nan
    low: float = math.nan
    high: float = math.nan

    @classmethod
    def around(cls, value: float, standard_error: float) -> "Interval":
        return cls(float(value), float(value - Z_95 * standard_error), float(value + Z_95 * standard_error))

    @classmethod
    def of_share(cls, count: float, total: float) -> "Interval":
        """Wilson's score interval, which is valid at 0% and 100%."""
        if not total:
            return cls()
        square = Z_95**2
        middle = (count + square / 2) / (total + square)
        half_width = Z_95 * math.sqrt(count * (total - count) / total + square / 4) / (total + square)
        return cls(count / total, max(0.0, middle - half_width), min(1.0, middle + half_width))

    @classmethod
    def of_ratio(cls, count: int, total: int, other_count: int, other_total: int) -> "Interval":
        """A ratio of two proportions, with an interval computed on the log scale."""
        if not (total and other_count):
            return cls()
        ratio = count / total / (other_count / other_total)
        if not count:
            return cls(ratio)
        variance = 1 / count - 1 / total + 1 / other_count - 1 / other_total
        return cls.around(math.log(ratio), math.sqrt(max(variance, 0))).exp()

    def exp(self) -> "Interval":
        return Interval(*(math.exp(min(end, 700)) for end in (self.value, self.low, self.high)))

    def within(self, lowest: float, highest: float) -> "Interval":
        return Interval(self.value, max(self.low, lowest), min(self.high, highest))


def two_sided_p(z: float) -> float:
    return math.erfc(abs(z) / math.sqrt(2))
