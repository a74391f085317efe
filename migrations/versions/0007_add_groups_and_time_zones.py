"""Give subjects and devices groups, and galleries a time zone."""

import sqlalchemy as sa
from alembic import op

revision = "0007"
down_revision = "0006"


def upgrade() -> None:
    op.add_column("galleries", sa.Column("time_zone", sa.String(), server_default="UTC", nullable=False))
    op.add_column("subjects", sa.Column("groups", sa.JSON(), server_default="[]", nullable=False))
    op.add_column("devices", sa.Column("groups", sa.JSON(none_as_null=True), nullable=True))
    # A search now takes every kind of apostrophe, and of dash, for the keyboard's.
    subjects = sa.table("subjects", text := sa.column("search_text", sa.String()))
    for plain, marks in {"'": "‘’ʼ`′", "-": "‐‒–—−"}.items():
        for mark in marks:
            respelt = sa.func.replace(text, mark, plain)
            op.execute(subjects.update().where(text.contains(mark)).values(search_text=respelt))
