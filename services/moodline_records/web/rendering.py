"""Server-rendered pages. They load nothing from another host, and run no script but those in static/."""

from pathlib import Path
from typing import Annotated

from fastapi import Form, Request, Response
from fastapi.responses import FileResponse, HTMLResponse, RedirectResponse
from jinja2 import Environment, FileSystemLoader

from moodline.domain.roles import Role
from moodline.infra.web.errors import ApiError, build_not_found_error
from moodline_records.auth.sessions import compute_csrf_token
from moodline_records.web.template_filters import FILTERS

FormText = Annotated[str, Form(max_length=1000)]
STATIC_FILES = {path.name: path for path in Path(__file__).with_name("static").iterdir()}
HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; style-src 'self'; script-src 'self'; connect-src 'self'; img-src data:; "
        "media-src blob:; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
    ),
    "Referrer-Policy": "no-referrer",
}
MENU = (
    ("/caseload", "Caseload", [Role.CLINICIAN]),
    ("/alerts", "Alerts", [Role.CLINICIAN, Role.ON_CALL]),
    ("/participants", "Participants", [Role.ASSESSOR, Role.COORDINATOR]),
    ("/import", "Import", [Role.CLINICIAN, Role.ASSESSOR]),
    ("/study", "Study", [Role.COORDINATOR, Role.RESEARCHER]),
    ("/annotation", "Annotation", [Role.RESEARCHER]),
    ("/inspect", "Inspect", [Role.INSPECTOR]),
    ("/rate", "Rate", [Role.RATER]),
    ("/accounts", "Accounts", [Role.ADMINISTRATOR]),
    ("/notifications", "Paging", [Role.ADMINISTRATOR]),
    ("/audit", "Audit", [Role.AUDITOR]),
    ("/emergency", "Emergency access", [Role.CLINICIAN]),
)
_templates = Environment(
    loader=FileSystemLoader(sorted(Path(__file__).parents[1].glob("*/templates"))), autoescape=True
)
_templates.filters.update(FILTERS)


def render_page(request: Request, template: str, status: int = 200, /, **content: object) -> Response:
    """Render `template`.html, from any package's templates directory, with content as its variables."""
    content |= {"viewer": getattr(request.state, "viewer", None), "csrf": compute_csrf_token(request), "menu": MENU}
    content |= {"path": request.url.path, "query": dict(request.query_params)}
    return HTMLResponse(_templates.get_template(f"{template}.html").render(**content), status, HEADERS)


async def serve_static_file(name: str) -> Response:
    """Return a file of the static directory."""
    if name not in STATIC_FILES:
        raise build_not_found_error("file")
    return FileResponse(STATIC_FILES[name])


def redirect_to(url: str) -> Response:
    """Return a redirect that the browser follows with GET."""
    return RedirectResponse(url, 303)


def render_error_page(request: Request, error: ApiError) -> Response:
    """Return the page that explains error, or for a 401, a redirect to the sign-in page."""
    if error.status == 401:
        return redirect_to("/sign-in")
    return render_page(request, "error", error.status, problem=str(error))
