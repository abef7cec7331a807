"""Recordings, links and the technician's tools."""

from contextlib import contextmanager
from dataclasses import replace
from functools import partial

import numpy as np
import openpyxl
import polars as pl

from oxitriage.files.recordings import saving
from oxitriage.links.events import Samples
from oxitriage.links.oximeters.bci import BciDecoder
from oxitriage.links.oximeters.nonin import NoninDecoder
from oxitriage.links.receiver import Receiver
from oxitriage.measuring.meter import Meter
from oxitriage.recordings.analysis import analyze_file
from oxitriage_sim.child import named_child
from oxitriage_sim.probe import VirtualProbe
from tests.benchmarks.scale import Case, command
from tests.host.chain import PROBE
from tests.host.links.oximeters.other_makers import bci, nonin, real_pleth
from tests.shared import shared


def light(minutes, rate_hz):
    """A real red and infrared recording that no network was trained on, looped back and forth."""
    real = np.load(shared("ppg/emotibit/sit-stand-sit.npz"))
    last, t_s = len(real["ir"]) - 1, np.arange(minutes * 60 * rate_hz) / rate_hz
    positions = last - np.abs(t_s * real["fs"] % (2 * last) - last)
    counts = {
        name: np.interp(positions, np.arange(last + 1), real[name]).astype(int) for name in ("red", "ir")
    }
    return pl.DataFrame({"time_s": t_s.round(4), **counts})


def recording(path, minutes):
    _, red, ir = light(minutes, 75).to_dict(as_series=False).values()
    with saving(path := path.with_suffix(".oxi"), PROBE) as save:
        for at in range(0, len(ir), 8):  # as a live link delivers them
            save([Samples(at, red[at : at + 8], ir[at : at + 8])])
    return path


def table(path, minutes):
    light(minutes, 100).write_csv(path := path.with_suffix(".csv"))
    return path


def logged(path, minutes):
    """Stamped with the date and time as it arrived in bursts, with semicolons and every cell quoted."""
    arrived_us = (pl.col("time_s") * 8).ceil() * 125_000 + 1.8e15
    stamps = arrived_us.cast(pl.Int64).cast(pl.Datetime("us")).dt.strftime("%d.%m.%Y %H:%M:%S%.3f")
    rows = light(minutes, 100).select(stamps.alias("Timestamp"), "red", "ir")
    rows.write_csv(path := path.with_suffix(".csv"), separator=";", quote_style="always")
    return path


def workbook(path, minutes):
    sheet = (book := openpyxl.Workbook(write_only=True)).create_sheet()
    for row in [("time_s", "red", "ir"), *light(minutes, 100).rows()]:
        sheet.append(row)
    book.save(path := path.with_suffix(".xlsx"))
    return path


@contextmanager
def analyzing(saved, folder, minutes):
    yield partial(analyze_file, saved(folder / "wave", minutes))


@contextmanager
def analyzing_by_command(saved, outputs, folder, minutes):
    options = [word for option, name in outputs.items() for word in (option, folder / name)]
    yield command("analyze", saved(folder / "wave", minutes), *options)


@contextmanager
def analyzing_many(folder, count):
    content = recording(folder / "0", 1).read_bytes()
    for number in range(1, count):
        (folder / f"{number}.oxi").write_bytes(content)
    yield command("analyze", folder)


@contextmanager
def recording_by_command(link, folder, seconds):
    yield command("record", folder / "a.oxi", "--simulate", "wriggling", "--link", link, "--seconds", seconds)


def metered(events_of, chunks, device):
    """A tenth of a second at a time, as a live link is read."""
    meter = None
    for tick, chunk in enumerate(chunks):
        events = events_of(chunk, tick / 10)
        if meter := meter or (device() and Meter(device())):
            meter.feed(events)
    return meter.result()


@contextmanager
def receiving(_, seconds):
    receiver, chunks = Receiver(), []
    with VirtualProbe(named_child("wriggling")) as virtual:
        for tick in range(10 * seconds):
            virtual.run(0.1)
            chunks.append(virtual.board.uart.take())
            receiver.feed(chunks[-1], tick / 10)
            virtual.board.uart.give(receiver.outgoing(tick / 10))
    yield partial(metered, Receiver().feed, chunks, lambda: replace(PROBE, serial="SIM-0001"))


@contextmanager
def decoding(packets, decoder_type, rate_hz, _, seconds):
    data, decoder = packets(real_pleth(rate_hz, 100, seconds=60)[0] * (seconds // 60)), decoder_type()
    chunks = [data[at : at + rate_hz // 2] for at in range(0, len(data), rate_hz // 2)]
    yield partial(metered, lambda chunk, _: decoder.feed(chunk), chunks, lambda: decoder.device)


@contextmanager
def calibrating(folder, subjects):
    random = np.random.default_rng(1)
    subject = np.repeat(np.arange(subjects), 25)
    reference_pct = random.uniform(70, 100, len(subject)).round(1)
    ratio = (110 - reference_pct + random.normal(0, 1.5, len(subject))) / 25
    pairs = {"subject": subject, "reference_pct": reference_pct, "ratio": ratio, "tone": subject % 10}
    pl.DataFrame(pairs).write_csv(path := folder / "pairs.csv")
    yield command("probe", "calibrate", path, "--name", "clip", "--by", "tone", "--out", folder)


LIBRARY, COMMAND = "library", "command line"
TABLES = {"--readings": "seconds.csv", "--samples": "samples.csv"}
CASES = [
    Case("analyze a recording", LIBRARY, 10, "minutes", partial(analyzing, recording)),
    Case("analyze a recording", COMMAND, 10, "minutes", partial(analyzing_by_command, recording, {})),
    Case(
        "analyze --plot",
        COMMAND,
        10,
        "minutes",
        partial(analyzing_by_command, recording, {"--plot": "a.png"}),
    ),
    Case(
        "analyze --readings --samples",
        COMMAND,
        10,
        "minutes",
        partial(analyzing_by_command, recording, TABLES),
    ),
    Case("analyze a CSV", LIBRARY, 10, "minutes", partial(analyzing, table)),
    Case("analyze a CSV", COMMAND, 10, "minutes", partial(analyzing_by_command, table, {})),
    Case("analyze a CSV stamped with dates", LIBRARY, 10, "minutes", partial(analyzing, logged)),
    Case("analyze a workbook", LIBRARY, 2, "minutes", partial(analyzing, workbook)),
    Case("analyze a folder", COMMAND, 30, "recordings of a minute", analyzing_many),
    Case("record a simulated probe, USB", COMMAND, 60, "seconds", partial(recording_by_command, "serial")),
    Case("record a simulated probe, Bluetooth", COMMAND, 60, "seconds", partial(recording_by_command, "ble")),
    Case("live readings from a probe's bytes", LIBRARY, 60, "seconds", receiving),
    Case("live readings from a Nonin", LIBRARY, 60, "seconds", partial(decoding, nonin, NoninDecoder, 75)),
    Case("live readings from a BerryMed", LIBRARY, 60, "seconds", partial(decoding, bci, BciDecoder, 100)),
    Case("probe calibrate", COMMAND, 150, "subjects", calibrating),
]
