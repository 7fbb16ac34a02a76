"""The arXiv papers, embedded, as every arXiv recipe starts from them."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from jammi_cookbook import datasets, engine
from jammi_cookbook.contracts.store import checksum
from jammi_cookbook.recipes.run import Run
from jammi_cookbook.studies import years


@dataclass(frozen=True)
class Corpus:
    """Papers (``paper_id, title, subject, year, split``), their citations and title vectors."""

    papers: pa.Table
    citations: pa.Table
    vectors: NDArray[np.float32]

    @property
    def keys(self) -> list[str]:
        return self.papers["paper_id"].to_pylist()

    def rows(self, split: str) -> NDArray[np.intp]:
        return np.flatnonzero(pc.equal(self.papers["split"], split).to_numpy())

    def take(self, rows: NDArray[np.integer]) -> "Corpus":
        """These papers, and the citations that stay among them."""
        papers = self.papers.take(rows)
        kept = pc.field("src").isin(papers["paper_id"]) & pc.field("dst").isin(papers["paper_id"])
        return Corpus(papers, self.citations.filter(kept), self.vectors[rows])

    def sample(self, sizes: dict[str, int], seed: int) -> "Corpus":
        """So many papers of each split, at random."""
        rng = np.random.default_rng(seed)
        drawn = [rng.choice(self.rows(split), size, replace=False) for split, size in sizes.items()]
        return self.take(np.sort(np.concatenate(drawn)))

    def split_at_random(self, seed: int) -> "Corpus":
        """The same papers and split sizes, with no regard to year."""
        order = np.random.default_rng(seed).permutation(self.papers.num_rows)
        splits = self.papers["split"].take(order)
        papers = self.papers.drop_columns("split").append_column("split", splits)
        return Corpus(papers, self.citations, self.vectors)

    def rewired(self, seed: int) -> pa.Table:
        """The citations with their targets shuffled: the same degrees, and no meaning."""
        order = np.random.default_rng(seed).permutation(self.citations.num_rows)
        edges = pa.table({"src": self.citations["src"], "dst": self.citations["dst"].take(order)})
        return edges.filter(pc.field("src") != pc.field("dst"))


def load(run: Run) -> Corpus:
    """Every paper, with the raw files and the encoder recorded as the run's inputs."""
    for file in datasets.ARXIV_FILES:
        run.raw(file)
    encoder = datasets.encoder()
    run.inputs["all-MiniLM-L6-v2"] = checksum((encoder / "model.safetensors").read_bytes())
    return run.step("embed the titles", lambda: _embedded(encoder))


@cache
def _embedded(encoder: Path) -> Corpus:
    papers, citations = datasets.arxiv()
    papers = papers.append_column("split", pa.array(years.split_by_year(papers["year"].to_numpy())))
    with engine.connect() as db:
        keys, titles = papers["paper_id"].to_pylist(), papers["title"].to_pylist()
        return Corpus(papers, citations, engine.embed(db, keys, titles, encoder))
