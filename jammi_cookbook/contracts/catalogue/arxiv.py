"""Artifacts computed from the arXiv papers."""

import pyarrow as pa

from jammi_cookbook.contracts.artifact import Artifact

_TEXT, _WHOLE, _REAL = pa.string(), pa.int64(), pa.float64()
_PAPER = {"paper_id": _TEXT, "split": _TEXT}
_FORECAST = {"pred_mean": _REAL, "pred_std": _REAL, "true_year": _WHOLE}

_PREDICTIONS = {
    "regression": "Leak-free year predictions, from training on papers up to 2017.",
    "random_split": "Control: the same predictor, with papers split at random.",
    "leaky": "Control: the same predictor, trained on and drawing context from every paper.",
    "shifted_years": "Control: the leak-free pipeline, rerun with every later year made wrong.",
}

ARTIFACTS = [
    Artifact(
        "arxiv.sample_embeddings",
        "Title embeddings of a small random sample of papers, for steps that run live.",
        "arxiv_graphs:graphs",
        _PAPER | {"subject": _TEXT, "year": _WHOLE, "vector": pa.list_(pa.float32())},
    ),
    Artifact(
        "arxiv.neighbour_agreement",
        "How often a paper shares a subject or a citation with its neighbour of each rank.",
        "arxiv_graphs:graphs",
        {"rank": _WHOLE, "pairs": _WHOLE, "similarity": _REAL}
        | dict.fromkeys(["same_subject", "cited", "chance_same_subject", "chance_cited"], _REAL),
    ),
    Artifact(
        "arxiv.propagation",
        "Subject accuracy on the test era after propagating over each graph.",
        "arxiv_graphs:graphs",
        {"graph": _TEXT, "hops": _WHOLE, "edges": _WHOLE, "within_subject": _REAL}
        | {"papers": _WHOLE, "accuracy": _REAL, "gain_se": _REAL},
        nullable=["within_subject"],
    ),
    Artifact(
        "arxiv.subject_probabilities",
        "Held-out subject probabilities, under a split by time and a split at random.",
        "arxiv_graphs:graphs",
        _PAPER
        | {"design": _TEXT, "subject": _TEXT, "year": _WHOLE, "label": _WHOLE}
        | {"probabilities": pa.list_(pa.float32())},
    ),
    Artifact(
        "arxiv.era_weights",
        "Cross-fitted likelihood ratio of the test era to the calibration era, by paper.",
        "arxiv_graphs:graphs",
        _PAPER | {"weight": _REAL},
    ),
    Artifact(
        "arxiv.fine_tuning",
        "How near each paper's citations are ranked, before and after fine-tuning.",
        "arxiv_tuning:fine_tuning",
        {"model": _TEXT, "pool": _TEXT, "paper_id": _TEXT, "candidates": _WHOLE}
        | dict.fromkeys(["recall_at_10", "log_rank", "cosine_to_untuned"], _REAL),
    ),
    *(
        Artifact(f"arxiv.tier04_{name}", about, "arxiv_years:predictor", _PAPER | _FORECAST)
        for name, about in _PREDICTIONS.items()
    ),
    Artifact(
        "arxiv.calibration_report",
        "The engine's scores of the test-era predictions, and the KS distance of their PIT.",
        "arxiv_years:calibration_report",
        keys=["n", "crps", "nll", "adaptive_ece", "sharpness", "coverage", "pit_ks"],
    ),
    Artifact(
        "arxiv.leakage",
        "Test-era predictions on a smaller sample, with each leak open and closed.",
        "arxiv_years:leakage",
        {"trained_on": _TEXT, "context_from": _TEXT, "epochs": _WHOLE, "years": _TEXT}
        | {"paper_id": _TEXT, **_FORECAST, "context_held_out": _WHOLE},
    ),
    Artifact(
        "arxiv.learning_curve",
        "The predictor's score by epoch, on the subjects it trains on and those it holds out.",
        "arxiv_years:leakage",
        {"epoch": _WHOLE, "train_score": _REAL, "held_out_score": _REAL},
    ),
]
