"""Quarto's post-render step: write each chapter's notebook, and refuse faulty pages."""

import os
import sys
from pathlib import Path

# Quarto runs this file as a script, which puts only its own folder on the path.
sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from tools import ROOT, SITE, notebooks, pages, retouch, sources

written = [ROOT / name for name in os.environ["QUARTO_PROJECT_OUTPUT_FILES"].splitlines()]
whole_book = os.environ.get("QUARTO_PROJECT_RENDER_ALL") == "1"
faults = []
for source in sources.pages(ROOT):
    page = SITE / source.relative_to(ROOT).with_suffix(".html")
    if page in written:
        found = pages.faults(page.read_text("utf-8"), whole_book)
        faults += [f"{page.name}: {fault}" for fault in found]
        if source.parent.name == "chapters":
            notebooks.write(source, page.with_suffix(".ipynb"), ROOT)
            retouch.chapter(page)
notebooks.remove_executed(ROOT)
if faults:
    sys.exit("\n".join(faults))
