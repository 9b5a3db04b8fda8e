"""Serve the baseline for the ingest benchmark: a route that stores an object and inserts a row, with no validation."""

from collections.abc import Iterator
from uuid import UUID

import anyio
import uvicorn
from fastapi import FastAPI, Request
from sqlalchemy import create_engine, text

from moodline.db.engine import get_engine
from moodline.infra.storage import object_store
from moodline.infra.storage.streams import open_chunk_reader
from moodline.settings import get_settings

app = FastAPI()
# The same database, with SQLAlchemy's default options instead of Moodline's.
default_engine = create_engine(get_engine().url)


@app.put("/v1/recordings/{recording_id}")
def put_recording(recording_id: UUID, request: Request) -> None:
    """Stream the request body to the object store, and insert recording_id into a table."""
    object_store.get_client().put_object(
        get_settings().s3_bucket,
        f"baseline/{recording_id}",
        open_chunk_reader(_iterate_body(request)),
        int(request.headers["content-length"]),
        part_size=object_store.PART_BYTES,
    )
    with default_engine.begin() as connection:
        connection.execute(text("INSERT INTO baseline_uploads VALUES (:id)"), {"id": recording_id})


def _iterate_body(request: Request) -> Iterator[bytes]:
    """Yield the chunks of the request body in a worker thread."""
    stream = request.stream()
    while chunk := anyio.from_thread.run(stream.__anext__):
        yield chunk


def main() -> None:
    """Create the table, and serve on loopback at MOODLINE_PORT."""
    with default_engine.begin() as connection:
        connection.execute(text("CREATE TABLE baseline_uploads (id uuid PRIMARY KEY)"))
    uvicorn.run(app, port=get_settings().port, log_level="warning")


if __name__ == "__main__":
    main()
