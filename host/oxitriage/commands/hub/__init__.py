"""`oxitriage hub`: run a programme's hub."""

import typer

from oxitriage.commands.hub import fleet, maintenance, probes, publishing, serving, sites, users

app = typer.Typer(
    name="hub", help="Collect visits, watch the phones and send models back.", no_args_is_help=True
)
for _part in (serving, users, maintenance, sites, fleet, probes, publishing):
    app.add_typer(_part.app)
