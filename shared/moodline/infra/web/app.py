"""The application and server of both web services, with uniform errors, body limits and health checks."""

import asyncio
import gc
import logging
from collections.abc import Mapping
from functools import partial
from http import HTTPStatus
from importlib.metadata import version

import uvicorn
from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from sqlalchemy import select
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp, Lifespan, Message, Receive, Scope, Send

from moodline.db.engine import open_transaction
from moodline.errors import MoodlineError
from moodline.infra.crypto.keys import load_keys
from moodline.infra.jobs.broker import announce_service
from moodline.infra.observability import metrics, probes
from moodline.infra.outages import OUTAGES
from moodline.infra.storage import object_store
from moodline.infra.web.errors import ApiError, ErrorReply, build_validation_error
from moodline.settings import get_settings
from moodline.transport_security import is_loopback

MAX_JSON_BYTES = 64 << 10
HEALTH_PATHS = ("/healthz", "/readyz")
log = logging.getLogger(__name__)


def _convert_to_api_error(error: Exception) -> ApiError:
    match error:
        case ApiError():
            return error
        case RequestValidationError():
            return build_validation_error(error.errors())
        case HTTPException():
            code = "too_large" if error.status_code == 413 else HTTPStatus(error.status_code).name.lower()
            return ApiError(error.status_code, code, str(error.detail))
    if isinstance(error, OUTAGES):
        log.warning("request.postponed", extra={"error": type(error).__name__})
        return ApiError(503, "unavailable", "Storage is not available. Try again later.", retry=True)
    if isinstance(error, MoodlineError):
        return ApiError(422, "invalid", str(error))
    return ApiError(500, "internal", "The server failed. Try again later.", retry=True)


async def _handle_error(request: Request, error: Exception) -> Response:
    api_error = _convert_to_api_error(error)
    render_error = getattr(request.app.state, "render_error", None)
    metrics.REJECTIONS.labels(api_error.code).inc()
    return (render_error and render_error(request, api_error)) or api_error.to_response(getattr(error, "headers", None))


class HeaderMiddleware:
    """Middleware that adds headers to every response under path_prefix, errors included."""

    def __init__(self, app: ASGIApp, headers: Mapping[str, str], path_prefix: str = "/") -> None:
        self.app = app
        self.path_prefix = path_prefix
        self.headers = [(name.lower().encode(), value.encode()) for name, value in headers.items()]

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        """Handle one ASGI request."""

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                message["headers"] = [*message["headers"], *self.headers]
            await send(message)

        await self.app(
            scope, receive, send_with_headers if scope.get("path", "").startswith(self.path_prefix) else send
        )


class _App(FastAPI):
    requires_https = False

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        """Require HTTPS if configured, and convert the framework's plain-text 413 response to JSON."""
        is_replaced = False

        async def send_json_errors(message: Message) -> None:
            nonlocal is_replaced
            if message.get("status") == 413 and (b"content-type", b"application/json") not in message["headers"]:
                is_replaced = True
                await ApiError(413, "too_large", "The request's body is too large.").to_response()(scope, receive, send)
            if not is_replaced:
                await send(message)

        if self.requires_https and scope.get("scheme") == "http" and scope["path"] not in HEALTH_PATHS:
            return await ApiError(403, "needs_https", "Use HTTPS, through the proxy.").to_response()(
                scope, receive, send
            )
        return await super().__call__(scope, receive, send_json_errors)


def create_web_app(title: str, description: str, lifespan: Lifespan[FastAPI] | None = None) -> FastAPI:
    """Return an application with the shared error handlers, security headers and health routes."""
    app = _App(
        title=title,
        description=description,
        version=version("moodline"),
        docs_url=None,  # the stock pages load scripts from another host
        redoc_url=None,
        responses={status: {"model": ErrorReply} for status in ("4XX", "5XX")},
        max_body_size=MAX_JSON_BYTES,
        telemetry={"tracing": False, "metrics": False, "logs": False, "auto_configure": False},
        lifespan=lifespan,
    )
    for error_class in (MoodlineError, RequestValidationError, HTTPException, *OUTAGES, Exception):
        app.add_exception_handler(error_class, _handle_error)
    app.add_middleware(
        HeaderMiddleware,
        headers={
            "Cache-Control": "no-store",
            "X-Content-Type-Options": "nosniff",
            "Strict-Transport-Security": "max-age=31536000",
        },
    )
    app.get("/healthz", tags=["health"], name="alive")(check_liveness)
    app.get("/readyz", tags=["health"], name="ready")(check_readiness)
    return app


async def check_liveness() -> dict[str, str]:
    """Report that the process responds."""
    return {"status": "alive"}


def check_readiness() -> dict[str, str]:
    """Report that the database and the object store respond."""
    with open_transaction() as db:
        db.execute(select(1))
    object_store.check_bucket()
    return {"status": "ready"}


async def _send_heartbeat(name: str) -> None:
    probes.record_heartbeat()
    # In a thread, so that a hung Redis does not block the event loop.
    asyncio.get_running_loop().run_in_executor(None, announce_service, name)


def serve_app(name: str, app: FastAPI) -> None:
    """Serve app until SIGTERM. Raise MoodlineError if it would be exposed without TLS."""
    settings = get_settings()
    load_keys("audit")
    if not (is_loopback(settings.host) or settings.tls_certificate_file or settings.proxies):
        raise MoodlineError("Beyond loopback, set MOODLINE_TLS_CERTIFICATE_FILE and _KEY_FILE, or MOODLINE_PROXIES.")
    if isinstance(app, _App):
        app.requires_https = bool(settings.proxies)  # Only a declared proxy can report that a request used HTTPS.
    gc.freeze()  # Otherwise each full collection touches every imported object.
    options = uvicorn.Config(
        app,
        host=settings.host,
        port=settings.port,
        ssl_certfile=settings.tls_certificate_file,
        ssl_keyfile=settings.tls_certificate_file and settings.get_required("tls_key_file"),
        forwarded_allow_ips=settings.proxies,
        timeout_graceful_shutdown=20,
        callback_notify=partial(_send_heartbeat, name),
        timeout_notify=int(settings.sweep_s),
        log_config=None,
        access_log=False,  # paths hold ids and one-time links
        server_header=False,
    )
    uvicorn.Server(options).run()
