"""Renders a report as one self-contained HTML file, in the order of the TRIPOD+AI checklist."""

import base64
from itertools import groupby

from jinja2 import Environment, PackageLoader, StrictUndefined

from oxitriage.files.figures import figure, rendered
from oxitriage.study.blocks import Item, Plot, Report, Table

# The items that the study's authors must fill in.
_FOR_AUTHORS = {
    Item.BACKGROUND: "the clinical need, the intended users, and the models that exist for it",
    Item.SOURCE: "the design, and the dates of enrolment and follow-up",
    Item.ELIGIBILITY: "the setting, who was eligible, and what treatment they had",
    Item.PREPARATION: "any cleaning or recoding before this analysis",
    Item.FAIRNESS: "which groups could be served worse, and what was done about it",
    Item.ETHICS: "the committee that approved the study, and how consent was given",
    Item.INVOLVEMENT: "how families and health workers took part, or that they did not",
    Item.OUTCOME: "how and when it was judged, and whether those who judged it saw the score",
    Item.PREDICTORS: "how and when each was measured",
    Item.DIFFERENCES: "how the setting and the definitions differ from those that the model was made with",
    Item.INTERPRETATION: "how these results stand beside other studies",
    Item.IMPLICATIONS: "how the model would be used, and who approved its thresholds",
    Item.SUPPLEMENT: "funding, conflicts of interest, the protocol, registration, and access to the data",
}


def _picture(plot: Plot) -> str:
    with figure(*plot.size_in) as drawing:
        plot.draw(drawing)
        return "data:image/svg+xml;base64," + base64.b64encode(rendered(drawing, "svg")).decode()


def as_html(report: Report) -> str:
    environment = Environment(
        loader=PackageLoader("oxitriage.study", "."),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
    )
    environment.filters["picture"] = _picture
    environment.tests |= {
        "table": lambda block: isinstance(block, Table),
        "plot": lambda block: isinstance(block, Plot),
    }
    parts = [(part, list(items)) for part, items in groupby(Item, key=lambda item: item.value[1])]
    return environment.get_template("report.html").render(
        report=report, parts=parts, for_authors=_FOR_AUTHORS, summary=Item.SUMMARY
    )
