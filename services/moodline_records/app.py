"""The records service's application and entry point."""

from importlib import import_module
from importlib.util import find_spec

from fastapi import FastAPI, Request, Response

from moodline.infra.crypto.field_encryption import load_records_keys
from moodline.infra.storage import object_store
from moodline.infra.web.app import create_web_app, serve_app
from moodline.infra.web.errors import ApiError
from moodline.settings import get_settings
from moodline.transport_security import require_secure_url
from moodline_records.auth.policy import collect_access_policies
from moodline_records.fhir.resources import build_operation_outcome
from moodline_records.web.rendering import render_error_page, serve_static_file

# Each domain has routes.py. Those that have pages.py too are found by that file.
DOMAINS = (
    "accounts",
    "participants",
    "consent",
    "devices",
    "assessments",
    "imports",
    "recordings",
    "timeline",
    "caseload",
    "alerts",
    "models",
    "mood_models",
    "annotation",
    "study",
    "exports",
    "fhir",
    "emergency",
    "erasures",
    "audit",
    "notifications",
)


def _render_error(request: Request, error: ApiError) -> Response | None:
    if request.url.path.startswith("/fhir"):
        return build_operation_outcome(error)
    return render_error_page(request, error) if "text/html" in request.headers.get("accept", "") else None


def create_app() -> FastAPI:
    """Return the records application. Raise MoodlineError if a route has no access policy."""
    app = create_web_app("Moodline records", "Participants, their ratings and their scores. It diagnoses nothing.")
    app.state.render_error = _render_error
    for file_name in ("routes", "pages"):
        for package in ("auth", *DOMAINS):
            module_name = f"moodline_records.{package}.{file_name}"
            if find_spec(module_name):
                app.include_router(import_module(module_name).router)
    app.get("/static/{name}", include_in_schema=False)(serve_static_file)
    collect_access_policies(app)
    return app


def main() -> None:
    """Check the settings and keys, then serve the records application."""
    load_records_keys()
    object_store.get_client()
    require_secure_url(get_settings().get_required("public_url"))
    serve_app("records", create_app())
