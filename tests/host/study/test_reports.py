"""What the study commands say about a model, and the files that they write."""

import json

import numpy as np
import pytest

from tests.models.study.cohorts import frame, outpatients
from tests.shared import shared

GEMS = shared("clinical/diarrhoea/gems_core.csv")


def test_validated_predictors_become_a_model_that_knows_its_training_data(cli, tmp_path):
    model, args = tmp_path / "model.json", ["--outcome", "admitted"]
    fitted = cli(
        "study",
        "validate",
        GEMS,
        *args,
        "--predictors",
        "factor(site),temp_c",
        "--resamples",
        20,
        "--out",
        model,
        "--json",
    ).json
    card = json.loads(model.read_text())["performance"]
    assert card[0] == f"AUC {fitted['auc_corrected']:.3f} once corrected for optimism"

    frame().to_csv(resaved := tmp_path / "resaved.csv", sep=";", index=False)
    frame()[::2].to_csv(other := tmp_path / "other.csv", index=False)
    for cohort, *more in ((GEMS, "--where", "vomiting=1"), (resaved,)):
        result = cli("study", "validate", cohort, *args, "--model", model, *more)
        assert result.out.splitlines()[0].endswith("on the data that it was fitted on")
        assert "no external validation" in result.err
    assert cli("study", "validate", other, *args, "--model", model).out.startswith("External validation")

    weights = fitted["coefficients"]
    risk = 1 / (1 + np.exp(-weights["intercept"] - weights["site=3"] - 39 * weights["temp_c"]))
    for site in (3, 3.0, "3", "n3"):
        (child := tmp_path / "child.json").write_text(json.dumps({"site": site, "temp_c": 39}))
        assert f"The risk of admitted is {100 * risk:.0f}" in cli("assess", child, "--with", model).out
    assert "1, 2, 3, 4, 5, 6, 7" in cli("models", model).out


def test_the_viral_report_speaks_of_sparing_and_takes_a_site_as_score_does(cli, tmp_path):
    external = shared("clinical/diarrhoea/diapr_external.csv")
    args = [
        "study",
        "validate",
        external,
        "--outcome",
        "viral",
        "--model",
        "diarrhoea-viral",
        "--where",
        "site=mali",
    ]
    alone = cli(*args, "--site", "mali", "--report", tmp_path / "a.html")
    assert "Spared antibiotics per 100" in alone.out
    assert "--site changes no risk without --use" in alone.err
    assert "referred per" not in (alone.out + (tmp_path / "a.html").read_text()).lower()
    assert "The AUC is 0.766" in alone.out
    assert cli(*args, "--site", "mali", "--use", "season", "--json").json["fits_used"] == {
        "patient+season": 69
    }


def test_every_predictor_that_the_lasso_keeps_is_listed(cli, tmp_path):
    random = np.random.default_rng(0)
    signs = {f"finding_{number}": random.normal(size=600) for number in range(15)}
    children = outpatients(600)[[]].assign(**signs, died=sum(signs.values()) + random.normal(0, 4, 600) > 0)
    children.to_csv(path := tmp_path / "cohort.csv", index=False)
    out = cli("study", "derive", "raihana", path, "--outcome", "died", "--resamples", 0).out
    listed = out.partition("  LASSO")[2].partition("\n\n")[0].replace(",", " ").split()
    assert set(signs) <= set(listed)


@pytest.mark.parametrize(
    ("args", "message"),
    [
        (["--parameters", 24, "--r2", 0.288], "at least 662 patients, for 116 events"),
        (["--parameters", 24, "--auc", 0.89], "minimum to develop"),
        (["--auc", 0.8], "minimum to validate"),
        (["--parameters", 24, "--r2", 0.7], "between 0 and 0.603"),
        (["--auc", 80], "AUC must be between"),
        ([], "Give --auc"),
    ],
)
def test_a_study_is_sized_before_it_starts(cli, args, message):
    result = cli("study", "sample-size", "--prevalence", 0.174, *args)
    assert message in result.out + result.err
