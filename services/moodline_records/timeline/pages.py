"""A participant's timeline page, their list of calls, and the page of one call."""

from datetime import timedelta
from typing import Annotated
from uuid import UUID

from fastapi import APIRouter, Form, Query, Request, Response

from moodline.domain.switches import get_speech_alert_switch
from moodline_records.alerts import service as alerts_service
from moodline_records.auth.policy import Database
from moodline_records.caseload.monitoring import find_monitoring_gaps
from moodline_records.participants import service as participants_service
from moodline_records.recordings import service as recordings_service
from moodline_records.recordings.permissions import CanCorrectRecording, CanRetryRecording
from moodline_records.recordings.schemas import RecordingChange
from moodline_records.timeline import service
from moodline_records.timeline.chart import USUAL_SDS, Z_90_PERCENT
from moodline_records.timeline.permissions import CanReadTimeline
from moodline_records.web.pagination import Pager
from moodline_records.web.rendering import redirect_to, render_page

router = APIRouter(prefix="/participants/{participant_id}", include_in_schema=False)


@router.get("")
def show_participant(
    participant_id: UUID,
    request: Request,
    db: Database,
    principal: CanReadTimeline,
    days: Annotated[int, Query(ge=7, le=36_500)] = 90,
) -> Response:
    """Show the chart of the last `days` days, with its alerts."""
    overview = service.build_overview(db, principal, participant_id, timedelta(days))
    return render_page(
        request,
        "timeline",
        **vars(overview),
        participant=participants_service.get_participant(db, principal, participant_id),
        days=days,
        alerts=alerts_service.list_participant_alerts(db, principal, participant_id, overview.chart.start),
        monitoring_gaps=find_monitoring_gaps(db, [participant_id])[participant_id].causes,
        switch=get_speech_alert_switch(db),
        usual_sds=USUAL_SDS,
        interval=Z_90_PERCENT,
    )


@router.get("/calls")
def show_calls(
    participant_id: UUID,
    request: Request,
    db: Database,
    principal: CanReadTimeline,
    after: Annotated[str | None, Query(max_length=2000)] = None,
) -> Response:
    """Show the participant's calls, newest first."""
    return render_page(
        request,
        "calls",
        participant=participants_service.get_participant(db, principal, participant_id),
        page=service.get_timeline(db, principal, participant_id, Pager(50, after, "descending")),
    )


@router.get("/calls/{id}")
def show_call(participant_id: UUID, id: UUID, request: Request, db: Database, principal: CanReadTimeline) -> Response:
    """Show one call's scores and quality."""
    return render_page(
        request,
        "call",
        **vars(service.get_call_details(db, principal, participant_id, id)),
        participant=participants_service.get_participant(db, principal, participant_id),
        interval=Z_90_PERCENT,
    )


@router.post("/calls/{id}/exclude")
def submit_exclusion(
    participant_id: UUID, id: UUID, db: Database, principal: CanCorrectRecording, excluded: Annotated[bool, Form()]
) -> Response:
    """Exclude a call, or count it again."""
    recordings_service.correct_recording(db, principal, participant_id, id, RecordingChange(excluded=excluded))
    return redirect_to(f"/participants/{participant_id}/calls/{id}")


@router.post("/calls/{id}/retry")
def submit_retry(
    participant_id: UUID, id: UUID, db: Database, principal: CanRetryRecording, back: Annotated[str, Form()] = ""
) -> Response:
    """Run a call through the workers again."""
    recordings_service.retry_recording(db, principal, participant_id, id)
    return redirect_to("/study#failed" if back == "study" else f"/participants/{participant_id}/calls/{id}")
