"""SpO2 arithmetic on known ratios, light with no pulse, and the ratio on real recordings."""

import numpy as np

from oxitriage_signal import CURVES, analyze
from oxitriage_training.recordings import RATE_HZ
from tests.benchmarks.held_out import unseen_monitor
from tests.benchmarks.known_ratios import Condition, donors, shaken_in_rhythm, without_pulse
from tests.benchmarks.peers import plain_ratio
from tests.benchmarks.report import print_table
from tests.benchmarks.targets import at_least, at_most, under
from tests.shared import shared

# Each with its must and its goal: the largest error in points, and the least share of seconds shown.
CONDITIONS = {
    "still, 2% pulse": (Condition(), (0.3, 97), (0.15, None)),
    "0.1% pulse": (Condition(perfusion=0.001), (0.5, 90), (0.25, None)),
    "hard breathing": (Condition(breathing=0.3), (1.0, 95), (0.5, None)),
    "motion 3x the pulse, a third of the time": (
        Condition(motion=3, moving_share=1 / 3),
        (2.0, 70),
        (1.0, 90),
    ),
    "constant motion as large as the pulse": (Condition(motion=1), (3.0, 50), (2.0, 90)),
}
REASSURING = {
    "motion 3x the pulse, a third of the time": Condition(motion=3, moving_share=1 / 3, reassuring=True),
    "constant motion as large as the pulse": Condition(motion=1, reassuring=True),
    "constant motion 3x the pulse": Condition(motion=3, reassuring=True),
    "steady rocking 3x the pulse": Condition(motion=3, rocking=True, reassuring=True),
}


def measure(condition, children, seed=0):
    """The true SpO2, ours and the plain ratio's, for each second from the tenth."""
    random, rows = np.random.default_rng(seed), []
    for child in range(children):
        donor = donors()[child % len(donors())]
        truth, counts = condition.child(random, donor)
        ours = unseen_monitor(donor.fold, curve="an6845").feed(**counts).spo2_pct
        plain = CURVES["an6845"].spo2_pct(plain_ratio(rate_hz=RATE_HZ, **counts))
        rows.append(np.stack([np.full(len(ours), truth), ours, plain])[:, 9:])
    return np.hstack(rows)


def error_and_share(truth, spo2_pct):
    shown = np.isfinite(spo2_pct)
    return np.sqrt(np.mean((spo2_pct - truth)[shown] ** 2)) if shown.any() else np.nan, 100 * shown.mean()


def cell(error, share):
    return f"{error:.2f} ({share:.0f}%)"


def known_ratios():
    for name, (condition, must, goal) in CONDITIONS.items():
        truth, ours, plain = measure(condition, 108)
        error, share = error_and_share(truth, ours)
        peer = f"{error_and_share(truth, plain)[0]:.2f} (plain ratio)"
        yield at_most(f"SpO2, {name}: error", error, "{:.2f}", must[0], goal[0], peer)
        yield at_least(f"SpO2, {name}: shown", share, "{:.0f}%", must[1], goal[1])


def reassurance():
    rows, shares = [], []
    for name, condition in REASSURING.items():
        truth, *estimates = measure(condition, 108)
        shares.append([100 * np.mean(spo2_pct >= 90) for spo2_pct in estimates])
        error = cell(*error_and_share(truth, estimates[0]))
        rows.append([name, *(f"{share:.2f}%" for share in shares[-1]), error])
    header = ["Artefact with a ratio of 0.4-0.6", "oxitriage", "Plain ratio", "Our error (shown)"]
    print_table("Seconds in which a true SpO2 of 87 or less shows as 90 or more", header, rows)
    ours, plain = np.max(shares, axis=0)
    return under(
        "SpO2 of 87 or less shown as 90 or more", ours, "{:.2f}%", 1, peer=f"{plain:.0f}% (plain ratio)"
    )


def no_pulse():
    rows = []
    for name, counts in without_pulse(np.random.default_rng(0)).items():
        ours = analyze(rate_hz=RATE_HZ, curve="an6845", **counts)
        numbers = np.isfinite(ours.pulse_bpm) | np.isfinite(ours.spo2_pct)
        plain = np.isfinite(plain_ratio(rate_hz=RATE_HZ, **counts))
        rows.append([name, numbers.sum(), plain.sum(), max(set(ours.reason), key=ours.reason.count)])
    header = ["Light", "oxitriage", "Plain ratio", "Our reason"]
    print_table("Seconds with a number, of 300 with no pulse", header, rows)
    ours, plain = np.sum([row[1:3] for row in rows], axis=0)
    return at_most("Seconds with a number but no pulse", ours, "{}", 0, peer=f"{plain:,} (plain ratio)")


def shaken_object():
    spo2_pct = analyze(rate_hz=RATE_HZ, curve="an6845", **shaken_in_rhythm(np.random.default_rng(0))).spo2_pct
    return at_most("Seconds at 90 or more, on an object shaken in rhythm", (spo2_pct >= 90).sum(), "{}", 0)


def paired(path, per_clip):
    """The reference SpO2, our ratio and the plain one: for each second, or once for a clip."""
    with np.load(path) as stored:
        counts = {"rate_hz": float(stored["fs"]), "red": stored["red"], "ir": stored["ir"]}
        reference_s, reference = stored["spo2_t"], stored["spo2"]
    ours, plain = analyze(**counts), plain_ratio(**counts)
    if per_clip:
        shown = ours.ratio[np.isfinite(ours.ratio)]
        return [reference[:1], shown[-1:] if len(shown) else [np.nan], plain[-1:]]
    nearest = abs(reference_s - ours.t_s[:, None]).argmin(axis=1)
    near = abs(reference_s[nearest] - ours.t_s) <= 2
    return np.stack([reference[nearest], ours.ratio, plain])[:, near]


def real_recordings():
    rows = []
    sets = {"hypoxia_clips": sorted(shared("ppg/hypoxia_clips").glob("*.npz"))}
    sets |= {
        f"{folder}/{path.stem}": [path]
        for folder in ("smartcare", "emotibit")
        for path in sorted(shared(f"ppg/{folder}").glob("*.npz"))
    }
    for name, paths in sets.items():
        pairs = np.hstack([paired(path, per_clip=len(paths) > 1) for path in paths])
        reference, ours, plain = pairs[:, np.isfinite(pairs[0])]
        shown = np.isfinite(ours)

        def tracking(ratio, kept, reference=reference):
            kept = kept & np.isfinite(ratio)
            r = np.corrcoef(ratio[kept], reference[kept])[0, 1]
            return f"{r:.2f} ({reference[kept].std() * np.sqrt(1 - r * r):.1f})"

        span = f"{reference.min():.0f}-{reference.max():.0f}"
        cells = [tracking(ours, shown), tracking(plain, shown), tracking(plain, np.ones_like(shown))]
        rows.append([f"`{name}`", span, f"{100 * shown.mean():.0f}%", *cells])
    header = [
        "Recording",
        "Reference SpO2",
        "Shown",
        "oxitriage",
        "Plain, where we show",
        "Plain, everywhere",
    ]
    print_table(
        "The ratio against a reference oximeter: r (points left after a straight-line fit)", header, rows
    )


def main():
    figures = [*known_ratios(), reassurance(), no_pulse(), shaken_object()]
    real_recordings()
    return figures
