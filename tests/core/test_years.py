import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pytest

from jammi_cookbook import contracts
from jammi_cookbook.studies import years
from jammi_cookbook.studies.papers import sample


@pytest.fixture(scope="module")
def small():
    papers, vectors = sample()
    splits = np.array(papers["split"].to_pylist())
    rows = np.r_[np.flatnonzero(splits == "train")[:70], np.flatnonzero(splits == "test")[:8]]
    papers = papers.take(rows)
    src, dst = np.random.default_rng(0).integers(len(rows), size=(2, 400))
    links = pa.table({"src": papers["paper_id"].take(src), "dst": papers["paper_id"].take(dst)})
    return papers, vectors[rows], links.filter(src != dst)


def test_later_years_move_the_leaky_pipeline_and_not_the_leak_free_one(db, small):
    papers, vectors, links = small
    changed = years.shift_held_out_years(papers, 50)

    def change(pipeline):
        runs = [pipeline(db, each, vectors, links) for each in (papers, changed)]
        return years.largest_change(*runs)

    assert change(years.leak_free) == 0
    assert change(years.leaky) > 1


def test_one_later_papers_text_moves_no_other_prediction(db, small):
    papers, vectors, links = small
    changed = vectors.copy()
    changed[-1] = vectors[0]
    before, after = (years.leak_free(db, papers, each, links) for each in (vectors, changed))
    assert years.largest_change(before[:-1], after[:-1]) == 0
    assert years.largest_change(before[-1:], after[-1:]) > 0


def test_the_cached_predictions_are_split_by_year_and_free_of_leakage():
    sealed = contracts.load_artifact("arxiv.tier04_regression")
    shifted = contracts.load_artifact("arxiv.tier04_shifted_years")
    assert (
        years.split_by_year(sealed["true_year"].to_numpy()).tolist() == sealed["split"].to_pylist()
    )
    assert sealed.filter(pc.field("split") == "test").num_rows >= 1_000
    assert (shifted["true_year"].to_numpy() != sealed["true_year"].to_numpy()).all()
    assert years.largest_change(sealed, shifted) == 0
