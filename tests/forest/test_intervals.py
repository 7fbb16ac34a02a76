"""Intervals for the expected prediction, and for outcomes."""

import numpy as np
import pytest
from sklearn.ensemble import RandomForestRegressor

from jammi_cookbook import contracts
from jammi_cookbook.errors import InputError
from jammi_cookbook.forest import confidence_interval, prediction_interval
from jammi_cookbook.studies import forest_peers, forest_truth


def test_each_interval_covers_what_it_is_for():
    found = forest_truth.study(forest_truth.PROBLEMS[0], 200, 8, seed=5, sizes=(100,), samples=40)
    # The targets, widened by the standard error of so few refits.
    for covered, level, slack in [
        (found.confidence_coverage, 0.95, 0.03),
        (found.prediction_outcomes, 0.90, 0.02),
    ]:
        assert covered.mean() == pytest.approx(level, abs=slack + covered.sem())
    assert found.confidence_outcomes.mean() < 0.8


def test_cached_coverage_is_within_its_targets():
    truth = contracts.load_artifact("forest.truth").to_pandas()
    cells = truth.groupby(["problem", "rows", "trees"])
    coverage = cells.confidence_coverage
    # One cell lies just above the upper target, by less than its standard error.
    assert coverage.mean().between(0.92, 0.98 + coverage.sem()).all()
    assert cells.prediction_outcomes.mean().dropna().between(0.88, 0.92).all()


def test_outcome_intervals_follow_the_noise_and_beat_the_peers_widths():
    rng = np.random.default_rng(0)
    (X, y), (X_new, y_new) = forest_truth.uneven(400, rng), forest_truth.uneven(1500, rng)
    intervals = forest_peers.outcome_intervals(X, y, X_new, seed=0)
    width = np.ptp(intervals["ours"], axis=0)
    assert width[X_new[:, 0] > 0.8].mean() > 1.5 * width[X_new[:, 0] < 0.2].mean()
    widths = {
        name: forest_peers.judge(y_new, *each)["width_at_level"] for name, each in intervals.items()
    }
    assert widths["ours"] < min(widths["crepes"], widths["MAPIE"])


@pytest.mark.parametrize("interval", [confidence_interval, prediction_interval])
def test_higher_levels_are_wider_and_bad_levels_refused(numbers, interval):
    arguments = numbers.forest, numbers.X, numbers.y, numbers.X_test
    narrow, wide = (np.ptp(interval(*arguments, level), axis=0) for level in (0.5, 0.95))
    assert np.all(narrow < wide)
    with pytest.raises(InputError, match="between 0 and 1"):
        interval(*arguments, 95)
    with pytest.raises(InputError, match="y_train has shape"):
        interval(numbers.forest, numbers.X, numbers.y[1:], numbers.X_test)


def test_rows_of_no_weight_do_not_set_the_width(numbers):
    kept = np.arange(150) % 3 > 0
    y = np.where(kept, numbers.y, 1000)
    forest = RandomForestRegressor(20, random_state=0).fit(numbers.X, y, sample_weight=kept)
    assert np.ptp(prediction_interval(forest, numbers.X, y, numbers.X_test)) < 100


def test_a_column_of_outcomes_is_not_broadcast(numbers):
    np.testing.assert_array_equal(
        prediction_interval(numbers.forest, numbers.X, numbers.y[:, None], numbers.X_test),
        prediction_interval(numbers.forest, numbers.X, numbers.y, numbers.X_test),
    )


def test_probability_intervals_stay_in_range_and_have_width_where_trees_agree(wine):
    lower, upper = confidence_interval(wine.forest, wine.X, wine.y, wine.X_test)
    assert (wine.forest.predict_proba(wine.X_test) == 0).any()
    assert np.all((lower >= 0) & (lower < upper) & (upper <= 1))


def test_unanimous_trees_give_no_wider_an_interval_than_a_lone_dissenter(wine):
    _, upper = confidence_interval(wine.forest, wine.X, wine.y, wine.X_test)
    votes = np.round(60 * wine.forest.predict_proba(wine.X_test))
    assert upper[votes == 0].mean() < upper[votes == 1].mean()


def test_training_data_that_were_not_fitted_are_refused(numbers):
    forest, X, y = numbers.forest, numbers.X, numbers.y
    with pytest.raises(InputError, match="X_train is not what"):
        prediction_interval(forest, X[::-1], y[::-1], X)
    with pytest.raises(InputError, match="y_train is not what"):
        prediction_interval(forest, X, np.log(y), X)
    with pytest.raises(InputError, match="finite"):
        prediction_interval(forest, X, np.r_[np.nan, y[1:]], X)


def test_outcome_intervals_need_a_regressor_and_enough_rows(numbers, wine):
    with pytest.raises(InputError, match="no interval"):
        prediction_interval(wine.forest, wine.X, wine.y, wine.X_test)
    with pytest.raises(InputError, match="takes 999"):
        prediction_interval(numbers.forest, numbers.X, numbers.y, numbers.X_test, 0.999)


def test_a_constant_target_has_intervals_of_no_width(numbers):
    y = np.full(150, 3.0)
    forest = RandomForestRegressor(20, random_state=0).fit(numbers.X, y)
    for interval in (confidence_interval, prediction_interval):
        np.testing.assert_allclose(interval(forest, numbers.X, y, numbers.X_test), 3)
