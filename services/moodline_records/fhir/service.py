"""Finds Patients, and finds Observations and RiskAssessments among assessments and calls in one time order."""

import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import date, datetime, timedelta
from typing import Any
from uuid import UUID

from sqlalchemy import (
    ColumnElement,
    Date,
    DateTime,
    Select,
    SQLColumnExpression,
    cast,
    false,
    func,
    literal,
    select,
    union_all,
)
from sqlalchemy.orm import Bundle, Session

from moodline.db.models import Assessment, MoodScore, Participant, Recording, ShownModel
from moodline.domain.model_registry import build_shown_score_filter
from moodline.infra.web.errors import ApiError, build_not_found_error
from moodline_records.auth.audit_scope import get_audit_scope
from moodline_records.auth.policy import parse_uuid
from moodline_records.auth.principal import Principal
from moodline_records.fhir import resources
from moodline_records.fhir.resources import Resource
from moodline_records.fhir.schemas import SOURCES, Search, parse_ids
from moodline_records.participants.schemas import ParticipantOut
from moodline_records.timeline import service as timeline_service
from moodline_records.web.pagination import Page, Pager

DATE_PATTERN = re.compile(r"(eq|ge|gt|le|lt)?(\d{4})(?:-(\d\d)(?:-(\d\d)(T.+)?)?)?")
RATING_SOURCES = ("hamd", "ymrs")


def find_patients(db: Session, principal: Principal, parameters: dict[str, list[str]], pager: Pager) -> Page[Resource]:
    """Return a page of the visible Patients that match `_id` and `identifier`."""
    query = select(Participant).where(principal.visible_participants)
    for references in parameters["_id"]:
        query = query.where(Participant.id.in_(parse_ids(references)))
    for identifier in parameters["identifier"]:
        system, _, code = identifier.rpartition("|")
        if system not in ("", f"{resources.get_base_url()}/participant-code"):
            raise ApiError(400, "invalid", "identifier: only the participant's code can be searched.")
        query = query.where(Participant.code == code)
    page = pager.fetch_page(db, query, [Participant.code], ParticipantOut.from_row)
    get_audit_scope(db).add_participants(participant.id for participant in page.items)
    return Page(items=[resources.build_patient(participant) for participant in page.items], next=page.next)


def _build_date_filter(
    text: str, day: SQLColumnExpression[date], instant: SQLColumnExpression[datetime] | None
) -> ColumnElement[bool]:
    """Return the condition for a date parameter, which denotes a whole year, month, day or second.

    A time of day is compared with instant, or ignored if that is None.
    """
    match = DATE_PATTERN.fullmatch(text.replace(" ", "+"))
    if match:
        prefix, year, month, day_of_month, time_of_day = match.groups()
        with suppress(ValueError, OverflowError):
            start = date(int(year), int(month or 1), int(day_of_month or 1))
            if time_of_day and instant is not None:
                start_time = datetime.fromisoformat(f"{start}{time_of_day}")
                return _compare_with_range(instant, prefix, start_time, start_time + timedelta(seconds=1))
            end = start + timedelta(1) if day_of_month else (start + timedelta(31 if month else 366)).replace(day=1)
            return _compare_with_range(day, prefix, start, end)
    raise ApiError(400, "invalid", "date: give one such as ge2026-03-01, with eq, ge, gt, le or lt.")


def _compare_with_range(
    column: SQLColumnExpression[Any], prefix: str | None, start: date, end: date
) -> ColumnElement[bool]:
    conditions = {"ge": column >= start, "gt": column >= end, "lt": column < start, "le": column < end}
    return conditions.get(prefix or "eq", conditions["ge"] & conditions["le"])


def _select_matches(principal: Principal, search: Search, source: str) -> Select[*tuple[Any, ...]]:
    is_rating = source in RATING_SOURCES
    table = Assessment if is_rating else Recording
    at = cast(Assessment.date, DateTime(timezone=True)) if is_rating else Recording.started_at
    query = select(
        at.label("at"), literal(source).label("source"), table.id.label("id"), Participant.id.label("participant_id")
    )
    query = query.select_from(table).join(Participant, Participant.id == table.participant_id)
    query = query.where(principal.visible_participants, *(Participant.id.in_(ids) for ids in search.patients))
    if search.id:
        query = query.where(table.id == search.id)
    if is_rating:
        return query.where(
            Assessment.superseded_at.is_(None),
            getattr(Assessment, source).is_not(None),
            *(_build_date_filter(text, Assessment.date, None) for text in search.dates),
        )
    local_day = cast(Recording.started_at + func.make_interval(0, 0, 0, 0, 0, 0, Recording.utc_offset_s), Date)
    query = query.join(ShownModel, ShownModel.participant_id == Participant.id)
    query = query.join(MoodScore, MoodScore.recording_id == Recording.id).where(
        build_shown_score_filter(),
        ~Recording.time_suspect,
        *(_build_date_filter(text, local_day, Recording.started_at) for text in search.dates),
    )
    return query.where(MoodScore.point["score"].as_float().is_not(None)) if source == "risk" else query


def find_resources(db: Session, principal: Principal, search: Search, pager: Pager) -> Page[Resource]:
    """Return a page of the visible resources that match search."""
    # The empty query gives the union its columns when search has no source.
    empty_query = _select_matches(principal, search, "hamd").where(false())
    queries = [_select_matches(principal, search, source) for source in search.sources]
    columns = union_all(empty_query, *queries).subquery().c
    keys: list[Any] = [columns.at, columns.source, columns.id]
    page = pager.fetch_page(db, select(Bundle("match", *columns)), keys, lambda match: match)
    participant_ids = {match.participant_id for match in page.items}
    get_audit_scope(db).add_participants(participant_ids)
    built: dict[tuple[str, UUID], Resource] = {}
    for participant_id in participant_ids:
        row_ids = [match.id for match in page.items if match.participant_id == participant_id]
        built.update(_build_resources(db, participant_id, row_ids))
    match_keys = [(match.source, match.id) for match in page.items]
    return Page(items=[built[key] for key in match_keys if key in built], next=page.next)


def get_resource(db: Session, principal: Principal, resource_type: str, resource_id: str) -> Resource:
    """Return a visible Observation or RiskAssessment, or raise ApiError 404."""
    source, _, uuid_text = resource_id.partition("-")
    row_id = parse_uuid(uuid_text)
    if source in SOURCES[resource_type] and row_id:
        for resource in find_resources(db, principal, Search([source], id=row_id), Pager(1)).items:
            get_audit_scope(db).object_id = row_id
            return resource
    raise build_not_found_error(resource_type)


def _build_resources(
    db: Session, participant_id: UUID, row_ids: list[UUID]
) -> Iterator[tuple[tuple[str, UUID], Resource]]:
    participant = db.get_one(Participant, participant_id)
    assessments = select(Assessment).filter_by(participant_id=participant_id, superseded_at=None)
    for assessment in db.scalars(assessments.where(Assessment.id.in_(row_ids))):
        for scale in RATING_SOURCES:
            yield (scale, assessment.id), resources.build_rating_observation(assessment, scale, participant.synthetic)
    calls = timeline_service.select_timeline_rows(participant).where(Recording.id.in_(row_ids))
    for recording, *results in db.execute(calls):
        entry = timeline_service.build_entry(participant, recording, *results)
        arguments = (recording, entry, participant.synthetic)
        yield ("speech", recording.id), resources.build_speech_observation(*arguments)
        if entry.score is not None:
            yield ("risk", recording.id), resources.build_risk_assessment(*arguments)
