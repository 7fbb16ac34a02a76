"""Put KaTeX beside the book, so that its pages set mathematics without asking another host."""

import asyncio
import shutil
import tempfile
from pathlib import Path

VERSION = "0.16.9"


def provide(folder: Path) -> None:
    """Copy KaTeX's script, style and fonts from conda-forge into ``folder``, once."""
    if (folder / "katex.min.js").exists():
        return
    with tempfile.TemporaryDirectory() as prefix:
        asyncio.run(_install(Path(prefix)))
        (style,) = Path(prefix).rglob("dist/katex.min.css")
        (folder / "fonts").mkdir(parents=True, exist_ok=True)
        for font in style.parent.glob("fonts/*.woff2"):
            shutil.copy(font, folder / "fonts")
        shutil.copy(style.parents[1] / "LICENSE", folder)
        shutil.copy(style, folder)
        shutil.copy(style.with_suffix(".js"), folder)


async def _install(prefix: Path) -> None:
    import rattler

    # The package's one dependency, Node.js, serves only its command line, so nothing is solved.
    found = await rattler.Gateway().query(
        ["conda-forge"], ["noarch"], [f"katex={VERSION}"], recursive=False
    )
    records = [record for channel in found for record in channel]
    await rattler.install(records[:1], prefix, show_progress=False)
