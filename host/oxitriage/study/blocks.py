"""A study report as text, tables and plots, which both the terminal and the HTML file render."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from enum import Enum
from typing import TYPE_CHECKING

from oxitriage_study.statistics.intervals import Interval

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class Item(Enum):
    """The items of the TRIPOD checklist after its title, in its order."""

    SUMMARY = "2", "Abstract", "Summary"
    OBJECTIVES = "3", "Introduction", "Background and objectives"
    SOURCE = "4", "Methods", "Source of data"
    ELIGIBILITY = "5", "Methods", "Participants"
    OUTCOME = "6", "Methods", "Outcome"
    PREDICTORS = "7", "Methods", "Predictors"
    SAMPLE_SIZE = "8", "Methods", "Sample size"
    MISSING = "9", "Methods", "Missing data"
    ANALYSIS = "10", "Methods", "Statistical analysis"
    RISK_GROUPS = "11", "Methods", "Risk groups"
    DIFFERENCES = "12", "Methods", "Development and validation"
    PARTICIPANTS = "13", "Results", "Participants"
    DEVELOPMENT = "14", "Results", "Model development"
    SPECIFICATION = "15", "Results", "Model specification"
    PERFORMANCE = "16", "Results", "Model performance"
    UPDATING = "17", "Results", "Model updating"
    LIMITATIONS = "18", "Discussion", "Limitations"
    INTERPRETATION = "19", "Discussion", "Interpretation"
    IMPLICATIONS = "20", "Discussion", "Implications"
    SUPPLEMENT = "21", "Other information", "Supplementary information"
    FUNDING = "22", "Other information", "Funding"


@dataclass(frozen=True)
class Table:
    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    note: str = ""
    in_terminal: bool = True
    text_columns: int = 1
    """The number of leading columns that hold text rather than numbers."""


@dataclass(frozen=True)
class Plot:
    caption: str
    draw: Callable[["Figure"], None]
    size_in: tuple[float, float] = (9, 3.6)


Block = str | Table | Plot


@dataclass
class Report:
    title: str
    warnings: Sequence[str] = ()
    items: defaultdict[Item, list[Block]] = field(default_factory=lambda: defaultdict(list))

    def add(self, item: Item, *blocks: Block | None) -> None:
        self.items[item] += [
            block for block in blocks if block and (not isinstance(block, Table) or block.rows)
        ]


def figure(value: float | None, spec: str = ".3f") -> str:
    if value is None or value != value:
        return "-"
    text = format(value, spec)
    return text.lstrip("+-") if not text.strip("+-0.%") else text


def interval(estimate: Interval, spec: str = ".3f") -> str:
    value, low, high = (figure(end, spec) for end in (estimate.value, estimate.low, estimate.high))
    return value if low == "-" else f"{value} ({low.rstrip('%')} to {high.rstrip('%')})"


def p_value(p: float) -> str:
    return "<0.001" if p < 0.001 else figure(p)


def risk(threshold: float) -> str:
    return f"{100 * threshold:.3g}%"


def listed(names: Iterable[str]) -> str:
    return ", ".join(names) or "none"
