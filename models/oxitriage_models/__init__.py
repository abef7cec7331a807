"""Clinical models and a treatment protocol as data, and the one decision that they make for a child.

Value types are named tuples, because dataclasses take several times longer to define, and this package is
imported for each child on the command line and at each start on the phone.
"""

from oxitriage_models.answers import parse_child
from oxitriage_models.consultation import consult
from oxitriage_models.decision import Assessment, Decision, Reason, Refusal
from oxitriage_models.errors import ModelError
from oxitriage_models.fields import Answer, Field
from oxitriage_models.form import export_form
from oxitriage_models.messages import Message
from oxitriage_models.model import SHIPPED, Model, load_model
from oxitriage_models.pack import SPO2_FAILED, Pack, default_pack
from oxitriage_models.pack_file import load_pack
from oxitriage_models.rules import Action, Level, Result, Urgency

__all__ = [
    "SHIPPED",
    "SPO2_FAILED",
    "Action",
    "Answer",
    "Assessment",
    "Decision",
    "Field",
    "Level",
    "Message",
    "Model",
    "ModelError",
    "Pack",
    "Reason",
    "Refusal",
    "Result",
    "Urgency",
    "consult",
    "default_pack",
    "export_form",
    "load_model",
    "load_pack",
    "parse_child",
]
