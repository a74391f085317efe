"""What an audit entry says of a change."""

from collections.abc import Collection, Mapping
from typing import Any

from pydantic_core import to_jsonable_python


def what_changed(before: Mapping[str, Any], sent: Mapping[str, Any], unsaid: Collection[str] = ()) -> dict[str, Any]:
    """The `fields` that differ, each with its new value and its value `before`, unless it is to stay `unsaid`."""
    fields = sorted(name for name, value in sent.items() if value != before.get(name))
    said = [name for name in fields if name not in unsaid]
    details = {"fields": fields, "before": {name: before.get(name) for name in said}}
    return dict(to_jsonable_python(details | {name: sent[name] for name in said}))
