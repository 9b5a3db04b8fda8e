"""REST routes for the study overview."""

from fastapi import APIRouter

from moodline_records.auth.policy import Database
from moodline_records.recordings.permissions import CanReadRecordings
from moodline_records.study import service
from moodline_records.study.permissions import CanReadStudy
from moodline_records.study.schemas import FailedUpload, StudySummary, WeekCount
from moodline_records.web.pagination import Page, Pagination

router = APIRouter(prefix="/v1/study", tags=["study"])


@router.get("")
def get_study(db: Database, principal: CanReadStudy, weeks: WeekCount = 12) -> StudySummary:
    """Return recording quality by device model, and coverage by week in UTC."""
    return service.summarize_study(db, principal, weeks)


@router.get("/failed-uploads")
def list_failed_uploads(db: Database, principal: CanReadRecordings, pager: Pagination) -> Page[FailedUpload]:
    """List the recordings that ended without a score, except those with no speech."""
    return service.list_failed_uploads(db, principal, pager)
