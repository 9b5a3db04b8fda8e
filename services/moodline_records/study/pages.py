"""The study overview page."""

from fastapi import APIRouter, Request, Response

from moodline.domain.reanalysis import measure_reanalysis_progress
from moodline.domain.roles import Role
from moodline_records.auth.policy import Database
from moodline_records.exports import service as exports_service
from moodline_records.models import service as models_service
from moodline_records.mood_models import service as mood_models_service
from moodline_records.study import service
from moodline_records.study.permissions import CanReadStudy
from moodline_records.study.schemas import WeekCount
from moodline_records.web.pagination import Pager, Pagination
from moodline_records.web.rendering import render_page

router = APIRouter(prefix="/study", include_in_schema=False)


@router.get("")
def show_study(
    request: Request, db: Database, principal: CanReadStudy, pager: Pagination, weeks: WeekCount = 12
) -> Response:
    """Show the overview. Each section is shown only to a role that may read it over REST."""
    context: dict[str, object] = {"study": service.summarize_study(db, principal, weeks), "weeks": weeks}
    context["reanalysis"] = measure_reanalysis_progress(db)
    if Role.COORDINATOR in principal.roles:
        context["failed"] = service.list_failed_uploads(db, principal, Pager(25, pager.after, "descending"))
    if Role.RESEARCHER in principal.roles:
        context["models"] = models_service.list_models(db, Pager(order="descending")).items
        context["mood_models"] = mood_models_service.list_mood_models(db, Pager(order="descending")).items
        context["exports"] = exports_service.list_exports(db)
    return render_page(request, "study", **context)
