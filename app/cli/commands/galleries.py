"""`nasion galleries`."""

from functools import partial
from typing import TYPE_CHECKING, Annotated

import typer

from nasion.app.cli import transfer
from nasion.app.cli.options import SERVICE_PANEL, AsJson, Yes, given, grouped, service
from nasion.app.cli.output import confirm, echo, report, report_list, report_members
from nasion.app.client.reply import Reply

if TYPE_CHECKING:
    from nasion.app.client.connection import Client

cli = typer.Typer()
galleries = typer.Typer(help="List, show, create, edit, delete, export and import galleries.", no_args_is_help=True)
cli.add_typer(galleries, name="galleries", rich_help_panel=SERVICE_PANEL)
Name = Annotated[str, typer.Argument(help="Its name.")]


@galleries.command("list")
@grouped(client=service)
def list_galleries(client: "Client", as_json: AsJson = False) -> None:
    """List the galleries."""
    members = ("name", "model", "subjects", "max_fmr", "max_fpir", "time_zone")
    report_list(as_json, client.items("galleries"), members, lambda each: [each[member] for member in members])


@galleries.command("show")
@grouped(client=service)
def show_gallery(client: "Client", name: Name, as_json: AsJson = False) -> None:
    """Show a gallery's settings, and what it has learned of its site."""
    report_members(as_json, client.call("GET", "galleries", name))


@galleries.command("learn")
@grouped(client=service)
def learn_site(
    client: "Client",
    name: Name,
    on: Annotated[bool, typer.Option("--on/--off", help="Off forgets the site, until it is on again.")] = True,
    as_json: AsJson = False,
) -> None:
    """Turn the learning of a gallery's site on or off."""
    report_members(as_json, client.call("PATCH", "galleries", name, json={"learn_site": on}))


@galleries.command("retain")
@grouped(client=service)
def retain_subjects(
    client: "Client",
    name: Name,
    days: Annotated[int, typer.Option(min=0, help="Erase subjects unused for this long. 0 keeps them all.")],
    yes: Yes = False,
    as_json: AsJson = False,
) -> None:
    """Set how long a gallery keeps unused subjects."""
    from nasion.app.client.connection import Refusal

    change = partial(client.call, "PATCH", "galleries", name, json={"retention_days": days or None})
    try:
        changed = change()
    except Refusal as refusal:
        if refusal.code != "would_erase":
            raise
        count = refusal.problem["subjects"]
        echo(f"This erases {count} of the subjects in {name}.", err=True)
        confirm(yes, "Go ahead?")
        changed = change(params={"confirm_erasure": count})
    report_members(as_json, changed)


def gallery_options(
    model: Annotated[str | None, typer.Option("--model", "-m", help="One of the service's models.")] = None,
    max_fmr: Annotated[float | None, typer.Option(help="The false match rate to hold, as a fraction.")] = None,
    max_fpir: Annotated[float | None, typer.Option(help="The share of strangers that identify may name.")] = None,
    time_zone: Annotated[str | None, typer.Option(help="Such as Europe/Berlin. Dates set earlier do not move.")] = None,
    require_consent: Annotated[bool | None, typer.Option(help="Enrolment needs a consent reference.")] = None,
) -> Reply:
    rates = {"max_fmr": max_fmr, "max_fpir": max_fpir}
    return given({"model": model, **rates, "time_zone": time_zone, "require_consent": require_consent})


@galleries.command("create")
@grouped(settings=gallery_options, client=service)
def create_gallery(client: "Client", settings: Reply, name: Name, as_json: AsJson = False) -> None:
    """Create a gallery."""
    made = client.call("POST", "galleries", json={"name": name, **settings})
    report(as_json, made, f"Created the gallery {made['name']}, with the model {made['model']}.")


@galleries.command("update")
@grouped(settings=gallery_options, client=service)
def update_gallery(client: "Client", settings: Reply, name: Name, as_json: AsJson = False) -> None:
    """Change the settings that are given."""
    report_members(as_json, client.call("PATCH", "galleries", name, json=settings))


@galleries.command("delete")
@grouped(client=service)
def delete_gallery(client: "Client", name: Name, yes: Yes = False, as_json: AsJson = False) -> None:
    """Erase a gallery with all its subjects."""
    confirm(yes, f"Erase {name} and its {client.call('GET', 'galleries', name)['subjects']} subjects?")
    client.call("DELETE", "galleries", name)
    report(as_json, {"deleted": name}, f"Erased {name}.")


galleries.add_typer(transfer.cli)
