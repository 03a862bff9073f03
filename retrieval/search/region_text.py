"""A region as the command line and the HTTP API spell it."""

from retrieval.errors import RetrievalError


def parse_region(text: str | None) -> tuple[float, float, float, float] | None:
    if text is None:
        return None
    try:
        x, y, width, height = map(float, text.split(","))
    except ValueError:
        raise RetrievalError(f"--region {text}: give four numbers, X,Y,W,H") from None
    return x, y, width, height
