import numpy as np
import properscoring
import pytest
import scoringrules
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import integrate, stats
from sklearn import metrics
from sklearn.isotonic import IsotonicRegression

from jammi_cookbook.errors import InputError
from jammi_cookbook.forecasts import (
    Ensemble,
    Gaussian,
    Intervals,
    Probabilities,
    Quantiles,
    binned_ece,
    isotonic_reliability,
    summarise,
)

LEVELS = np.array([0.05, 0.25, 0.5, 0.75, 0.95])


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.mark.parametrize("y", [-3.0, 0.4, 9.0])
def test_gaussian_crps_equals_its_integral(y):
    cdf = stats.norm(1, 2).cdf
    below = integrate.quad(lambda x: cdf(x) ** 2, -np.inf, y)[0]
    above = integrate.quad(lambda x: (1 - cdf(x)) ** 2, y, np.inf)[0]
    assert Gaussian([1], [2]).crps([y]) == pytest.approx(below + above)


def test_gaussian_figures_match_peers_across_many_blocks(rng):
    n = 700_001
    mean, sd, y = rng.normal(size=n), rng.uniform(0.5, 2, n), rng.normal(size=n)
    forecast, truth = Gaussian(mean, sd), stats.norm(mean, sd)
    records = forecast.evaluate(y)
    for ours in (records["crps"], forecast.crps(y)):
        assert np.allclose(ours, properscoring.crps_gaussian(y, mean, sd), rtol=1e-10)
    assert np.allclose(forecast.nll(y), -truth.logpdf(y), rtol=1e-10)
    lower, upper = truth.interval(0.9)
    summary = summarise(forecast, y)
    assert summary["pit_ks"] == pytest.approx(stats.kstest(truth.cdf(y), "uniform").statistic)
    assert summary["sharpness"] == pytest.approx((upper - lower).mean())
    assert summary["coverage"] == ((lower <= y) & (y <= upper)).mean()


def test_log_score_is_finite_far_out():
    assert Gaussian([0], [1]).nll([40]) == pytest.approx(800.9189385)


def test_a_column_of_outcomes_does_not_broadcast(rng):
    forecast, y = Gaussian(rng.normal(size=5), 1), rng.normal(size=5)
    assert np.array_equal(forecast.crps(y[:, None]), forecast.crps(y))
    with pytest.raises(InputError, match="4 values for 5"):
        forecast.crps(y[:4])


@pytest.mark.parametrize(("fair", "estimator"), [(False, "nrg"), (True, "fair")])
def test_ensemble_crps_matches_scoringrules(rng, fair, estimator):
    draws, y = rng.integers(0, 6, (50, 7)).astype(float), rng.integers(0, 6, 50).astype(float)
    theirs = scoringrules.crps_ensemble(y, draws, estimator=estimator, backend="numpy")
    assert np.allclose(Ensemble(draws).crps(y, fair=fair), theirs)


def test_unequal_ensembles_are_scored_row_by_row(rng):
    rows = [rng.normal(size=m) for m in rng.integers(2, 9, 40)]
    y = rng.normal(size=40)
    records = Ensemble(rows).evaluate(y)
    for i, x in enumerate(rows):
        lower, upper = np.quantile(x, [0.05, 0.95])
        crps = np.abs(x - y[i]).mean() - np.abs(x - x[:, None]).mean() / 2
        assert records["crps"][i] == pytest.approx(crps)
        assert records["nll"][i] == pytest.approx(-stats.norm(x.mean(), x.std(ddof=1)).logpdf(y[i]))
        assert records["pit"][i] == (x <= y[i]).mean()
        assert records["interval_width"][i] == pytest.approx(upper - lower)
    picked = np.array([7, 3, 20])
    assert np.allclose(Ensemble(rows).take(picked).crps(y[picked]), records["crps"][picked])


def test_wis_is_the_weighted_sum_of_interval_scores_and_of_its_parts(rng):
    values, y = np.sort(rng.normal(size=(60, 5))), 2 * rng.normal(size=60)
    total = np.abs(y - values[:, 2]) / 2
    for k, alpha in enumerate([0.1, 0.5]):
        total += alpha / 2 * Intervals(values[:, k], values[:, 4 - k], 1 - alpha).score(y)
    forecast = Quantiles(LEVELS, values)
    records = forecast.evaluate(y)
    assert np.allclose(forecast.wis(y), total / 2.5)
    assert np.allclose(records["wis"], total / 2.5)
    widths = 0.05 * (values[:, 4] - values[:, 0]) + 0.25 * (values[:, 3] - values[:, 1])
    assert np.allclose(records["dispersion"], widths / 2.5)
    assert np.allclose(records["overprediction"][y > values[:, 2]], 0)
    assert np.allclose(records["underprediction"][y < values[:, 2]], 0)


