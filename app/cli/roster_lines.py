"""A roster's plan, in words."""

from collections.abc import Iterator

from nasion.app.cli.output import columns
from nasion.app.client.reply import Reply

LISTED = 100


def plan_lines(plan: Reply) -> list[str]:
    """What needs attention comes last, where many changes do not push it out of sight."""
    return [*_change_lines(plan), *reading_lines(plan), *erased_lines(erased_in(plan)), total_line(plan)]


def reading_lines(plan: Reply) -> Iterator[str]:
    yield f"Worksheet: {plan['worksheet']}." if plan.get("worksheet") else f"Encoding: {plan['encoding']}."
    taken = (name if heading == name else f"{heading} as {name}" for heading, name in plan["columns"].items())
    yield f"Columns: {', '.join(taken)}."
    if plan["ignored_columns"]:
        yield f"Ignored columns: {', '.join(plan['ignored_columns'])}."
    yield from (f"Warning: {warning}" for warning in plan["warnings"])


def erased_in(plan: Reply) -> list[str]:
    return [each["subject_id"] for each in plan.get("erased", ())]


def erased_lines(subjects: list[str]) -> Iterator[str]:
    if subjects:
        yield f"Warning: Erased earlier, and left out: {', '.join(subjects)}. To bring them back, add --restore-erased."


def total_line(plan: Reply) -> str:
    verbs = ("created", "updated", "deactivated")
    counts = (f"{plan[verb]} {verb if plan['applied'] else 'to ' + verb.removesuffix('d')}" for verb in verbs)
    return f"Gallery {plan['gallery']} ({plan['time_zone']}): {', '.join(counts)}, {plan['unchanged']} unchanged."


def _change_lines(plan: Reply) -> Iterator[str]:
    """Beforehand, all of them. Afterwards, the first ones are enough."""
    shown = plan["changes"][: LISTED if plan["applied"] else None]
    rows = ((each["action"], each["subject_id"], each["display_name"], _differences(each)) for each in shown)
    yield from (f"  {line}" for line in columns(rows))
    if more := len(plan["changes"]) - len(shown):
        yield f"  and {more} more"


def _differences(change: Reply) -> str:
    fields = change["fields"].items()
    if change["action"] == "create":
        return ", ".join(f"{name} {each['after']}" for name, each in fields if name != "display_name")
    return ", ".join(f"{name} {each['before'] or '-'} -> {each['after'] or '-'}" for name, each in fields)
