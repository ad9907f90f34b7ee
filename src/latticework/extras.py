"""The message for an optional package that is not installed."""

from collections.abc import Iterator
from contextlib import contextmanager

_EXTRAS = {
    "torch": "neural",
    "transformers": "transformers",
    "tokenizers": "transformers",
    "matplotlib": "plot",
    "jinja2": "plot",
    "distributed": "distributed",
}


class MissingExtra(ModuleNotFoundError, ValueError):
    """Also a ValueError, which the commands show as one plain line."""


@contextmanager
def needs_extra(what: str) -> Iterator[None]:
    """Adds the install command to a failed import of an optional package."""
    try:
        yield
    except MissingExtra:
        raise
    except ModuleNotFoundError as error:
        if error.name not in _EXTRAS:
            raise
        raise MissingExtra(
            f"{what} needs {error.name}, which is not installed. In your clone of latticework, "
            f'run: pip install ".[{_EXTRAS[error.name]}]"',
            name=error.name,
        ) from None
