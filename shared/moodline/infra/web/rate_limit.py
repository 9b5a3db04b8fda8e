"""Rate limits. They are counted in Postgres, so all replicas share them."""

from contextlib import suppress
from datetime import timedelta
from ipaddress import IPv6Address, IPv6Network

from sqlalchemy import delete, func, select
from sqlalchemy.dialects.postgresql import insert

from moodline.db.engine import open_transaction
from moodline.db.models import AttemptCounter
from moodline.infra.crypto.tokens import hash_token
from moodline.infra.web.errors import ApiError

WINDOW = timedelta(minutes=15)
MAX_UNAUTHENTICATED_REQUESTS = 300


def count_attempt(key: str, limit: int) -> None:
    """Count an attempt under key in a separate transaction. Raise ApiError 429 beyond limit in WINDOW."""
    with open_transaction() as db:
        expired = (
            select(AttemptCounter.digest).where(AttemptCounter.until < func.now()).with_for_update(skip_locked=True)
        )
        db.execute(delete(AttemptCounter).where(AttemptCounter.digest.in_(expired)))
        insert_counter = insert(AttemptCounter).values(digest=hash_token(key), count=1, until=func.now() + WINDOW)
        upsert_counter = insert_counter.on_conflict_do_update(
            index_elements=[AttemptCounter.digest], set_={"count": AttemptCounter.count + 1}
        )
        count = db.execute(upsert_counter.returning(AttemptCounter.count)).scalar_one()
    if count > limit:
        raise ApiError(429, "too_many_attempts", "Too many attempts. Try again in 15 minutes.", retry=True)


def reset_attempts(key: str) -> None:
    """Reset the counter of key."""
    with open_transaction() as db:
        db.execute(delete(AttemptCounter).filter_by(digest=hash_token(key)))


def get_source_network(client: str | None) -> str:
    """Return client's address, or for IPv6 its /64, all of which one subscriber can use."""
    with suppress(ValueError):
        address = IPv6Address(client or "")
        return str(address.ipv4_mapped or IPv6Network((int(address), 64), strict=False))
    return str(client)


def count_unauthenticated_request(scope: str, client: str | None) -> None:
    """Count a request with no valid credential, which bounds guessing and the growth of the audit trail.

    Each scope has its own counter, so that a revoked device or a stale script cannot stop its network from signing in.
    """
    count_attempt(f"unauthenticated {scope} {get_source_network(client)}", MAX_UNAUTHENTICATED_REQUESTS)
