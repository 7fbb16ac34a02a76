import numpy as np
import pytest
from scipy import integrate, stats

from jammi_cookbook import engine
from jammi_cookbook.forecasts import Gaussian, ks_distance

Phi, phi = stats.norm.cdf, stats.norm.pdf
CASES = pytest.mark.parametrize(("mu", "sigma", "y"), [(0, 1, 0), (2015.4, 1.3, 2019), (3, 9, -2)])


@pytest.mark.formula("eq-crps", "eq-crps-normal")
@CASES
def test_crps(mu, sigma, y):
    def squared_gap(x):
        return (Phi(x, mu, sigma) - (y <= x)) ** 2

    integral = sum(integrate.quad(squared_gap, y + a, y + b)[0] for a, b in [(-99, 0), (0, 99)])
    z = (y - mu) / sigma
    closed = sigma * (z * (2 * Phi(z) - 1) + 2 * phi(z) - 1 / np.sqrt(np.pi))
    assert [integral, closed] == pytest.approx([Gaussian([mu], [sigma]).crps([y])[0]] * 2)


@pytest.mark.formula("eq-nll")
@CASES
def test_nll(mu, sigma, y):
    z = (y - mu) / sigma
    printed = 1 / 2 * np.log(2 * np.pi * sigma**2) + 1 / 2 * z**2
    assert printed == pytest.approx(-stats.norm.logpdf(y, mu, sigma))
    assert printed == pytest.approx(Gaussian([mu], [sigma]).nll([y])[0])


@pytest.mark.formula("eq-crps-regret")
def test_what_a_false_forecast_costs():
    F, G = stats.norm(0.7, 2), stats.norm(0, 1)
    y, weights = np.polynomial.hermite_e.hermegauss(80)
    expected = [
        np.average(Gaussian(np.full(80, d.mean()), d.std()).crps(y), weights=weights)
        for d in (F, G)
    ]
    printed = integrate.quad(lambda x: (F.cdf(x) - G.cdf(x)) ** 2, -30, 30)[0]
    assert expected[0] - expected[1] == pytest.approx(printed)


@pytest.mark.formula("eq-ks")
@pytest.mark.parametrize("power", [0.5, 2])
def test_ks_distance_takes_both_sides(power):
    u, n, i = np.sort(np.random.default_rng(0).random(50) ** power), 50, np.arange(1, 51)
    printed = np.maximum(i / n - u, u - (i - 1) / n).max()
    assert [ks_distance(u), stats.kstest(u, "uniform").statistic] == pytest.approx([printed] * 2)


@pytest.mark.formula("eq-adaptive-ece")
def test_adaptive_ece(db):
    y = np.random.default_rng(0).normal(1, 1, 200)
    table = {"record_id": range(200), "mean": 0 * y, "sd": 1 + 0 * y, "outcome": y}
    u, m, b = np.sort(Phi(y)).reshape(10, 20).mean(axis=1), 20, np.arange(1, 11)
    printed = np.maximum(0, abs(u - (2 * b - 1) / 20) - np.sqrt(u * (1 - u) / m)).sum() / 10
    assert engine.eval_calibration(db, table)["aggregate"]["adaptive_ece"] == pytest.approx(printed)
    assert printed > 0.1


@pytest.mark.formula("eq-randomised-pit")
def test_randomised_pit():
    rng = np.random.default_rng(0)
    y, F = np.rint(rng.normal(0.3, 0.6, 5_000)), stats.norm(0.3, 0.6).cdf
    v = np.random.default_rng(1).random(5_000)
    printed = F(y - 1 / 2) + v * (F(y + 1 / 2) - F(y - 1 / 2))
    np.testing.assert_allclose(Gaussian(0.3 + 0 * y, 0.6).randomised_pit(y, seed=1), printed)
    assert stats.kstest(printed, "uniform").pvalue > 0.05 > stats.kstest(F(y), "uniform").pvalue
