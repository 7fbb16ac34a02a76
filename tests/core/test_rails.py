import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from jammi_cookbook import contracts, rails
from jammi_cookbook.display import text
from jammi_cookbook.errors import CheckFailed


@given(st.lists(st.floats(-1e3, 1e3), min_size=1, max_size=20), st.data())
def test_one_value_past_the_tolerance_fails(values, data):
    moved = np.array(values)
    position = data.draw(st.integers(0, len(values) - 1))
    moved[position] += 0.5e-8
    assert rails.agree("crps", values, moved).gap == pytest.approx(0.5e-8, rel=1e-3)
    moved[position] += 1e-8
    with pytest.raises(CheckFailed, match="crps"):
        rails.agree("crps", values, moved)


@pytest.mark.parametrize(
    ("engine", "fold"),
    [([1, np.nan], [1, np.nan]), (None, 0), ([], []), ([[1], [1]], [1, 1]), (np.inf, -np.inf)],
)
def test_nothing_agrees_by_default(engine, fold):
    with pytest.raises(CheckFailed):
        rails.agree("figure", engine, fold)


def test_equal_infinities_agree():
    assert rails.agree("bounds", [-np.inf, np.inf], [-np.inf, np.inf]).gap == 0


@pytest.mark.parametrize("condition", [False, [True, False], 0.3, "yes", [], None, iter([False])])
def test_a_claim_needs_a_true_comparison(condition):
    with pytest.raises(CheckFailed, match="it is wide"):
        rails.claim(condition, "it is wide")


def test_a_record_is_matched_whole():
    name = "arxiv.calibration_report"
    record = contracts.load_artifact(name)
    assert len(rails.matches_record(name, record)) == len(record)
    with pytest.raises(CheckFailed, match="crps"):
        rails.matches_record(name, record | {"crps": record["crps"] + 1e-7})
    with pytest.raises(CheckFailed, match="pit_ks"):
        rails.matches_record(name, {k: v for k, v in record.items() if k != "pit_ks"})


def test_a_table_formats_numbers_and_keeps_text_as_text():
    shown = text.table({"name": ["<b>a|b</b>"], "n": [1200], "share": [0.5]}, {"share": ".0%"})
    assert shown.source.splitlines()[2] == r"| \<b\>a\|b\</b\> | 1,200 | 50% |"
