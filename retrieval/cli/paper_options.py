"""The options that set the Δ-TSR paper's parameters."""

from typing import Annotated

import typer

_SELECTIONS = "best, all:POINTS, or sl, sem-cur, sem-1st, sem-bar or geo with :8px or :6x"

ExtractorOption = Annotated[
    str | None,
    typer.Option(metavar="NAME", help="Keypoints: hessian, or the paper's colour harris."),
]
WordsOption = Annotated[
    int | None, typer.Option(metavar="N", help="Train a vocabulary of N words on the pictures.")
]
SelectionOption = Annotated[
    str | None, typer.Option(metavar="STRATEGY", help=f"The triangles to store: {_SELECTIONS}.")
]
