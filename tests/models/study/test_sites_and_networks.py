import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from oxitriage_models import consult, default_pack, load_model
from oxitriage_models.malaria import Costs
from oxitriage_study import Cohort, StudyError, derive_brintz, derive_taneja, reproduce, validate
from oxitriage_study.derivation.costs import policies, vary
from oxitriage_study.reproduction import gems
from tests.models.study.cohorts import ONE_CORE, fevers
from tests.shared import shared

VISITS, WEATHER = gems.read_gems(shared("clinical/diarrhoea"))


def new_site(visits=VISITS, weather=WEATHER, **options):
    where = ["site=gambia"]
    return derive_brintz(
        Cohort.of(visits, outcome="viral_only", where=where), weather, weather_where=where, **options
    )


def test_a_new_site_gets_the_parts_that_the_shipped_one_has():
    result, shipped = new_site(site="basse"), load_model("diarrhoea-viral").document
    for source in ("season", "climate"):
        for term, weight in shipped["sites"]["gambia"][source].items():
            assert result.components[source][term] == pytest.approx(weight, abs=0.05)
    aucs = {
        combination.performance.name: combination.performance.auc.value for combination in result.combinations
    }
    assert (aucs["patient"], aucs["patient+history"], aucs["patient+season"]) == pytest.approx(
        (0.78, 0.89, 0.87), abs=0.025
    )
    for old, new in zip(shipped["thresholds"], result.document["thresholds"], strict=True):
        assert new["at_least"] >= old["at_least"]

    later = VISITS[(VISITS["site"] == "gambia") & (VISITS["date"] >= result.later_from)]
    again = validate(Cohort.of(later, outcome="viral_only"), load_model(result.document, **result.settings))
    assert again.auc == pytest.approx(aucs["+".join(["patient", *result.settings["use"]])])
    assert result.settings["use"]


def test_without_weather_there_is_no_climate():
    assert set(new_site(weather=None).components) == {"history", "season"}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (
            {"visits": VISITS[VISITS["date"].str[5:7].isin(["12", "01", "02", "03", "04", "05"])]},
            "fall in 6 months",
        ),
        ({"visits": VISITS[::4]}, "Too few events"),
        ({"weather": WEATHER.drop(columns="site")}, "gives 2007-01-01 twice"),
        ({"weather": WEATHER.assign(temp_c=80)}, "temp_c must be numbers from"),
        ({"site": "Upper River"}, "lower-case"),
    ],
)
def test_a_site_that_cannot_be_fitted_says_why(options, message):
    with pytest.raises(StudyError, match=message):
        new_site(**options)


def test_both_networks_are_cross_validated_and_the_better_is_written():
    visits = fevers()
    visits["severe_pallor"] = visits["malaria"]
    result = derive_taneja(Cohort.of(visits, outcome="malaria"), folds=3, trees=20, workers=ONE_CORE)
    aucs = [contender.performance.auc.value for contender in result.contenders]
    assert len(aucs) == 4
    assert all(0.68 < auc < 0.85 for auc in aucs)
    assert aucs[["the manual network", "the tree-augmented network"].index(result.chosen)] == max(aucs[:2])
    assert "malaria" in result.parents["cough_or_difficult_breathing"]
    assert any("anaemia gives away" in reason for reason in result.set_aside)

    model, fresh = load_model(result.document), fevers(3000, seed=1)
    risks = model.engine.estimate({name: fresh[name].to_numpy(float) for name in fresh}).risk
    assert roc_auc_score(fresh["malaria"], risks) == pytest.approx(aucs[1], abs=0.04)
    advice = consult({"age_days": 900, "fever": True}, default_pack().switched(on=[model])).to_json()[
        "models"
    ]
    assert 0 < advice["malaria"]["risk"] < 1


def test_a_network_of_noise_is_not_written():
    result = derive_taneja(
        Cohort.of(fevers(400, strength=0), outcome="malaria"), folds=2, trees=10, workers=ONE_CORE
    )
    assert result.document is None
    assert "better than chance" in result.objection


def test_the_cost_tree_has_the_papers_limits_and_moves_with_the_costs():
    limits = {limit.varied: limit for limit in vary(Costs(0.6, 1, 16))}
    assert (*limits["as given"].test_between, limits["as given"].treat_above) == pytest.approx(
        (0.04, 0.4, 0.0625)
    )
    assert limits["test x 0.5"].test_between == pytest.approx((0.02, 0.7))
    assert limits["test x 2"].test_between is None
    risks, malaria = np.array([0.01, 0.01, 0.2, 0.2, 0.9]), np.array([1, 0, 1, 0, 0]) == 1
    costs = [policy.cost_per_child for policy in policies({"it": risks}, malaria, Costs(0.6, 1, 16))]
    assert costs == pytest.approx([0.6 + 2 / 5, 1, (16 + 0 + 1.6 + 0.6 + 1) / 5])


def test_the_papers_are_reproduced():
    aucs, by_site, table_4, kenema, minimal, raihana = reproduce(
        shared("clinical"), iterations=20, resamples=10, workers=ONE_CORE
    )
    for rerun, within in ((aucs, 0.0005), (by_site, 0.009), (table_4, 0.02), (kenema, 0.006)):
        for figure in rerun.figures:
            if not figure.name.startswith(("Mali", "DeLong")):
                assert figure.ours == pytest.approx(figure.published, abs=within), figure.name
    assert [figure.ours for figure in minimal.figures] == pytest.approx(
        [0.8037, 0.1779, 0.7143, 0.7778, 0.5556], abs=1e-4
    )
    assert round(aucs.figures[-1].ours, 2) == 0.01
    assert not raihana.same_data


def test_reproducing_says_which_data_it_lacks(tmp_path):
    with pytest.raises(StudyError, match="neither gems_core"):
        reproduce(tmp_path)
    notes = [rerun.note for rerun in reproduce(shared("clinical/ebola"), iterations=1)]
    assert "Skipped: there is no gems_core.csv." in notes
