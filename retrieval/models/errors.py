"""The ways in which a model can be unavailable."""

from collections.abc import Iterator
from contextlib import contextmanager

from retrieval.errors import RetrievalError


class ModelError(RetrievalError):
    """A model cannot be used now. A search that can do without it says so and carries on."""


class MissingExtra(ModelError):
    """The libraries that run models are not installed."""


class HubUnavailable(ModelError):
    """The weights are not on this machine, and the hub is out of reach or refuses them."""


class DamagedModel(ModelError):
    """A download, a model's folder or a cached graph does not hold what it should."""


@contextmanager
def needing_the_extra() -> Iterator[None]:
    """Turns a failed import into MissingExtra."""
    try:
        yield
    except ImportError as error:
        raise MissingExtra(
            f"models need the extra 'retrieval[models]' ({first_line(error)})"
        ) from error


def first_line(error: BaseException) -> str:
    """The start of a library's message, which often runs to several lines."""
    return str(error).strip().partition("\n")[0] or type(error).__name__
