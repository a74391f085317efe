"""Queues an event for its webhooks in the caller's transaction, so that it is sent if and only if that commits."""

from collections.abc import Callable, Sequence
from functools import partial
from itertools import product

from sqlalchemy import Connection, bindparam, or_, select

from nasion.app.db.database import after_commit
from nasion.app.events.event import Event
from nasion.app.events.tables import deliveries, subscriptions, webhooks

EVERY_TYPE = "*"
SUBSCRIBERS = (
    select(webhooks.c.id)
    .join(subscriptions)
    .where(webhooks.c.disabled_at.is_(None))
    .where(or_(subscriptions.c.event_type == bindparam("type"), subscriptions.c.event_type == EVERY_TYPE))
    .where(or_(webhooks.c.gallery.is_(None), webhooks.c.gallery == bindparam("gallery")))
)
QUEUE = deliveries.insert()


class Outbox:
    def __init__(self) -> None:
        # Both are called after the commit, on its thread, and must neither block nor raise.
        self.on_event: list[Callable[[Event], None]] = []
        self.on_queued: list[Callable[[], object]] = []

    def add(self, connection: Connection, events: Sequence[Event]) -> None:
        """They are of one type, and of one gallery."""
        kind = {"type": events[0].type, "gallery": events[0].data.get("gallery")}
        if wanted_by := connection.scalars(SUBSCRIBERS, kind).all():
            self.queue(connection, events, wanted_by)
        for listener, event in product(self.on_event, events):
            after_commit(connection, partial(listener, event))

    def queue(self, connection: Connection, events: Sequence[Event], webhook_ids: Sequence[str]) -> None:
        due = [
            {"event_id": event.id, "body": event.json(), "due_at": event.timestamp, "expires_at": event.expires_at}
            for event in events
        ]
        connection.execute(QUEUE, [each | {"attempts": 0, "webhook_id": to} for each, to in product(due, webhook_ids)])
        for listener in self.on_queued:
            after_commit(connection, listener)


def unsubscribe_from(connection: Connection, gallery: str) -> None:
    """The gallery's webhooks stay, so that what is queued for them is still sent."""
    own = select(webhooks.c.id).where(webhooks.c.gallery == gallery)
    connection.execute(subscriptions.delete().where(subscriptions.c.webhook_id.in_(own)))
