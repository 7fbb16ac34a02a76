"""Three faults, each put into a copy of the project, and the step of the build that each stops."""

import os
import shutil
import subprocess
import sys

import pyarrow as pa
import pytest

from jammi_cookbook import contracts
from jammi_cookbook.contracts import store
from tools import ROOT, sources

CHAPTER = "chapters/14-calibration.qmd"
PREDICTIONS = "arxiv.tier04_regression"


@pytest.fixture
def project(tmp_path):
    for folder in ("jammi_cookbook", "cache", "chapters", "appendices", "tools"):
        shutil.copytree(ROOT / folder, tmp_path / folder)
    for file in ("_quarto.yml", "index.qmd", "references.bib"):
        shutil.copy(ROOT / file, tmp_path)
    return tmp_path


def failure(project, *arguments):
    environment = os.environ | {"MPLBACKEND": "Agg", "JAMMI_COOKBOOK_CACHE": str(project / "cache")}
    command = [sys.executable, *arguments]
    done = subprocess.run(command, cwd=project, env=environment, capture_output=True, text=True)
    assert done.returncode == 1
    return done.stderr


def chapter_failure(project):
    blocks = sources.CODE_BLOCK.finditer((project / CHAPTER).read_text("utf-8"))
    code = "\n".join(block[2] for block in blocks if block[0].startswith("```{python}"))
    (project / "chapter.py").write_text(code, "utf-8")
    return failure(project, "chapter.py")


def replace(path, old, new):
    text = path.read_text("utf-8")
    assert old in text
    path.write_text(text.replace(old, new, 1), "utf-8")


def test_a_changed_prediction_stops_the_chapter_even_with_a_fresh_checksum(project, monkeypatch):
    monkeypatch.setenv("JAMMI_COOKBOOK_CACHE", str(project / "cache"))
    rows = contracts.load_artifact(PREDICTIONS).to_pylist()
    next(row for row in rows if row["split"] == "test")["pred_mean"] += 0.01
    contents = contracts.lookup(PREDICTIONS).encode(pa.Table.from_pylist(rows))
    store.publish({PREDICTIONS: store.Built(contents, contracts.provenance(PREDICTIONS))})
    assert "CheckFailed: arxiv.calibration_report" in chapter_failure(project)


def test_a_wrong_formula_in_the_fold_stops_the_chapter(project):
    replace(project / "jammi_cookbook/forecasts/gaussian.py", "1 / np.sqrt(np.pi)", "0.5642")
    assert "crps" in chapter_failure(project).split("CheckFailed:")[1]


@pytest.mark.parametrize(
    ("sentence", "fault"),
    [
        ("The CRPS is 0.39.", "0.39 is typed"),
        ("See @fig-absent.", "@fig-absent is neither"),
        ("It is known [@nobody1999].", "@nobody1999 is neither"),
    ],
)
def test_a_faulty_sentence_stops_the_render_before_it_starts(project, sentence, fault):
    replace(project / CHAPTER, "## Exercises", f"{sentence}\n\n## Exercises")
    assert f"{CHAPTER}: {fault}" in failure(project, "tools/before_render.py")
