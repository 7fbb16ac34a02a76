"""The errors that the package raises on purpose."""


class CookbookError(Exception):
    """A fault whose message is enough to act on, so commands print it without a traceback."""


class InputError(CookbookError, ValueError):
    """The input cannot be used as given."""


class CheckFailed(CookbookError, AssertionError):
    """A figure or a claim did not hold."""
