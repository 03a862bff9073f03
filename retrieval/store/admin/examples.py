"""The example queries that ship with the package."""

from retrieval.errors import RetrievalError
from retrieval.store.statements import SQL


def example_sql(name: str | None = None) -> str:
    """The text of an example query; without a name, a list of the names and their questions."""
    files = sorted((SQL / "examples").glob("*.sql"))
    texts = {file.stem: file.read_text(encoding="utf-8") for file in files}
    if name is None:
        return "".join(f"{each:24}{text[3 : text.index('?')]}?\n" for each, text in texts.items())
    if name not in texts:
        raise RetrievalError(f"there is no example {name!r}; choose one of {', '.join(texts)}")
    return texts[name]
