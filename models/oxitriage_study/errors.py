from oxitriage_models import ModelError


class StudyError(ModelError):
    """The data cannot support what was asked. The message names the column at fault."""
