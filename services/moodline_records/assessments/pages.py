"""The pages for assessments. They show no speech score, so that an assessor stays blind."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated
from uuid import UUID

from fastapi import APIRouter, Depends, Form, Request, Response
from sqlalchemy.orm import Session

from moodline.assessments.tables.columns import ITEMS, SCALES
from moodline.db.models import Assessment, get_utc_now
from moodline.infra.web.errors import ApiError
from moodline_records.accounts.service import load_account_names
from moodline_records.assessments import form, service
from moodline_records.assessments.permissions import (
    CanCorrectAssessment,
    CanCreateAssessment,
    CanReadAssessments,
    CanRetractAssessment,
)
from moodline_records.assessments.schemas import AssessmentCorrection, AssessmentOut
from moodline_records.auth.audit_scope import get_audit_scope
from moodline_records.auth.policy import Database
from moodline_records.auth.principal import Principal
from moodline_records.participants import service as participants_service
from moodline_records.web.pagination import Pager, Pagination
from moodline_records.web.rendering import redirect_to, render_page

router = APIRouter(prefix="/participants/{participant_id}/assessments", include_in_schema=False)


async def _read_form(request: Request) -> form.Fields:
    submitted = await request.form()
    return {name: str(submitted.get(name, "")).strip().replace("\r\n", "\n") for name in form.LABELS}


SubmittedFields = Annotated[form.Fields, Depends(_read_form)]


@dataclass(frozen=True)
class _FormPage:
    """Renders the assessment form of one request."""

    request: Request
    db: Session
    principal: Principal
    participant_id: UUID

    def render_form(
        self,
        fields: form.Fields,
        assessment: Assessment | None,
        problem: str | None = None,
        changes: Sequence[str] = (),
    ) -> Response:
        """Return the form with fields filled in, as a correction of assessment if there is one."""
        versions = []
        if assessment:
            pager = Pager(order="descending")
            versions = service.list_versions(self.db, self.principal, self.participant_id, assessment.id, pager).items
        return render_page(
            self.request,
            "assessment",
            participant=participants_service.get_participant(self.db, self.principal, self.participant_id),
            fields=fields,
            assessment=assessment,
            scales=SCALES,
            items=ITEMS,
            versions=versions,
            authors=load_account_names(self.db, {version.author_id for version in versions}),
            problem=problem,
            changes=changes,
        )

    def render_conflict(self, base: Assessment | None, saved: Assessment, submitted: form.Fields) -> Response:
        """Return the form with a concurrent edit of base merged in, for the user to check and save again."""
        get_audit_scope(self.db).outcome = "conflict"
        fields, changes = form.merge_edits(_build_fields(base), _build_fields(saved), submitted)
        author = load_account_names(self.db, [saved.author_id])[saved.author_id]
        problem = f"Not saved yet: {author} has saved this assessment meanwhile. Check it, and save again."
        if base is None:
            problem = f"Not saved: {author} has entered other values for this day. Saving again corrects theirs."
        return self.render_form(fields, saved, problem, changes)


def _build_fields(assessment: Assessment | None) -> form.Fields:
    return form.build_form_fields(AssessmentOut.from_row(assessment) if assessment else None)


@router.get("")
def show_assessments(
    participant_id: UUID, request: Request, db: Database, principal: CanReadAssessments, pager: Pagination
) -> Response:
    """Show the participant's assessments, newest first."""
    page = service.list_assessments(db, principal, participant_id, Pager(pager.limit, pager.after, "descending"))
    return render_page(
        request,
        "assessments",
        participant=participants_service.get_participant(db, principal, participant_id),
        page=page,
        authors=load_account_names(db, {assessment.author_id for assessment in page.items}),
        saved="saved" in request.query_params,
    )


@router.get("/new")
def show_new_assessment(
    participant_id: UUID, request: Request, db: Database, principal: CanReadAssessments
) -> Response:
    """Show an empty form for today."""
    zone = participants_service.get_participant(db, principal, participant_id).zone
    fields = _build_fields(None) | {"date": str(get_utc_now().astimezone(zone).date())}
    return _FormPage(request, db, principal, participant_id).render_form(fields, None)


@router.post("/new")
def submit_assessment(
    participant_id: UUID, request: Request, db: Database, principal: CanCreateAssessment, fields: SubmittedFields
) -> Response:
    """Save a new assessment, or show the form again with the problem."""
    page = _FormPage(request, db, principal, participant_id)
    try:
        body = form.parse_form(fields)
        service.create_assessment(db, principal, participant_id, body)
    except ApiError as error:
        if error.code == "conflict":
            saved = service.find_current_assessment(db, principal, participant_id, date=body.date)
            if saved:
                return page.render_conflict(None, saved, fields)
        get_audit_scope(db).outcome = error.code
        return page.render_form(fields, None, str(error))
    return redirect_to(f"/participants/{participant_id}/assessments?saved")


@router.get("/{id}")
def show_assessment(
    participant_id: UUID, id: UUID, request: Request, db: Database, principal: CanReadAssessments
) -> Response:
    """Show the form that corrects an assessment."""
    assessment = service.get_assessment(db, principal, participant_id, id)
    return _FormPage(request, db, principal, participant_id).render_form(_build_fields(assessment), assessment)


@router.post("/{id}")
def submit_correction(
    participant_id: UUID,
    id: UUID,
    request: Request,
    db: Database,
    principal: CanCorrectAssessment,
    fields: SubmittedFields,
    version: Annotated[int, Form(ge=1, le=1_000_000)],
) -> Response:
    """Save a correction of `version`, or show the form again with the problem."""
    page = _FormPage(request, db, principal, participant_id)
    current = service.find_current_assessment(db, principal, participant_id, id=id)
    if current is None:
        get_audit_scope(db).outcome = "conflict"
        return page.render_form(fields, None, "Someone has retracted this. Saving again enters it anew.")
    if current.version != version:
        return page.render_conflict(service.find_version(db, current, version), current, fields)
    try:
        if fields != _build_fields(current):
            body = AssessmentCorrection(version=version, **form.parse_form(fields).model_dump(mode="json"))
            service.correct_assessment(db, principal, participant_id, id, body)
    except ApiError as error:
        get_audit_scope(db).outcome = error.code
        return page.render_form(fields, current, str(error))
    return redirect_to(f"/participants/{participant_id}/assessments?saved")


@router.post("/{id}/retract")
def submit_retraction(participant_id: UUID, id: UUID, db: Database, principal: CanRetractAssessment) -> Response:
    """Retract an assessment."""
    service.retract_assessment(db, principal, participant_id, id)
    return redirect_to(f"/participants/{participant_id}/assessments")
