"""The wheel and the notebooks, in a new environment outside the checkout."""

import json
import os
import re
import shutil
import subprocess

import nbformat
import pytest

from tools import ROOT, SITE, sources

pytestmark = pytest.mark.site
NOTEBOOKS = [page.stem for page in sources.pages(ROOT) if page.parent.name == "chapters"]


def call(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stderr[-3000:]
    return done.stdout


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    """Runs a program of an environment that has the wheel, a notebook runner and no raw data."""
    folder = tmp_path_factory.mktemp("installed")
    call("uv", "build", "--wheel", "--out-dir", folder, cwd=ROOT)
    call(
        "uv",
        "export",
        "--locked",
        "--no-emit-project",
        "--no-hashes",
        "-o",
        folder / "pins",
        cwd=ROOT,
    )
    call("uv", "venv", "--python", ROOT / ".venv/bin/python", folder / "env")
    (wheel,) = folder.glob("*.whl")
    install = ["uv", "pip", "install", "--compile-bytecode", "--python", folder / "env"]
    call(*install, "-c", folder / "pins", wheel, "nbclient", "ipykernel")
    environment = {k: v for k, v in os.environ.items() if not k.startswith("JAMMI_COOKBOOK")}
    environment["PATH"] = f"{folder / 'env/bin'}{os.pathsep}{environment['PATH']}"
    return lambda *command, cwd: call(*command, cwd=cwd, env=environment)


def test_the_commands_run_from_the_wheel(installed, tmp_path):
    assert "agree on all" in installed("jammi-cookbook", "check", cwd=tmp_path)
    rows = "".join(f"{k},1,{k + 5.5}\n" for k in range(100))
    (tmp_path / "late.csv").write_text(f"mean,sd,outcome\n{rows}")
    report = json.loads(installed("jammi-cookbook", "audit", "late.csv", "--json", cwd=tmp_path))
    assert (report["n"], report["verdict"]) == (100, "miscalibrated")


@pytest.mark.parametrize("name", NOTEBOOKS)
def test_a_notebook_reads_cleanly_and_runs_anywhere(installed, tmp_path, name):
    copy = shutil.copy(SITE / "chapters" / f"{name}.ipynb", tmp_path)
    notebook = nbformat.read(copy, as_version=4)
    nbformat.validate(notebook)
    text = "\n".join(cell.source for cell in notebook.cells if cell.cell_type == "markdown")
    prose = sources.CODE_BLOCK.sub("", text)
    assert not re.findall(r"\{python\}|:::|\{#[a-z]+-|(?<![\w`])@[a-z]\w+|\.qmd\)", prose)
    installed("jupyter-execute", copy, cwd=tmp_path)
    assert [path.name for path in tmp_path.iterdir()] == [f"{name}.ipynb"]
