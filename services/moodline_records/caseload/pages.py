"""The caseload page, and the redirect to each role's first page."""

from itertools import pairwise
from typing import Annotated

from fastapi import APIRouter, Depends, Request, Response

from moodline.db.models import get_utc_now
from moodline.domain.roles import Role
from moodline.settings import get_settings
from moodline_records.accounts.permissions import CanReadOwnAccount
from moodline_records.auth.policy import Database
from moodline_records.caseload import service
from moodline_records.caseload.permissions import CanReadCaseload
from moodline_records.caseload.schemas import CaseloadQuery, DayScore
from moodline_records.web.rendering import redirect_to, render_page

router = APIRouter(include_in_schema=False)
HOME_PAGES = {
    Role.CLINICIAN: "/caseload",
    Role.ON_CALL: "/alerts",
    Role.ASSESSOR: "/participants",
    Role.COORDINATOR: "/participants",
    Role.RESEARCHER: "/study",
    Role.RATER: "/rate",
    Role.INSPECTOR: "/inspect",
}
SPARKLINE_WIDTH = 130
SPARKLINE_HEIGHT = 40
PIXELS_PER_SD = 3
MAX_DRAWN_SCORE = 6


def _build_sparkline(trend: list[DayScore]) -> list[list[tuple[int, int]]]:
    """Return the trend's polylines in pixels, split at each gap between calls."""
    polylines: list[list[tuple[int, int]]] = []
    for previous, current in pairwise([trend[0], *trend]):
        if not polylines or (current.day - previous.day).days > get_settings().no_calls_days:
            polylines.append([])
        x = (SPARKLINE_WIDTH - 3) * (1 - (get_utc_now().date() - current.day) / service.TREND_PERIOD)
        y = SPARKLINE_HEIGHT / 2 - PIXELS_PER_SD * min(max(current.score, -MAX_DRAWN_SCORE), MAX_DRAWN_SCORE)
        polylines[-1].append((round(x), round(y)))
    return polylines


@router.get("/")
def redirect_to_home(principal: CanReadOwnAccount) -> Response:
    """Redirect to the first page of the caller's role."""
    return redirect_to(next((path for role, path in HOME_PAGES.items() if role in principal.roles), "/account"))


@router.get("/caseload")
def show_caseload(
    request: Request, db: Database, principal: CanReadCaseload, query: Annotated[CaseloadQuery, Depends()]
) -> Response:
    """Show the caseload."""
    caseload = service.list_caseload(db, principal, query)
    return render_page(request, "caseload", caseload=caseload, filters=query, build_sparkline=_build_sparkline)