def test_lopsided_levels_get_the_pinball_score_and_no_parts(rng):
    values, y = np.sort(rng.normal(size=(30, 2))), rng.normal(size=30)
    records = Quantiles([0.9, 0.5], values[:, ::-1]).evaluate(y)
    pinball = [
        metrics.mean_pinball_loss(y, values[:, k], alpha=a) for k, a in enumerate([0.5, 0.9])
    ]
    assert list(records) == ["wis"]
    assert records["wis"].mean() == pytest.approx(2 * np.mean(pinball))


def test_interval_score_by_hand():
    forecast = Intervals([0, 0, 0], [2, 2, 2], level=0.8)
    assert np.allclose(forecast.score([-1, 2, 2.5]), [12, 2, 7])
    assert forecast.covered([-1, 2, 2.5]).tolist() == [False, True, False]


@settings(max_examples=25)
@given(shift=st.floats(-1e4, 1e4), scale=st.floats(1e-3, 1e3))
def test_scores_ignore_shifts_and_follow_scale(shift, scale):
    rng = np.random.default_rng(1)
    x, y = np.sort(rng.normal(size=(20, 5))), rng.normal(size=20)

    def scores(x, y):
        forms = [
            Gaussian(x[:, 2], x[:, 4] - x[:, 0]),
            Ensemble(x),
            Quantiles(LEVELS, x),
            Intervals(x[:, 0], x[:, 4]),
        ]
        return np.array([form.score(y) for form in forms])

    assert np.allclose(
        scores(shift + scale * x, shift + scale * y), scale * scores(x, y), rtol=1e-6
    )


@pytest.mark.parametrize("classes", [2, 4])
def test_class_scores_match_scikit_learn(rng, classes):
    p, y = rng.dirichlet(np.ones(classes), 80), rng.integers(0, classes, 80)
    summary = summarise(Probabilities(p), y)
    assert summary["brier"] == pytest.approx(metrics.brier_score_loss(y, p))
    assert summary["nll"] == pytest.approx(metrics.log_loss(y, p))


def test_isotonic_curve_matches_scikit_learn_and_splits_the_brier_score(rng):
    p = rng.random(300).round(1)
    y = rng.random(300) < p**2
    curve = isotonic_reliability(p, y)
    fitted = IsotonicRegression().fit_transform(p, y)
    assert np.allclose(np.interp(p, curve.probability, curve.frequency), fitted)
    assert curve.miscalibration == pytest.approx(np.mean((p - y) ** 2 - (fitted - y) ** 2))
    total = curve.miscalibration - curve.discrimination + curve.uncertainty
    assert total == pytest.approx(np.mean((p - y) ** 2))


def test_noise_floor_is_the_mean_ece_of_a_calibrated_classifier(rng):
    p = rng.beta(0.5, 1.5, 200)
    results = np.array([binned_ece(p, rng.random(200) < p) for _ in range(600)])
    assert results[0, 1] == pytest.approx(results[:, 0].mean(), rel=0.04)


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: Gaussian([0, 0], [1, -1]), "sd, row 2.*positive"),
        (lambda: Gaussian([0, np.nan], 1), "mean, row 2"),
        (lambda: Ensemble([[1, 2], [3]]), "row 2.*2 draws"),
        (lambda: Ensemble([[1, 2], [3, np.inf, 4]]), "row 2: inf"),
        (lambda: Quantiles([0.1, 0.9], [[0, 1], [2, 1]]), "row 2: quantiles cross"),
        (lambda: Quantiles([10, 90], [[0, 1]]), "between 0 and 1"),
        (lambda: Quantiles([0.1, 0.9], [[0, 1]]).interval(0.9), "0.05 quantile is needed"),
        (lambda: Intervals([0, 2], [1, 1]), "row 2: 2 is above"),
        (lambda: Intervals([0], [1], level=90), "between 0 and 1"),
        (lambda: Probabilities([0.5, 1.2]), "row 2: 1.2"),
        (lambda: Probabilities([[0.5, 0.5], [0.5, 0.4]]), "row 2.*sum to 0.9"),
        (lambda: Probabilities([0.5]).brier([2]), "not one of the classes"),
    ],
)
def test_impossible_forecasts_are_refused(build, message):
    with pytest.raises(InputError, match=message):
        build()
