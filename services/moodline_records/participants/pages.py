"""The pages that list and add participants."""

from collections.abc import Mapping
from typing import Annotated

from fastapi import APIRouter, Form, Query, Request, Response
from pydantic import ValidationError
from sqlalchemy.orm import Session

from moodline.errors import MoodlineError
from moodline.infra.web.errors import build_validation_error
from moodline.tabular.time_zones import list_time_zones
from moodline_records.auth.audit_scope import get_audit_scope
from moodline_records.auth.policy import Database
from moodline_records.auth.principal import Principal
from moodline_records.participants import service
from moodline_records.participants.permissions import CanCreateParticipant, CanListParticipants
from moodline_records.participants.schemas import ParticipantCreate
from moodline_records.web.pagination import Pagination
from moodline_records.web.rendering import FormText, redirect_to, render_page

router = APIRouter(prefix="/participants", include_in_schema=False)


def _render_form(
    request: Request, db: Session, principal: Principal, fields: Mapping[str, object], problem: str | None = None
) -> Response:
    return render_page(
        request,
        "new_participant",
        zones=sorted(list_time_zones()),
        colleagues=service.list_team_candidates(db, principal),
        fields=fields,
        problem=problem,
    )


@router.get("")
def show_participants(
    request: Request,
    db: Database,
    principal: CanListParticipants,
    pager: Pagination,
    search: Annotated[str, Query(max_length=200)] = "",
    without_clinician: bool = False,
) -> Response:
    """Show the visible participants."""
    code_part = search.strip() if search.isprintable() else None
    return render_page(
        request,
        "participants",
        page=service.list_participants(db, principal, pager, code_part=code_part, without_clinician=without_clinician),
        search=search,
        without_clinician=without_clinician,
        unassigned_count=service.count_without_clinician(db, principal),
    )


@router.get("/new")
def show_new_participant(request: Request, db: Database, principal: CanCreateParticipant) -> Response:
    """Show the form that adds a participant."""
    return _render_form(request, db, principal, {})


@router.post("/new")
def add_participant(
    request: Request,
    db: Database,
    principal: CanCreateParticipant,
    code: FormText = "",
    name: FormText = "",
    record_number: FormText = "",
    time_zone: FormText = "",
    care_team: Annotated[list[str] | None, Form()] = None,
) -> Response:
    """Add a participant, or show the form again with the problem."""
    fields = {
        "code": code,
        "name": name,
        "record_number": record_number,
        "time_zone": time_zone,
        "care_team": care_team,
    }
    try:
        body = ParticipantCreate.model_validate({field: value for field, value in fields.items() if value})
        participant = service.create_participant(db, principal, body)
    except (ValidationError, MoodlineError) as error:
        db.rollback()
        get_audit_scope(db).outcome = "invalid"
        problem = build_validation_error(error.errors()) if isinstance(error, ValidationError) else error
        return _render_form(request, db, principal, fields, str(problem))
    return redirect_to(f"/participants/{participant.id}/enrolment")
