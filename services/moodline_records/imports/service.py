"""Imports a table of assessments atomically."""

from dataclasses import dataclass
from datetime import date
from pathlib import Path
from typing import Any
from uuid import UUID

from sqlalchemy import select
from sqlalchemy.orm import Session

from moodline.assessments.scales import MIN_URGENT_SUICIDE_SCORE
from moodline.assessments.tables.visits import MAX_PROBLEMS, ImportOptions, Visit, read_visits
from moodline.db.models import Assessment, Task, get_utc_now
from moodline.domain.alerts.scheduling import schedule_rating_check
from moodline.infra.jobs.scheduling import Priority, enqueue_job
from moodline.infra.web.errors import ApiError
from moodline_records.assessments import service as assessments_service
from moodline_records.assessments.schemas import AssessmentCreate
from moodline_records.auth.audit_scope import get_audit_scope
from moodline_records.auth.principal import Principal
from moodline_records.imports.matching import ParticipantDirectory
from moodline_records.imports.schemas import ImportReport, ImportRow

FILE_LABEL = Path("The file")


@dataclass(frozen=True)
class _Change:
    participant_id: UUID
    previous: Assessment | None
    values: dict[str, Any]


def import_table(
    db: Session, principal: Principal, content: bytes, options: ImportOptions, *, should_write: bool
) -> ImportReport:
    """Read and check a table. If should_write and it has no problem, store its assessments."""
    directory = ParticipantDirectory(db, principal)
    table = read_visits(content, FILE_LABEL, options, directory.find_zone)
    matches = [(visit, directory.find_participant(visit.participant)) for visit in table.visits]
    participant_ids = sorted({participant.id for _, participant in matches if participant})
    get_audit_scope(db).add_participants(participant_ids)
    stored = _lock_assessments(db, participant_ids)
    problems = list(table.problems)
    rows = []
    changes = []
    unknown_codes = set()
    for visit, participant in matches:
        if participant is None:
            if visit.participant not in unknown_codes:
                problems.append(_format_problem(visit, f"no participant {visit.participant} is in your care teams."))
            unknown_codes.add(visit.participant)
            continue
        mismatch = directory.describe_mismatch(participant, visit.record_number)
        if mismatch:
            problems.append(_format_problem(visit, mismatch))
            continue
        previous = stored.get((participant.id, visit.date))
        try:
            values = _merge_visit(previous, visit)
        except ApiError:
            totals = f"HamD {previous.hamd}, YMRS {previous.ymrs}".replace("None", "blank") if previous else ""
            problems.append(
                _format_problem(visit, f"{participant.code} has other scores for {visit.date} already ({totals}).")
            )
            continue
        outcome = "unchanged" if values is None else "added_to" if previous else "new"
        rows.append(ImportRow.model_validate(vars(visit) | {"participant": participant.code, "outcome": outcome}))
        if values:
            changes.append(_Change(participant.id, previous, values))
    is_written = should_write and not problems
    if is_written:
        _write_changes(db, principal, changes)
    return ImportReport(
        written=is_written,
        header=table.header,
        columns=table.columns,
        ignored=table.ignored,
        skipped_rows=table.skipped_rows,
        rows=rows,
        problems=problems[: MAX_PROBLEMS + 1],
    )


def _lock_assessments(db: Session, participant_ids: list[UUID]) -> dict[tuple[UUID, date], Assessment]:
    assessments_service.lock_participants(db, participant_ids)
    query = select(Assessment).where(Assessment.participant_id.in_(participant_ids), Assessment.superseded_at.is_(None))
    return {(assessment.participant_id, assessment.date): assessment for assessment in db.scalars(query)}


def _merge_visit(previous: Assessment | None, visit: Visit) -> dict[str, Any] | None:
    values = {name: getattr(visit, name) for name in AssessmentCreate.model_fields}
    if previous and previous.sealed_note:
        values["note"] = None
    return assessments_service.merge_values(previous, values)


def _write_changes(db: Session, principal: Principal, changes: list[_Change]) -> None:
    for change in changes:
        if change.previous:
            change.previous.superseded_at = get_utc_now()
    db.flush()
    urgent_ids = {
        change.participant_id for change in changes if (change.values["suicide_item"] or 0) >= MIN_URGENT_SUICIDE_SCORE
    }
    db.add_all(
        assessments_service.build_next_version(
            principal, change.participant_id, change.previous, change.values, is_imported=True
        )
        for change in changes
    )
    for participant_id in {change.participant_id for change in changes}:
        schedule_rating_check(db, participant_id, Priority.FIRST if participant_id in urgent_ids else Priority.NEW)
        enqueue_job(db, Task.SCORE_MOOD, priority=Priority.NEW + 1, participant_id=participant_id)


def _format_problem(visit: Visit, problem: str) -> str:
    return f"{FILE_LABEL}, line {visit.line}: {problem}"
