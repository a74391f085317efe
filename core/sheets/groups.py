"""The names of groups. People type them in any case, and list several in one cell."""

import re

SEPARATOR = re.compile(r"[,;|\n]")


def group_name(text: str) -> str:
    return " ".join(text.lower().split())


def groups_in(text: str) -> list[str]:
    return [name for part in SEPARATOR.split(text) if (name := group_name(part))]
