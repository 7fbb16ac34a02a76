"""The cached arXiv predictions, as calibration and test arrays for conformal prediction."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from jammi_cookbook import contracts

__all__ = ["Subjects", "Years", "era_weights", "subjects", "years"]

_YEAR_ARTIFACTS = {"time": "arxiv.tier04_regression", "random": "arxiv.tier04_random_split"}


@dataclass(frozen=True)
class Years:
    """Papers with their predicted and true years."""

    paper_id: np.ndarray
    mean: np.ndarray
    sd: np.ndarray
    year: np.ndarray


@dataclass(frozen=True)
class Subjects:
    """Papers with a probability for each subject, and the position and name of the true one."""

    paper_id: np.ndarray
    probabilities: np.ndarray
    label: np.ndarray
    subject: np.ndarray


def years(design: str) -> tuple[Years, Years]:
    """The calibration and test papers of the ``"time"`` or the ``"random"`` split."""
    columns = ("paper_id", "pred_mean", "pred_std", "true_year")
    calibration, test = (
        Years(*(half[name].to_numpy() for name in columns))
        for half in _halves(contracts.load_artifact(_YEAR_ARTIFACTS[design]))
    )
    return calibration, test


def subjects(design: str) -> tuple[Subjects, Subjects]:
    """The calibration and test papers of the ``"time"`` or the ``"random"`` split."""

    def unpack(half: pa.Table) -> Subjects:
        stored = pc.list_flatten(half["probabilities"]).to_numpy().reshape(half.num_rows, -1)
        # They are stored in single precision, in which rows do not add up to exactly 1.
        exact = stored / stored.sum(axis=1, keepdims=True, dtype=float)
        ids, labels, names = (half[name].to_numpy() for name in ("paper_id", "label", "subject"))
        return Subjects(ids, exact, labels, names)

    table = contracts.load_artifact("arxiv.subject_probabilities")
    calibration, test = _halves(table.filter(pc.field("design") == design))
    return unpack(calibration), unpack(test)


def era_weights(papers: Years | Subjects) -> np.ndarray:
    """How much likelier each paper's embedding is in the test era than in the calibration era."""
    table = contracts.load_artifact("arxiv.era_weights")
    return table["weight"].take(pc.index_in(papers.paper_id, table["paper_id"])).to_numpy()


def _halves(table: pa.Table) -> list[pa.Table]:
    return [table.filter(pc.field("split") == split) for split in ("calibration", "test")]
