"""`oxitriage study`: validate, recalibrate and derive models on a programme's own patients."""

import typer

from oxitriage.commands.study import derive
from oxitriage.commands.study.recalibrate import recalibrate
from oxitriage.commands.study.reproduce import reproduce
from oxitriage.commands.study.sample_size import sample_size
from oxitriage.commands.study.validate import validate

app = typer.Typer(
    name="study", help="Validate, recalibrate and derive models on your own patients.", no_args_is_help=True
)
for command in (validate, recalibrate, sample_size, reproduce):
    app.command()(command)
app.add_typer(derive.app)
