"""The connection to Postgres. A request or a job is one transaction."""

import math
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from uuid import UUID

import psycopg2
from psycopg2.errors import ReadOnlySqlTransaction
from pydantic_core import from_json
from sqlalchemy import Connection, Engine, ExceptionContext, create_engine, event, make_url
from sqlalchemy.engine.interfaces import DBAPIConnection
from sqlalchemy.exc import InvalidatePoolError, OperationalError
from sqlalchemy.orm import Session
from sqlalchemy.pool import ConnectionPoolEntry, PoolProxiedConnection

from moodline.settings import get_settings

# Server-side keepalives release the job locks of a client machine that has disappeared.
SERVER_OPTIONS = "-c timezone=UTC -c tcp_keepalives_idle=30 -c tcp_keepalives_interval=10 -c tcp_keepalives_count=3"

ADVISORY_LOCK_SQL = "SELECT pg_advisory_xact_lock(hashtextextended(%s, 0))"
PING_AFTER_IDLE_S = 0.2


@cache
def get_engine() -> Engine:
    """Return the process's engine for MOODLINE_DATABASE_URL."""
    engine = create_engine(
        make_url(get_settings().get_required("database_url")).set(drivername="postgresql+psycopg2"),
        pool_timeout=10,
        json_deserializer=from_json,
        hide_parameters=True,  # Errors are logged, and parameters can hold personal data.
        connect_args={
            "connect_timeout": 5,
            "options": SERVER_OPTIONS,
            "keepalives_idle": 30,
            "tcp_user_timeout": 60_000,
        },
    )
    event.listen(engine, "handle_error", _convert_read_only_error)
    event.listen(engine, "checkin", _record_checkin_time)
    event.listen(engine, "checkout", _ping_if_idle)
    return engine


def _record_checkin_time(connection: DBAPIConnection | None, record: ConnectionPoolEntry) -> None:
    record.info["used_at"] = time.monotonic()


def _ping_if_idle(connection: DBAPIConnection, record: ConnectionPoolEntry, proxy: PoolProxiedConnection) -> None:
    """Detect a server restart, without adding a round trip to a connection that is in continuous use."""
    if time.monotonic() - record.info.get("used_at", math.inf) > PING_AFTER_IDLE_S:
        try:
            get_engine().dialect.do_ping(connection)
        except psycopg2.Error as error:
            raise InvalidatePoolError from error


def _convert_read_only_error(context: ExceptionContext) -> None:
    """Report a read-only database, such as a full one or a standby, as an outage."""
    error = context.original_exception
    if isinstance(error, ReadOnlySqlTransaction):
        raise OperationalError(None, None, error)


@contextmanager
def open_transaction() -> Iterator[Session]:
    """Yield a session that commits when the context exits, or rolls back on an exception."""
    with Session(get_engine(), expire_on_commit=False) as db, db.begin():
        yield db


def open_autocommit_connection() -> Connection:
    """Return a connection on which each statement commits by itself, in one round trip."""
    return get_engine().connect().execution_options(isolation_level="AUTOCOMMIT")


def acquire_advisory_lock(db: Session, purpose: str, subject: UUID | None = None) -> None:
    """Wait for the lock on (purpose, subject), and hold it until the transaction ends."""
    db.flush()
    db.connection().exec_driver_sql(ADVISORY_LOCK_SQL, (f"{purpose}/{subject}",))
