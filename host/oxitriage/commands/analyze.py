import json
import sys
from pathlib import Path
from typing import Annotated, Any

import typer

from oxitriage.commands.options.output import JsonOption
from oxitriage.commands.options.tables import DecimalOption, mark_of
from oxitriage.commands.options.workers import ClusterOption, CoresOption, choose_workers
from oxitriage.errors import BadInput
from oxitriage.files.output import Content, Output, write_together
from oxitriage.plurals import counted

app = typer.Typer()


@app.command()
def analyze(
    files: Annotated[
        list[Path],
        typer.Argument(
            metavar="FILE...", help="Recordings, tables, serial logs, WFDB or EDF files, or folders of them."
        ),
    ],
    rate: Annotated[
        float | None, typer.Option(metavar="HZ", help="Samples a second, if there is no time column.")
    ] = None,
    curve: Annotated[
        str | None,
        typer.Option(
            metavar="NAME", help="The device's SpO2 curve: an6845, maxrefdes117 or a calibrated file."
        ),
    ] = None,
    columns: Annotated[
        str | None,
        typer.Option(
            metavar="red,ir",
            help="Name the columns in order (- skips one), or as in red=2,ir=ppg0,time_ms=1.",
        ),
    ] = None,
    decimal: DecimalOption = None,
    plot: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Draw waveform, beats and trends (.png, .svg, .pdf).")
    ] = None,
    readings: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write each second's readings as CSV.")
    ] = None,
    samples: Annotated[Path | None, typer.Option(metavar="FILE", help="Write the samples as CSV.")] = None,
    cores: CoresOption = None,
    cluster: ClusterOption = None,
    as_json: JsonOption = False,
) -> None:
    """Read pulse, SpO2 and signal quality from saved recordings."""
    from oxitriage.recordings.curve_files import load_curve

    options: dict[str, Any] = {
        "rate_hz": rate,
        "curve": None if curve is None else load_curve(curve),
        "decimal": mark_of(decimal),
    }
    if columns is not None:
        from oxitriage.recordings.channels import parse_columns

        options["columns"] = parse_columns(columns)
    if len(files) == 1 and not files[0].is_dir():
        _analyze_one(
            files[0],
            options,
            Output.replacing(plot, inputs=[files[0], curve]) if plot else None,
            Output(readings) if readings else None,
            Output(samples) if samples else None,
            as_json=as_json,
        )
    elif plot or readings or samples:
        raise BadInput("--plot, --readings and --samples are for one recording: name a single file.")
    else:
        _analyze_many(files, options, cores, cluster, as_json=as_json)


def _analyze_one(
    file: Path,
    options: dict[str, Any],
    plot: Output | None,
    readings: Output | None,
    samples: Output | None,
    *,
    as_json: bool,
) -> None:
    from oxitriage.measuring.display import describe
    from oxitriage.recordings.analysis import analyze_file

    if plot:
        from oxitriage.files.figures import format_of
        from oxitriage.recordings.plot import plot as draw

        image_format = format_of(plot.path)
    analysis = analyze_file(file, keep_waveform=bool(plot or samples), **options)
    for warning in analysis.warnings():
        print(warning, file=sys.stderr)
    contents: dict[Output, Content] = {plot: draw(analysis, image_format)} if plot else {}
    if readings or samples:
        from oxitriage.files.signal_csv import readings_csv, samples_csv

        if readings:
            contents[readings] = readings_csv(analysis.readings)
        if samples and analysis.waveform is not None:
            contents[samples] = samples_csv(analysis.waveform, analysis.result.device.rate_hz)
    write_together(contents)
    for written in contents:
        print(f"Wrote {written.path}.", file=sys.stderr)
    print(json.dumps(analysis.as_json()) if as_json else "\n".join(describe(analysis.result)))


def _analyze_many(
    paths: list[Path], options: dict[str, Any], cores: int | None, cluster: str | None, *, as_json: bool
) -> None:
    from oxitriage.recordings.batch import analyze_many, as_csv, find_recordings

    workers = choose_workers(cores, cluster)
    rows = analyze_many(find_recordings(paths), workers, **options)
    print(json.dumps(rows) + "\n" if as_json else as_csv(rows), end="", flush=True)
    if failed := sum(row["error"] is not None for row in rows):
        raise BadInput(
            f"{failed:,} of {counted(len(rows), 'file')} could not be read: each one's row says why."
        )
