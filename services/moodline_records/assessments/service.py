"""Stores assessments. A participant has one a day; a change adds a version, and keeps the old one and its author."""

from collections.abc import Sequence
from typing import Any
from uuid import UUID, uuid4

from pydantic import ValidationError
from sqlalchemy import select
from sqlalchemy.orm import Session

from moodline.assessments.scales import ScaleError, check_suicide_item
from moodline.db.models import Assessment, Participant, Task, get_utc_now
from moodline.domain.alerts.scheduling import schedule_rating_check
from moodline.domain.roles import Role
from moodline.infra.crypto.field_encryption import decrypt_field, encrypt_field
from moodline.infra.jobs.scheduling import enqueue_job
from moodline.infra.web.errors import ApiError, build_not_found_error, build_validation_error
from moodline_records.assessments.schemas import AssessmentCorrection, AssessmentCreate, AssessmentOut
from moodline_records.auth.audit_scope import get_audit_scope
from moodline_records.auth.principal import Principal, get_visible_participant
from moodline_records.web.pagination import Page, Pager

ENTERED_FIELDS = set(AssessmentCreate.model_fields)


def list_assessments(db: Session, principal: Principal, participant_id: UUID, pager: Pager) -> Page[AssessmentOut]:
    """Return a page of the participant's current assessments, by date."""
    get_visible_participant(db, principal, participant_id)
    query = select(Assessment).filter_by(participant_id=participant_id, superseded_at=None)
    return pager.fetch_page(db, query, [Assessment.date], AssessmentOut.from_row)


def list_versions(
    db: Session, principal: Principal, participant_id: UUID, assessment_id: UUID, pager: Pager
) -> Page[AssessmentOut]:
    """Return a page of an assessment's versions."""
    get_visible_participant(db, principal, participant_id)
    query = select(Assessment).filter_by(participant_id=participant_id, id=assessment_id)
    return pager.fetch_page(db, query, [Assessment.version], AssessmentOut.from_row)


def find_version(db: Session, assessment: Assessment, version: int) -> Assessment | None:
    """Return another version of assessment, or None."""
    return db.get(Assessment, (assessment.id, version))


def find_current_assessment(
    db: Session, principal: Principal, participant_id: UUID, **columns: object
) -> Assessment | None:
    """Lock the participant's assessments, and return the current one that has these column values, or None."""
    get_visible_participant(db, principal, participant_id)
    lock_participants(db, [participant_id])
    return db.scalar(select(Assessment).filter_by(participant_id=participant_id, superseded_at=None, **columns))


def get_assessment(db: Session, principal: Principal, participant_id: UUID, assessment_id: UUID) -> Assessment:
    """Return an assessment's current version, or raise ApiError 404."""
    assessment = find_current_assessment(db, principal, participant_id, id=assessment_id)
    if assessment is None:
        raise build_not_found_error("assessment")
    return assessment


def create_assessment(
    db: Session, principal: Principal, participant_id: UUID, body: AssessmentCreate
) -> tuple[Assessment, bool]:
    """Add an assessment, or complete the one of its day. Return it, and whether anything changed."""
    existing = find_current_assessment(db, principal, participant_id, date=body.date)
    values = merge_values(existing, body.model_dump())
    if existing and values is None:
        get_audit_scope(db).object_id = existing.id
        return existing, False
    return _add_version(db, principal, participant_id, existing, values or {}), True


def merge_values(existing: Assessment | None, values: dict[str, Any]) -> dict[str, Any] | None:
    """Return existing's values with `values` added, or None if they add nothing. Raise ApiError 409 on a conflict."""
    if existing is None:
        return values
    stored_values = _get_entered_values(existing)
    new_values = {name: value for name, value in values.items() if value is not None}
    conflicts = [name for name, value in new_values.items() if stored_values[name] not in (None, value)]
    if conflicts:
        message = f"The assessment of this day ({existing.id}) has another {conflicts[0]}. Correct that one with PUT."
        raise ApiError(409, "conflict", message)
    merged = stored_values | new_values
    try:
        check_suicide_item(merged["suicide_item"], merged["hamd"], merged["hamd_items"])
    except ScaleError as error:
        raise ApiError(409, "conflict", f"With the assessment of this day ({existing.id}), {error}") from None
    return None if merged == stored_values else merged


