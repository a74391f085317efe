"""The names of groups. People type them in any case, and list several in one cell."""

from nasion.core.sheets.cells import listed


def group_name(text: str) -> str:
    return " ".join(text.lower().split())


def groups_in(text: str) -> list[str]:
    return list(map(group_name, listed(text)))
