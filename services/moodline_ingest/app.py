"""The ingest service's application and entry point."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

import anyio.to_thread
from fastapi import FastAPI

from moodline.infra.storage import object_store
from moodline.infra.web.app import HeaderMiddleware, create_web_app, serve_app
from moodline_ingest import routes, tus
from moodline_ingest.body import MAX_CONCURRENT_UPLOADS

EXTRA_THREAD_COUNT = 16  # for requests that do not stream a body


@asynccontextmanager
async def _manage_lifespan(app: FastAPI) -> AsyncIterator[None]:
    anyio.to_thread.current_default_thread_limiter().total_tokens = MAX_CONCURRENT_UPLOADS + EXTRA_THREAD_COUNT
    yield


def create_app() -> FastAPI:
    """Return the ingest application."""
    app = create_web_app(
        "Moodline ingest", "Device enrolment, and the upload of encrypted recordings.", lifespan=_manage_lifespan
    )
    app.include_router(routes.router)
    app.include_router(tus.router)
    app.add_middleware(HeaderMiddleware, headers=tus.HEADERS, path_prefix=tus.PREFIX)
    return app


def main() -> None:
    """Serve the ingest application."""
    object_store.get_client()
    serve_app("ingest", create_app())
