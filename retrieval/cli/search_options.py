"""The flags of a search, made from the fields of `SearchOptions`."""

import inspect
from collections.abc import Callable
from typing import Annotated, Any, get_origin

import typer

from retrieval import METHODS
from retrieval.settings import SEARCH_OPTIONS, as_text


def with_search_options(*names: str, **renamed: str) -> Callable[[Callable], Callable]:
    """Give a command these options, or else all, and pass it their values as `options`.

    `renamed` gives further options, each with a flag other than its own.
    """
    flags = {name: as_text(name)[0] for name in names or SEARCH_OPTIONS} | renamed

    def decorate(command: Callable) -> Callable:
        def run(**given: Any) -> None:
            values = {name: given.pop(flag) for name, flag in flags.items()}
            options = {name: value for name, value in values.items() if value is not None}
            command(**given, options=options)

        parameters = []
        for each in inspect.signature(command).parameters.values():
            if each.name == "options":
                parameters += [_parameter(name, flag) for name, flag in flags.items()]
            else:
                parameters.append(each)
        run.__name__, run.__doc__ = command.__name__, command.__doc__
        run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        run.__annotations__ = {each.name: each.annotation for each in parameters}
        return run

    return decorate


def _parameter(name: str, flag: str) -> inspect.Parameter:
    field, kind = SEARCH_OPTIONS[name], as_text(name)[1]
    help = f"One of {', '.join(METHODS)}." if name == "method" else field.metadata["help"]
    option = typer.Option(
        "--" + flag.replace("_", "-"), metavar=field.metadata["metavar"], help=help
    )
    kind, default = (kind | None, None) if get_origin(kind) is list else (kind, field.default)
    return inspect.Parameter(
        flag, inspect.Parameter.KEYWORD_ONLY, default=default, annotation=Annotated[kind, option]
    )
