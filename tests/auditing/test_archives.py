import pytest

from jammi_cookbook import audit, contracts
from jammi_cookbook.checks import ensemble
from jammi_cookbook.recipes import archives

# scoringutils' README prints these to three digits: n, WIS, 50% coverage and 90% coverage.
HUB_ROWS = {
    ("Cases", "EuroCOVIDhub-ensemble"): (128, 17943.82383, 0.39062, 0.80469),
    ("Cases", "EuroCOVIDhub-baseline"): (128, 28483.57465, 0.32812, 0.82031),
    ("Cases", "epiforecasts-EpiNow2"): (128, 20831.55662, 0.46875, 0.78906),
    ("Deaths", "EuroCOVIDhub-ensemble"): (128, 41.42249, 0.875, 1),
    ("Deaths", "EuroCOVIDhub-baseline"): (128, 159.40387, 0.66406, 1),
    ("Deaths", "UMass-MechBayes"): (128, 52.65195, 0.46094, 0.875),
    ("Deaths", "epiforecasts-EpiNow2"): (119, 66.64282, 0.42017, 0.90756),
}


@pytest.mark.raw_data(archives.HUB)
def test_the_hub_rows_from_a_file(tmp_path):
    archives.hub_table().to_csv(tmp_path / "hub.csv")
    found = {}
    for target in ("Cases", "Deaths"):
        report = audit(tmp_path / "hub.csv", where={"target_type": target}).to_dict()
        assert (report["dropped"], report["time"]) == (72, "target_end_date")
        for model in report["models"]:
            figures, coverage = model["aggregate"], model["coverage_by_level"]
            row = (figures["n"], figures["wis"], coverage["0.5"], coverage["0.9"])
            found[target, model["where"]["model"]] = pytest.approx(row, abs=1e-5)
    assert found == HUB_ROWS


@pytest.mark.raw_data(archives.HUB)
def test_dates_held_as_day_numbers_are_still_used():
    report = audit(archives.datasets.read_rda(archives.HUB), by="target_type")
    cached = contracts.load_artifact("audit.hub_report")["findings"]
    assert report.to_dict()["time"] == "target_end_date"
    assert [each.p_value for each in report.findings] == pytest.approx(
        [f["p_value"] for f in cached]
    )


@pytest.mark.raw_data(archives.RAIN)
def test_the_published_innsbruck_crps():
    dates, forecast, outcome = archives.innsbruck()
    judged = dates >= archives.FIRST_JUDGED
    assert judged.sum() == 3_153
    assert forecast.crps(outcome)[judged].mean() == pytest.approx(1.321034, abs=1e-6)


def test_the_cached_scores_give_the_published_figures():
    rain = contracts.load_artifact("audit.rain_days").to_pandas()
    assert rain["crps"].mean() == pytest.approx(1.321034, abs=1e-6)
    hub = contracts.load_artifact("audit.hub_scores").to_pandas()
    for key, rows in hub.groupby(["target_type", "model"]):
        means = rows[["wis", "covered_50", "covered_90"]].mean()
        assert (len(rows), *means) == pytest.approx(HUB_ROWS[key], abs=1e-5)


def test_the_engine_agrees_on_ensembles(db):
    labels = {agreement.label for agreement in ensemble.compare(db)}
    assert {
        "Ensemble crps, per record",
        "Ensemble pit, per record",
        "Ensemble adaptive_ece",
    } <= labels
