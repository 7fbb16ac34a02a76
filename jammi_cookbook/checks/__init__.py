"""Every comparison of the engine with the fold, as ``jammi-cookbook check`` runs them."""

import pkgutil
from importlib import import_module

from jammi_cookbook import contracts, engine, rails


def run(target: str | None = None) -> list[rails.Agreement]:
    """Verify the cache, then call ``compare(db)`` of each module here and print the results.

    Raises ``CheckFailed`` at the first artifact or figure that does not hold.
    """
    contracts.verify_cache()
    print(f"{len(contracts.CATALOGUE)} cached artifacts match their contracts.")
    with engine.connect(target) as db:
        agreements = [
            agreement
            for module in pkgutil.iter_modules(__path__)
            for agreement in import_module(f"{__name__}.{module.name}").compare(db)
        ]
    width = max(len(agreement.label) for agreement in agreements)
    print(f"{'figure':<{width}}  {'values':>7}  {'largest gap':>11}  {'allowed':>7}")
    for each in agreements:
        print(f"{each.label:<{width}}  {each.count:>7,}  {each.gap:>11.1e}  {each.tolerance:>7.0e}")
    print(f"The engine and the fold agree on all {len(agreements)} figures.")
    return agreements
