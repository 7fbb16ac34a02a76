"""What the book's build runs before and after Quarto. Not part of the installed package."""

from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
SITE = ROOT / "_book"
