"""Prints a study's result, and writes its report and model file."""

import json
import sys
from collections.abc import Mapping
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

from oxitriage.errors import BadInput
from oxitriage.files.output import Output

if TYPE_CHECKING:
    from oxitriage_models.documents import Document
    from oxitriage_study.results import Derivation, Study
    from oxitriage_study.validation import Validation

_LIBRARIES = ("oxitriage", "numpy", "scipy", "scikit-learn", "pgmpy")
_FILES = ("model", "pack", "weather", "mapping")
_IRRELEVANT = ("file", "cores", "cluster", "out", "report", "as_json", "against_model", "against_pack")


def _settings(options: Mapping[str, Any]) -> str:
    """The options that affect the result. Reports are shared, so paths and addresses are left out."""
    shown = {
        name.replace("_", " "): Path(value).name
        if name in _FILES and isinstance(value, str | Path)
        else value
        for name, value in options.items()
        if name not in _IRRELEVANT and value not in (None, (), []) and value is not False
    }
    listed = (
        f"{name}: {' and '.join(setting) if isinstance(setting, list | tuple) else setting}"
        for name, setting in shown.items()
    )
    return f"The options were {'; '.join(listed)}."


def _versions() -> str:
    from importlib.metadata import distributions

    found = (
        f"{name} {package.version}" for name in _LIBRARIES for package in list(distributions(name=name))[:1]
    )
    return f"Installed were {', '.join(found)}."


def _inputs(options: Mapping[str, Any]) -> list[str | Path | None]:
    return [
        *(options.get(name) for name in ("file", *_FILES)),
        *(options.get("against_model") or ()),
        *(options.get("against_pack") or ()),
    ]


class Outputs:
    """A study's output files, checked before the work so that a bad path or a missing extra fails early."""

    def __init__(
        self, options: Mapping[str, Any], as_json: bool, report: Path | None, model_file: Path | None = None
    ) -> None:
        for path, suffixes in ((report, (".html", ".htm")), (model_file, (".json",))):
            if path and path.suffix.lower() not in suffixes:
                raise BadInput(f"The name of {path.name} must end in {suffixes[0]}.")
        self.options, self.as_json = options, as_json
        self.report = Output.replacing(report, inputs=_inputs(options)) if report else None
        self.model_file = Output(model_file) if model_file else None
        for library in ("jinja2", "matplotlib") if report else ():
            import_module(library)

    def deliver_fitted(self, study: "Derivation | Validation", name: str) -> None:
        """For a study whose regression can become a model file."""
        from oxitriage_models import ModelError
        from oxitriage_study.derivation.derived_files import model_file

        try:
            document, objection = model_file(study, name) if self.model_file else None, None
        except ModelError as error:
            document, objection = None, str(error)
        self.deliver(study, document, objection)

    def deliver(
        self, study: "Study", document: "Document | None" = None, objection: str | None = None
    ) -> None:
        from oxitriage.study.accounts import account_of
        from oxitriage.study.blocks import Item
        from oxitriage.study.terminal import as_text, printable
        from oxitriage_study.model_files import to_text

        report = account_of(study)
        print(json.dumps(study.as_json()) if self.as_json else as_text(report), flush=True)
        for warning in report.warnings:
            print(printable(warning), file=sys.stderr)
        if self.report:
            from oxitriage.study.report import as_html

            report.add(Item.SUPPLEMENT, _settings(self.options), _versions())
            self.report.write(as_html(report))
            print(f"Wrote {self.report.path}.", file=sys.stderr)
        if self.model_file and objection:
            raise BadInput(f"{self.model_file.path} was not written. {objection}")
        if self.model_file and document:
            self.model_file.write(to_text(document) + "\n")
            print(
                f"Wrote {self.model_file.path}.",
                "`oxitriage hub publish DIR --model FILE` signs it into a pack.",
                file=sys.stderr,
            )
