"""Registering webhooks."""

import base64
import secrets
from datetime import datetime, timedelta
from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Field, HttpUrl
from sqlalchemy import Connection, Row, func, select

from nasion.app.api.dependencies import Opened
from nasion.app.api.guard import Owner, api_router
from nasion.app.api.paging import Page, Paging
from nasion.app.base.clock import new_id, now
from nasion.app.base.input_types import Label
from nasion.app.base.problem import Problem
from nasion.app.crypto.vault import Damaged
from nasion.app.events.event import EVENT_TYPE, Event
from nasion.app.events.outbox import EVERY_TYPE
from nasion.app.events.tables import DAMAGED_WEBHOOK, deliveries, subscriptions, webhooks
from nasion.app.runtime.runtime import Runtime

router = api_router("Webhooks")
PING_LIFE = timedelta(minutes=1)
EventType = Annotated[str, Field(pattern=EVENT_TYPE, examples=["verify"])]


class WebhookRequest(BaseModel):
    model_config = ConfigDict(extra="forbid")

    url: HttpUrl
    events: Annotated[list[EventType], Field(min_length=1, max_length=100)] | None = Field(
        None, description="The types of event to send. Null for all."
    )
    gallery: Label | None = Field(None, description="Send only this gallery's events.")


class Webhook(BaseModel):
    id: str
    url: str
    events: list[str] | None
    gallery: str | None
    created_at: datetime
    pending: int = Field(description="Events that wait to be sent.")
    last_attempt_at: datetime | None
    last_error: str | None = Field(description="Why the last attempt failed. Null if it succeeded.")
    paused_until: datetime | None = Field(description="The end of the last pause that the receiver asked for.")
    disabled_at: datetime | None = Field(description="When the receiver answered 410. It gets no events until a ping.")


class NewWebhook(Webhook):
    secret: str = Field(description="Verifies the signatures. Shown this once.")


class QueuedEvent(BaseModel):
    event_id: str


def _shown(connection: Connection, runtime: Runtime, row: Row[*tuple[Any, ...]]) -> Webhook:
    types = sorted(connection.scalars(select(subscriptions.c.event_type).filter_by(webhook_id=row.id)))
    derived: dict[str, object] = {
        "events": None if types == [EVERY_TYPE] else types,
        "pending": connection.scalar(select(func.count()).where(deliveries.c.webhook_id == row.id)),
    }
    try:
        derived["url"] = runtime.vault.open(webhooks.c.url, row.url, row.id).decode()
    except Damaged:
        derived |= {"url": "", "last_error": DAMAGED_WEBHOOK}
    return Webhook.model_validate(row._asdict() | derived)


def _find(connection: Connection, webhook_id: str) -> Row[*tuple[Any, ...]]:
    if row := connection.execute(select(webhooks).filter_by(id=webhook_id)).first():
        return row
    raise Problem(404, "unknown_webhook", "No webhook has this id. GET /v1/webhooks lists them.")


@router.post("/webhooks", status_code=201)
def create_webhook(request: WebhookRequest, caller: Owner, runtime: Opened) -> NewWebhook:
    webhook_id, secret = new_id(), f"whsec_{base64.b64encode(secrets.token_bytes(32)).decode()}"
    with runtime.database.write() as connection:
        seal = runtime.vault.sealer(connection)
        connection.execute(
            webhooks.insert().values(
                id=webhook_id,
                url=seal(webhooks.c.url, str(request.url).encode(), webhook_id),
                secret=seal(webhooks.c.secret, secret.encode(), webhook_id),
                gallery=request.gallery,
                created_at=now(),
            )
        )
        types = set(request.events or [EVERY_TYPE])
        connection.execute(subscriptions.insert(), [{"webhook_id": webhook_id, "event_type": kind} for kind in types])
        runtime.audit.record(
            connection, caller, "webhook.created", details={"id": webhook_id, "host": request.url.host}
        )
        return NewWebhook(secret=secret, **_shown(connection, runtime, _find(connection, webhook_id)).model_dump())


@router.get("/webhooks")
def list_webhooks(caller: Owner, runtime: Opened, paging: Paging) -> Page[Webhook]:
    with runtime.database.read() as connection:
        return paging.fetch(connection, select(webhooks), webhooks.c.id, lambda row: _shown(connection, runtime, row))


@router.get("/webhooks/{webhook_id}")
def get_webhook(webhook_id: str, caller: Owner, runtime: Opened) -> Webhook:
    with runtime.database.read() as connection:
        return _shown(connection, runtime, _find(connection, webhook_id))


@router.delete("/webhooks/{webhook_id}", status_code=204)
def delete_webhook(webhook_id: str, caller: Owner, runtime: Opened) -> None:
    with runtime.database.write(erases=True) as connection:
        _find(connection, webhook_id)
        connection.execute(webhooks.delete().filter_by(id=webhook_id))
        connection.execute(deliveries.delete().filter_by(webhook_id=webhook_id))
        runtime.audit.record(connection, caller, "webhook.deleted", details={"id": webhook_id})


@router.post("/webhooks/{webhook_id}/ping", status_code=202)
def ping_webhook(webhook_id: str, caller: Owner, runtime: Opened) -> QueuedEvent:
    """Sends a `ping` event to this webhook alone, even if it was paused or disabled, which ends that.

    Its `last_error` then tells how that went.
    """
    event = Event(new_id(), "ping", now(), now() + PING_LIFE, {})
    with runtime.database.write() as connection:
        if _find(connection, webhook_id).disabled_at:
            runtime.audit.record(connection, caller, "webhook.enabled", details={"id": webhook_id})
        connection.execute(webhooks.update().filter_by(id=webhook_id).values(paused_until=None, disabled_at=None))
        runtime.outbox.queue(connection, [event], [webhook_id])
    return QueuedEvent(event_id=event.id)
