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
    """The items of the TRIPOD+AI checklist (BMJ 2024;385:e078378) after its title, in its order."""

    SUMMARY = "2", "Abstract", "Summary"
    BACKGROUND = "3", "Introduction", "Background"
    OBJECTIVES = "4", "Introduction", "Objectives"
    SOURCE = "5", "Methods", "Data"
    ELIGIBILITY = "6", "Methods", "Participants"
    PREPARATION = "7", "Methods", "Data preparation"
    OUTCOME = "8", "Methods", "Outcome"
    PREDICTORS = "9", "Methods", "Predictors"
    SAMPLE_SIZE = "10", "Methods", "Sample size"
    MISSING = "11", "Methods", "Missing data"
    ANALYSIS = "12", "Methods", "Analytical methods"
    IMBALANCE = "13", "Methods", "Class imbalance"
    FAIRNESS = "14", "Methods", "Fairness"
    RISK_GROUPS = "15", "Methods", "Model output"
    DIFFERENCES = "16", "Methods", "Training versus evaluation"
    ETHICS = "17", "Methods", "Ethical approval"
    SUPPLEMENT = "18", "Open science and involvement", "Open science"
    INVOLVEMENT = "19", "Open science and involvement", "Patient and public involvement"
    PARTICIPANTS = "20", "Results", "Participants"
    DEVELOPMENT = "21", "Results", "Model development"
    SPECIFICATION = "22", "Results", "Model specification"
    PERFORMANCE = "23", "Results", "Model performance"
    UPDATING = "24", "Results", "Model updating"
    INTERPRETATION = "25", "Discussion", "Interpretation"
    LIMITATIONS = "26", "Discussion", "Limitations"
    IMPLICATIONS = "27", "Discussion", "Usability in current care"


@dataclass(frozen=True)
class FlagWords:
    """What a report calls the patients who reach a threshold."""

    flagged: str = "Flagged"
    missed: str = "Missed"
    everyone: str = "flag everyone"
    no_one: str = "flag no one"


FLAGGED = FlagWords()
REFERRED = FlagWords("Referred", "Missed", "refer everyone", "refer no one")
SPARED = FlagWords("Spared antibiotics", "Viral but not spared", "spare everyone", "spare no one")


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
