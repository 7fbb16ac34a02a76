"""What the README and the manual show is what the product does."""

import re
import shlex

import pytest

from jammi_cookbook.cli import main
from jammi_cookbook.studies.panel import panel
from tools import ROOT

README = (ROOT / "README.md").read_text("utf-8")


def test_the_commands_print_what_is_shown(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    forecasts = panel(seed=2, days=180, groups=4, spread=[1, 1, 1, 2]).to_pandas()
    forecasts.round(2).to_csv("forecasts.csv", index=False)
    console = README.split("```console\n")[1].split("```")[0]
    for transcript in console.split("$ jammi-cookbook ")[1:]:
        command, shown = transcript.split("\n", 1)
        assert main(shlex.split(command)) == 0
        printed = " ".join(capsys.readouterr().out.split())
        for excerpt in shown.split("...\n"):
            assert " ".join(excerpt.split()) in printed


@pytest.mark.parametrize(
    "page", [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))], ids=lambda p: p.name
)
def test_links_lead_somewhere(page):
    links = re.findall(r"\]\((?!http)([^)#]+)", page.read_text("utf-8"))
    assert [link for link in links if not (page.parent / link).exists()] == []
    assert page.name == "README.md" or f"(docs/{page.name})" in README
