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
QuerySelectionOption = Annotated[
    str | None,
    typer.Option(
        metavar="STRATEGY", help="The query's triangles, for tsr… and psr, if not as stored."
    ),
]
DegreeOption = Annotated[int, typer.Option(metavar="N", help="A polygon's corners, for psr.")]
ThetaClassesOption = Annotated[
    int, typer.Option(metavar="N", help="Dθ: classes of the angle in a key, for tsr.")
]
