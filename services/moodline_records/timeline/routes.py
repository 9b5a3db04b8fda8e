"""The REST route for a participant's timeline."""

from datetime import date
from typing import Annotated
from uuid import UUID

from fastapi import APIRouter, Query

from moodline.audio.options import PIPELINE_REVISION
from moodline.infra.web.errors import Line
from moodline_records.auth.policy import Database
from moodline_records.timeline import service
from moodline_records.timeline.permissions import CanReadTimeline
from moodline_records.timeline.schemas import TimelinePage
from moodline_records.web.pagination import Pagination

router = APIRouter(prefix="/v1/participants/{participant_id}/timeline", tags=["timeline"])


@router.get("")
def get_timeline(
    participant_id: UUID,
    db: Database,
    principal: CanReadTimeline,
    pager: Pagination,
    since: date | None = None,
    model_version: Line | None = None,
    pipeline_revision: Annotated[int | None, Query(ge=1, le=PIPELINE_REVISION)] = None,
) -> TimelinePage:
    """List every call in time order, with its scores or the reason that it has none.

    Pass the first page's `model_version` with later pages. An earlier version shows its last scores, and
    so does an earlier `pipeline_revision`, which is the number at the start of `pipeline_version`.
    """
    return service.get_timeline(db, principal, participant_id, pager, since, model_version, pipeline_revision)
