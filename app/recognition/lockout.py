"""Limits on failed attempts. Callers hold the row's lock, so they hold across replicas and parallel requests."""

from datetime import datetime, timedelta
from math import ceil

from sqlalchemy import Connection, bindparam, select

from nasion.app.base.clock import SKEW, now
from nasion.app.base.problem import Problem
from nasion.app.db.database import Database
from nasion.app.recognition.tables import identify_failures

# NIST SP 800-63B, on biometrics.
FREE_FAILURES, MOST_FAILURES = 5, 50
WAIT = timedelta(seconds=30)
ASK_AGAIN = timedelta(hours=1)
MINUTE = timedelta(minutes=1)

FORGIVEN_AT = select(identify_failures.c.forgiven_at).where(identify_failures.c.key_id == bindparam("key_id"))


class LockedOut(Problem):
    def __init__(self, cause: str, at: datetime, wait: timedelta | None) -> None:
        """Without a `wait`, only an admin can lift it."""
        seconds = ceil((wait or ASK_AGAIN).total_seconds())
        self.until = at + wait if wait else None
        detail = f"{cause} Try again in {seconds} s." if wait else f"{cause} An admin must unlock it."
        super().__init__(429, "locked_out", detail, headers={"Retry-After": str(seconds)}, locked_until=self.until)


def subject_lockout(failures: int, last_failed_at: datetime | None, at: datetime) -> LockedOut | None:
    if failures >= MOST_FAILURES:
        return LockedOut("Too many verifications of this subject failed.", at, None)
    if failures >= FREE_FAILURES and last_failed_at and last_failed_at - SKEW <= at < last_failed_at + WAIT:
        cause = "Several verifications of this subject failed in a row."
        return LockedOut(cause, at, min(WAIT, last_failed_at + WAIT - at))
    return None


def key_lockout(
    database: Database, connection: Connection, key_id: str, failed: bool, per_minute: int
) -> LockedOut | None:
    """Counts an identification. A key may fail `per_minute` times at once, and then as often in each minute.

    A match forgives nothing, or the people of a busy door would keep an attacker's tries coming.
    """
    database.lock(connection, f"identify {key_id}")
    at, cost = now(), MINUTE / per_minute
    earlier = connection.scalar(FORGIVEN_AT, {"key_id": key_id}) or at
    forgiven_at = (earlier if at < earlier <= at + MINUTE + SKEW else at) + cost
    if forgiven_at > at + MINUTE:
        return LockedOut("Too many identifications with this key named nobody.", at, forgiven_at - at - MINUTE)
    if failed:
        row = database.insert(identify_failures).values(key_id=key_id, forgiven_at=forgiven_at)
        connection.execute(row.on_conflict_do_update(index_elements=["key_id"], set_={"forgiven_at": forgiven_at}))
    return None
