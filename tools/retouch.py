"""Two changes to a rendered chapter that Quarto has no setting for."""

import re
from pathlib import Path

_TITLE = re.compile(r'<header id="title-block-header".*?</header>', re.DOTALL)
# Any HTML output makes Quarto load these from another host, in case it is a Jupyter widget.
_WIDGET_LOADERS = re.compile(
    r"""<script src="https://[^"]*/(?:jquery|requirejs)@[^>]*></script>"""
    r"""|<script[^>]*>define\('jquery'.*?</script>"""
)


def chapter(page: Path) -> None:
    """Drop the widget loaders, and link the notebook, which did not exist during the render."""
    link = (
        f'<p class="notebook-link"><a href="{page.stem}.ipynb" download>'
        '<i class="bi bi-download"></i> Download this chapter as a notebook</a></p>'
    )
    html = _WIDGET_LOADERS.sub("", page.read_text("utf-8"))
    page.write_text(_TITLE.sub(lambda title: title[0] + link, html), "utf-8")
