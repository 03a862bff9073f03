"""The tables as they are today. A test proves that the migrations produce them."""

import pkgutil
from importlib import import_module

import sqlalchemy as sa
from sqlalchemy.dialects.postgresql import TIMESTAMP
from sqlalchemy.schema import SchemaItem
from sqlalchemy.types import TypeEngine

metadata = sa.MetaData()


def column(
    name: str,
    kind: type[TypeEngine] | TypeEngine,
    comment: str,
    *extras: SchemaItem,
    default: str | None = None,
    nullable: bool = False,
) -> sa.Column:
    """A column that explains itself, and is NOT NULL unless it says otherwise."""
    server_default = sa.text(default) if default else None
    return sa.Column(
        name, kind, *extras, comment=comment, nullable=nullable, server_default=server_default
    )


TIME = TIMESTAMP(timezone=True)


def declared() -> sa.MetaData:
    """Every table, from all the modules of this package."""
    for module in pkgutil.iter_modules(__path__):
        import_module(f"{__name__}.{module.name}")
    return metadata
