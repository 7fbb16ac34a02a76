"""The raw estimates, against closed forms and forestci."""

import forestci
import numpy as np
import pytest
from sklearn.ensemble import BaggingRegressor, RandomForestRegressor

from jammi_cookbook.forest import calc_inbag, published, random_forest_error
from jammi_cookbook.forest.jackknife import Averaged, Jackknife, centre


def bootstrap(rng, trees, rows):
    return rng.multinomial(rows, np.full(rows, 1 / rows), trees)


@pytest.mark.parametrize(
    "forest",
    [
        RandomForestRegressor(30, random_state=0),
        RandomForestRegressor(160, max_samples=0.5, random_state=0),
        BaggingRegressor(n_estimators=30, random_state=0),
    ],
    ids=["fewer trees than rows", "more trees than rows", "bagging"],
)
def test_published_raw_variance_is_forestcis(numbers, forest):
    arguments = forest.fit(numbers.X, numbers.y), numbers.X.shape, numbers.X_test
    np.testing.assert_array_equal(calc_inbag(150, forest), forestci.calc_inbag(150, forest))
    np.testing.assert_allclose(
        random_forest_error(*arguments, calibrate=False, method="published"),
        forestci.random_forest_error(*arguments, calibrate=False),
        rtol=1e-9,
    )


@pytest.mark.parametrize("class_index", [0, 1, 2])
def test_published_raw_variance_of_a_class_is_forestcis(wine, class_index):
    arguments = wine.forest, wine.X.shape, wine.X_test
    options = {"calibrate": False, "class_index": class_index}
    np.testing.assert_allclose(
        random_forest_error(*arguments, **options, method="published"),
        forestci.random_forest_error(*arguments, **options),
        rtol=1e-9,
    )


def test_published_raw_variance_without_replacement_is_forestcis(numbers):
    forest = BaggingRegressor(n_estimators=30, bootstrap=False, max_samples=0.5, random_state=0)
    forest.fit(numbers.X, numbers.y)
    arguments = forest, numbers.X.shape, numbers.X_test, calc_inbag(150, forest), False
    np.testing.assert_allclose(
        random_forest_error(*arguments, method="published"),
        forestci.random_forest_error(*arguments),
        rtol=1e-9,
    )


def test_published_calibration_follows_forestci_given_the_same_half(numbers):
    arguments = numbers.forest, numbers.X.shape, numbers.X_test
    np.random.seed(3)  # noqa: NPY002
    theirs = forestci.random_forest_error(*arguments)
    ours = random_forest_error(*arguments, method="published", random_state=3)
    # The two searches stop at different points of a nearly flat likelihood.
    np.testing.assert_allclose(ours, theirs, rtol=0.25)


@pytest.mark.parametrize("seed", range(3))
def test_rounding_does_not_move_the_published_calibration(seed):
    rng = np.random.default_rng(seed)
    raw = rng.exponential(0.2, size=100) + rng.normal(size=100)
    nudged = raw * (1 + 1e-14 * rng.normal(size=100))
    np.testing.assert_allclose(
        published.calibrate(nudged, 1.0), published.calibrate(raw, 1.0), rtol=1e-5
    )


def test_published_calibration_nears_the_bayes_rule_of_an_exponential_prior():
    rng = np.random.default_rng(0)
    truth = rng.exponential(size=3000)
    raw = truth + rng.normal(size=3000)
    grid = np.linspace(0, 15, 1500)
    best = published.PooledPrior(grid, np.exp(-grid), 1.0).posterior_mean(raw)
    assert np.mean((published.calibrate(raw, 1.0) - truth) ** 2) < 1.1 * np.mean(
        (best - truth) ** 2
    )


def test_unbiased_for_a_bagged_mean_where_the_published_form_is_not():
    rng = np.random.default_rng(0)
    y = rng.normal(size=100)
    estimates = []
    for _ in range(3000):
        counts = bootstrap(rng, 10, 100)
        jackknife, centred = Jackknife(counts), centre(counts @ y[:, None] / 100)
        estimates.append([jackknife.unbiased(centred), jackknife.published(centred)])
    (ours, theirs), error = np.mean(estimates, axis=0), np.std(estimates, axis=0)[0] / 3000**0.5
    assert abs(ours - y.var() / 100) < 3 * error < theirs - y.var() / 100


@pytest.mark.parametrize("kind", [Jackknife, Averaged])
@pytest.mark.parametrize("replace", [True, False])
def test_many_resamples_of_a_mean_give_its_textbook_variance(kind, replace):
    rng = np.random.default_rng(1)
    y = rng.normal(size=60)
    halves = rng.permuted(np.tile(np.arange(60) % 2, (20_000, 1)), axis=1)
    counts = bootstrap(rng, 20_000, 60) if replace else halves
    means = counts @ y[:, None] / counts[0].sum()
    assert kind(counts).unbiased(centre(means)) == pytest.approx(y.var(ddof=1) / 60, rel=0.05)


def test_stated_noise_is_the_spread_of_estimates_of_nothing():
    rng = np.random.default_rng(2)
    jackknife = Jackknife(bootstrap(rng, 80, 500))
    estimates = jackknife.unbiased(centre(rng.normal(size=(80, 5000))))
    assert estimates.std() == pytest.approx(jackknife.noise, rel=0.05)
    assert (jackknife.ceiling, jackknife.unevenness) == pytest.approx((1, 1), rel=0.1)


def test_large_and_fractional_counts_lose_no_precision():
    rng = np.random.default_rng(3)
    for counts in (rng.integers(5000, 5003, (12, 300)), rng.random((12, 300))):
        centred = centre(rng.normal(size=(12, 4)))
        direct = (((counts - counts.mean(0)).T @ centred / 12) ** 2).sum(0)
        direct -= counts.var(0).sum() * centred.var(0) / 12
        np.testing.assert_allclose(Jackknife(counts).published(centred), direct, rtol=1e-3)