def _get_entered_values(assessment: Assessment) -> dict[str, Any]:
    values = {name: getattr(assessment, name) for name in ENTERED_FIELDS - {"note"}}
    return values | {"note": decrypt_field(assessment.sealed_note)}


def correct_assessment(
    db: Session, principal: Principal, participant_id: UUID, assessment_id: UUID, body: AssessmentCorrection
) -> Assessment:
    """Add and return a corrected version. Raise ApiError 409 if body.version is not the current one."""
    existing = get_assessment(db, principal, participant_id, assessment_id)
    if existing.version != body.version:
        raise ApiError(
            409, "conflict", f"Someone has changed this assessment: it is now at version {existing.version}."
        )
    changes = body.model_dump(include=ENTERED_FIELDS, exclude_unset=True)
    for scale in ("hamd", "ymrs"):
        if changes.get(f"{scale}_items"):
            changes.setdefault(scale, None)  # the total is computed from the new items
        elif changes.get(scale, 0) is None:
            changes[f"{scale}_items"] = None
    if "hamd_items" in changes and (changes["hamd_items"] or existing.hamd_items or changes.get("hamd", 0) is None):
        changes.setdefault("suicide_item", None)  # it is replaced or removed with the items or the scale
    try:
        corrected = AssessmentCreate(**_get_entered_values(existing) | changes)
    except ValidationError as error:
        raise build_validation_error(error.errors()) from None
    if find_current_assessment(db, principal, participant_id, date=corrected.date) not in (None, existing):
        raise ApiError(409, "conflict", "That day has another assessment.")
    return _add_version(db, principal, participant_id, existing, corrected.model_dump())


def retract_assessment(db: Session, principal: Principal, participant_id: UUID, assessment_id: UUID) -> None:
    """Supersede an assessment without adding a version."""
    assessment = get_assessment(db, principal, participant_id, assessment_id)
    assessment.superseded_at = get_utc_now()
    assessment.retracted_by = principal.account.id
    schedule_rating_check(db, participant_id)
    enqueue_job(db, Task.SCORE_MOOD, participant_id=participant_id)


def lock_participants(db: Session, participant_ids: Sequence[UUID]) -> None:
    """Serialize this transaction with others that read and then write these participants' assessments."""
    query = select(Participant.id).where(Participant.id.in_(participant_ids)).order_by(Participant.id)
    db.execute(query.with_for_update(key_share=True))


def build_next_version(
    principal: Principal,
    participant_id: UUID,
    previous: Assessment | None,
    values: dict[str, Any],
    *,
    is_imported: bool,
) -> Assessment:
    """Return the unsaved version that follows previous. It consumes `values`."""
    # The importer of a table is not its rater, so an imported rating is not known to be blind.
    is_blind = not is_imported and Role.CLINICIAN not in principal.account.roles
    suicide_item = values.pop("suicide_item")
    note = values.pop("note")
    return Assessment(
        id=previous.id if previous else uuid4(),
        version=previous.version + 1 if previous else 1,
        participant_id=participant_id,
        author_id=principal.account.id,
        blind=is_blind and (previous is None or previous.blind),
        is_imported=is_imported,
        lone_suicide_item=None if values["hamd_items"] else suicide_item,
        sealed_note=encrypt_field(note),
        **values,
    )


def _add_version(
    db: Session, principal: Principal, participant_id: UUID, previous: Assessment | None, values: dict[str, Any]
) -> Assessment:
    if previous:
        previous.superseded_at = get_utc_now()
        db.flush()
    assessment = build_next_version(principal, participant_id, previous, values, is_imported=False)
    db.add(assessment)
    db.flush()
    get_audit_scope(db).object_id = assessment.id
    schedule_rating_check(db, participant_id)
    enqueue_job(db, Task.SCORE_MOOD, participant_id=participant_id)
    return assessment
