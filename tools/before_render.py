"""Quarto's pre-render step: refuse faulty sources, and provide KaTeX."""

import sys
from pathlib import Path

# Quarto runs this file as a script, which puts only its own folder on the path.
sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from tools import ROOT, katex, notebooks, sources

if faults := list(sources.faults(ROOT)):
    sys.exit("\n".join(faults))
katex.provide(ROOT / "assets" / "katex")
notebooks.remove_executed(ROOT)
