"""The Python that the phone's web worker runs. JSON in and out, with no clock, radio or storage."""

import json
from dataclasses import asdict
from importlib import import_module

from oxitriage.errors import OxitriageError
from oxitriage_models import ModelError


def answer(name: str, arguments: str) -> str:
    """Call `module.function` of this package. Only `measuring` loads numpy, on its first use."""
    module, function = name.split(".")
    try:
        result = getattr(import_module(f"{__name__}.{module}"), function)(**json.loads(arguments))
    except (ModelError, OxitriageError) as error:
        return json.dumps({"refusal": str(error)})
    return json.dumps({"result": result}, allow_nan=False, default=asdict)
