import json

import numpy as np
import pytest
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import LeaveOneGroupOut, cross_val_predict

from oxitriage.errors import BadInput
from oxitriage.files.recordings import saving
from oxitriage.links.events import Samples
from oxitriage.recordings.curve_files import load_curve
from oxitriage_signal import CURVES
from oxitriage_sim.child import State, VirtualChild
from tests.host.chain import PROBE
from tests.shared import ROOT


def table(tmp_path, header, rows):
    (path := tmp_path / "pairs.csv").write_text(
        "\n".join([header, *(",".join(map(str, row)) for row in rows)])
    )
    return path


def study(*, subjects=12, noise=1.0, dark_reads_high_by=0.0, lowest=70):
    """Rows of subject, reference, ratio and tone for a device whose curve is 110 - 25 R."""
    random = np.random.default_rng(4)
    return [
        (
            f"S{subject}",
            round(reference, 1),
            round((110 - reference - shift - random.normal(0, noise)) / 25, 4),
            tone,
        )
        for subject in range(subjects)
        for tone, shift in [("dark", dark_reads_high_by) if subject % 3 == 0 else ("light", 0)]
        for reference in random.uniform(lowest, 100, 20)
    ]


@pytest.fixture
def calibrate(cli, tmp_path):
    def run(rows, *args, header="subject,reference_pct,ratio,skin_tone"):
        return cli(
            "probe", "calibrate", table(tmp_path, header, rows), "--name", "clip-a", "--out", tmp_path, *args
        )

    return run


def test_recordings_paired_with_references_give_back_the_simulators_curve(calibrate, tmp_path):
    rows = []
    for subject in range(4):
        child = VirtualChild(State(spo2_pct=99 - subject, pulse_bpm=60 + 15 * subject), seed=subject)
        for step in range(1, 5):
            child.change(25 * step, 2, spo2_pct=99 - subject - 6.5 * step)
        light = child.change(125, finger=False).light(np.arange(150 * 75) / 75)
        with saving(tmp_path / f"{subject}.oxi", PROBE) as save:
            save(
                [
                    Samples(
                        0,
                        *(
                            tuple(np.rint(share * 5e8).astype(int).tolist())
                            for share in (light.red, light.ir)
                        ),
                    )
                ]
            )
        rows += [(subject, child.state_at(t_s).spo2_pct, f"{subject}.oxi", t_s) for t_s in range(18, 150, 25)]
    result = calibrate(rows, "--json", header="Subject,SaO2 (%),Recording,Time (s)").json
    assert (result["pairs"], result["no_reading"], result["simulated"]) == (20, 4, True)
    assert result["arms_pct"] < 0.3
    ratios = np.linspace(0.45, 1.2)
    fitted = load_curve(str(tmp_path / "clip-a.json"))
    assert fitted.spo2_pct(ratios) == pytest.approx(CURVES["an6845"].spo2_pct(ratios), abs=0.3)
    assert (tmp_path / "clip-a.png").read_bytes().startswith(b"\x89PNG")


def test_held_out_figures_agree_with_scikit_learn_and_a_biased_group_is_named(calibrate):
    rows = study(dark_reads_high_by=3)
    subject, reference, ratio, tone = (np.array(column) for column in zip(*rows, strict=True))
    held_out = cross_val_predict(
        LinearRegression(), np.c_[ratio, ratio**2], reference, groups=subject, cv=LeaveOneGroupOut()
    )
    error = np.minimum(held_out, 100) - reference
    result = calibrate(rows, "--by", "Skin tone", "--json").json
    assert result["arms_pct"] == pytest.approx(np.sqrt(np.mean(error**2)), abs=1e-4)
    assert result["by_range"]["70-80"]["bias_pct"] == pytest.approx(error[reference < 80].mean(), abs=1e-4)
    assert result["by_group"]["skin_tone"]["dark"]["bias_pct"] == pytest.approx(
        error[tone == "dark"].mean(), abs=1e-4
    )
    assert result["missed"] == np.sum((reference < 90) & (held_out >= 90))
    assert np.diff(result["limits_of_agreement_pct"])[0] == pytest.approx(2 * 1.96 * error.std(), rel=0.06)
    assert result["cautions"] == ["It reads high for skin_tone dark, which hides hypoxaemia."]


def test_a_design_that_reads_too_loosely_gets_a_report_and_no_curve(calibrate, tmp_path):
    outcome = calibrate(study(noise=5))
    assert (outcome.status, "no curve was written" in outcome.err, "Arms" in outcome.out) == (0, True, True)
    assert not (tmp_path / "clip-a.json").exists()


def test_a_curve_is_never_written_over(calibrate):
    assert [calibrate(study()).status for _ in range(2)] == [0, 2]


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        (study(subjects=2), "at least 3 subjects"),
        ([(f"{'sS'[n % 2]}{n % 4 // 2}", *row[1:]) for n, row in enumerate(study())], "at least 3 subjects"),
        (study(lowest=92), "span only"),
        (
            [(s, reference / 100, r, t) for s, reference, r, t in study()],
            "Line 2 of pairs.csv: 'reference_pct' must be",
        ),
        ([(s, reference, 1 / r, t) for s, reference, r, t in study()], "does not fall"),
        ([(s, reference, 0.5, t) for s, reference, _, t in study()], "does not fall"),
        ([*study(), ("", 90, 0.8, "")], "Line 242 of pairs.csv: 'subject' must be filled"),
        ([], "no rows"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_study_that_cannot_support_a_curve_is_refused(calibrate, rows, cause):
    outcome = calibrate(rows)
    assert (outcome.status, cause in outcome.err) == (2, True)


def test_version_1_of_a_curve_file_opens_and_a_newer_one_is_refused(tmp_path):
    path = ROOT / "tests/fixtures/curve-v1.json"
    assert load_curve(str(path)).spo2_pct(0.8) == pytest.approx(90)
    for change, cause in [({"version": 2}, "newer"), ({"coefficients": ["110", -25]}, "not a curve file")]:
        (tmp_path / "curve.json").write_text(json.dumps(json.loads(path.read_text()) | change))
        with pytest.raises(BadInput, match=cause):
            load_curve(str(tmp_path / "curve.json"))


def test_references_typed_with_percent_signs_under_a_row_of_units_give_the_same_curve(calibrate, tmp_path):
    clean = calibrate(study(), "--json").json
    (tmp_path / "clip-a.json").unlink()
    assert "clip-a.png already exists" in calibrate(study()).err
    (tmp_path / "clip-a.png").unlink()
    typed = [(subject, f"{reference} %", *rest) for subject, reference, *rest in study()]
    assert calibrate([("", "%", "-", ""), *typed], "--json").json == clean
