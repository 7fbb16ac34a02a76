"""Speed beside the peers. Each area's module has a ``measure()`` that yields measurements."""
