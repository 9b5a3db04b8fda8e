"""REST routes for assessments."""

from uuid import UUID

from fastapi import APIRouter, Response

from moodline_records.assessments import service
from moodline_records.assessments.permissions import (
    CanCorrectAssessment,
    CanCreateAssessment,
    CanReadAssessments,
    CanRetractAssessment,
)
from moodline_records.assessments.schemas import AssessmentCorrection, AssessmentCreate, AssessmentOut
from moodline_records.auth.policy import Database
from moodline_records.web.pagination import Page, Pagination

router = APIRouter(prefix="/v1/participants/{participant_id}/assessments", tags=["assessments"])


@router.post("", status_code=201, responses={200: {"model": AssessmentOut, "description": "It was already entered."}})
def enter_assessment(
    participant_id: UUID, body: AssessmentCreate, db: Database, principal: CanCreateAssessment, response: Response
) -> AssessmentOut:
    """Enter an assessment. The two scales of a day may be sent together or separately."""
    assessment, is_changed = service.create_assessment(db, principal, participant_id, body)
    response.status_code = 201 if is_changed else 200
    return AssessmentOut.from_row(assessment)


@router.get("")
def list_assessments(
    participant_id: UUID, db: Database, principal: CanReadAssessments, pager: Pagination
) -> Page[AssessmentOut]:
    """List the participant's current assessments."""
    return service.list_assessments(db, principal, participant_id, pager)


@router.get("/{id}")
def get_assessment(participant_id: UUID, id: UUID, db: Database, principal: CanReadAssessments) -> AssessmentOut:
    """Return an assessment's current version."""
    return AssessmentOut.from_row(service.get_assessment(db, principal, participant_id, id))


@router.get("/{id}/versions")
def list_assessment_versions(
    participant_id: UUID, id: UUID, db: Database, principal: CanReadAssessments, pager: Pagination
) -> Page[AssessmentOut]:
    """List every version of an assessment."""
    return service.list_versions(db, principal, participant_id, id, pager)


@router.put("/{id}")
def correct_assessment(
    participant_id: UUID, id: UUID, body: AssessmentCorrection, db: Database, principal: CanCorrectAssessment
) -> AssessmentOut:
    """Add a corrected version."""
    return AssessmentOut.from_row(service.correct_assessment(db, principal, participant_id, id, body))


@router.delete("/{id}", status_code=204)
def retract_assessment(participant_id: UUID, id: UUID, db: Database, principal: CanRetractAssessment) -> None:
    """Retract an assessment that was entered in error. Its versions are kept."""
    service.retract_assessment(db, principal, participant_id, id)
