"""Every artifact, gathered from the ``ARTIFACTS`` of the modules here."""

import difflib
import pkgutil
from importlib import import_module

from jammi_cookbook.contracts.artifact import Artifact, ArtifactError

CATALOGUE: dict[str, Artifact] = {
    artifact.name: artifact
    for module in pkgutil.iter_modules(__path__)
    for artifact in import_module(f"{__name__}.{module.name}").ARTIFACTS
}
"""The contract of every artifact, by name."""


def lookup(name: str) -> Artifact:
    """The contract of the artifact called ``name``."""
    if name not in CATALOGUE:
        close = difflib.get_close_matches(name, CATALOGUE, n=1)
        raise ArtifactError(
            f"There is no artifact named {name!r}."
            + "".join(f" Did you mean {match}?" for match in close)
            + " `nox -s cache -- --list` lists them and `nox -s cache` rebuilds them."
        )
    return CATALOGUE[name]
