"""The errors that mean a server or a key is unavailable, and so are no fault of a job or a request."""

from sqlalchemy import exc

from moodline.infra.crypto.keys import KeyUnavailableError
from moodline.infra.storage import object_store

OUTAGES = (
    object_store.StoreUnavailableError,
    KeyUnavailableError,
    exc.OperationalError,
    exc.InterfaceError,
    exc.TimeoutError,
)
