"""Builds the pseudonymized rows of each export table."""

import hashlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import date
from typing import Any
from uuid import UUID

import sqlalchemy
from sqlalchemy import Select, select, tuple_
from sqlalchemy.orm import Session, defer

from moodline.assessments.labels import compute_mood_label
from moodline.assessments.tables.columns import ITEMS, SCALES, SUICIDE_FIELD
from moodline.db.engine import open_transaction
from moodline.db.models import Device, Measurement, Participant, Recording, Scope
from moodline.domain.consent import has_current_consent
from moodline.domain.device_models import load_device_model_labels
from moodline.domain.history import list_current_assessments
from moodline.domain.model_registry import get_shown_version
from moodline.domain.time_zones import load_time_zones
from moodline.settings import get_settings
from moodline_records.exports.columns import ASSESSMENT_COLUMNS, FEATURE_COLUMNS, SCORE_COLUMNS, Columns
from moodline_records.timeline import service as timeline

BATCH_SIZE = 500
Row = dict[str, Any]


@dataclass(frozen=True)
class ExportSubject:
    """A participant, with what is needed to pseudonymize their rows."""

    participant: Participant
    enrolment_date: date
    """In their time zone."""
    device_model_labels: dict[str, str]


def _compute_pseudonym(subject: ExportSubject, id: UUID | None) -> str | None:
    return hashlib.sha256(subject.participant.pseudonym.bytes + id.bytes).hexdigest()[:20] if id else None


def _build_participant_columns(subject: ExportSubject, day: date) -> Row:
    days = (day - subject.enrolment_date).days
    return {"participant": subject.participant.pseudonym.hex, "day": days, "synthetic": subject.participant.synthetic}


def _build_call_columns(subject: ExportSubject, recording: Recording) -> Row:
    start = recording.get_local_start(subject.participant.time_zone)
    return _build_participant_columns(subject, start.date()) | {
        "call": _compute_pseudonym(subject, recording.id),
        "phone": _compute_pseudonym(subject, recording.device_id),
        "hour": start.hour,
        "kind": recording.kind,
        "excluded": recording.excluded or recording.time_suspect,
    }


def _fetch_in_batches(query: Select[*tuple[Any, ...]]) -> Iterator[sqlalchemy.Row[*tuple[Any, ...]]]:
    """Yield the rows in batches, so that a slow download holds neither memory nor a connection."""
    keys = (Recording.started_at, Recording.id)
    remaining_query = query
    while True:
        with open_transaction() as db:
            rows = db.execute(remaining_query.order_by(*keys).limit(BATCH_SIZE)).all()
        yield from rows
        if len(rows) < BATCH_SIZE:
            return
        remaining_query = query.where(tuple_(*keys) > (rows[-1][0].started_at, rows[-1][0].id))


def _export_assessments(subject: ExportSubject) -> Iterator[Row]:
    with open_transaction() as db:
        assessments = list_current_assessments(db, subject.participant.id)
        rule = get_settings().label_rule
    for assessment in assessments:
        row = _build_participant_columns(subject, assessment.date) | {
            "call": _compute_pseudonym(subject, assessment.recording_id)
        }
        row |= {
            "label": compute_mood_label(assessment.hamd, assessment.ymrs, rule),
            "label_rule": rule,
            "blind": assessment.blind,
        }
        for name in SCALES:
            row |= {name: getattr(assessment, name)} | dict(
                zip(ITEMS[name], getattr(assessment, f"{name}_items") or (), strict=False)
            )
        yield row | {SUICIDE_FIELD: assessment.suicide_item}


def _export_features(subject: ExportSubject) -> Iterator[Row]:
    query = (
        select(Recording, Measurement, Device.model).join(Measurement).join(Device, Device.id == Recording.device_id)
    )
    query = query.where(Recording.participant_id == subject.participant.id).options(defer(Measurement.published_rhythm))
    for recording, measurement, model in _fetch_in_batches(query):
        derived = {
            "phone_model": subject.device_model_labels.get(model),
            "speech_s": round(sum(end - start for start, end in measurement.speech), 2),
        }
        measures = (measurement.rhythm or {}) | (measurement.prosody or {}) | (measurement.conditions or {})
        yield vars(measurement) | measures | derived | _build_call_columns(subject, recording)


def _export_scores(subject: ExportSubject) -> Iterator[Row]:
    with open_transaction() as db:
        version = get_shown_version(db, subject.participant.id)
    for row in _fetch_in_batches(timeline.select_timeline_rows(subject.participant)):
        entry = timeline.build_entry(subject.participant, *row)
        probabilities = {
            f"{task}_probability": probability.value for task, probability in (entry.probabilities or {}).items()
        }
        yield (
            vars(entry)
            | probabilities
            | {"model_version": entry.model_version or version}
            | _build_call_columns(subject, row[0])
        )


@dataclass(frozen=True)
class ExportTable:
    """An export table: its columns, and the function that yields one participant's rows."""

    columns: Columns
    export_rows: Callable[[ExportSubject], Iterator[Row]]

    def iterate_rows(self, participant_ids: list[UUID]) -> Iterator[list[Any]]:
        """Yield the values of each row, for those of participant_ids who still consent to research."""
        with open_transaction() as db:
            labels = load_device_model_labels(db)
            zones = load_time_zones(db, participant_ids)
        for id in participant_ids:
            with open_transaction() as db:  # consent may be withdrawn during a long download
                participant = db.scalar(
                    select(Participant).where(Participant.id == id, has_current_consent(Scope.RESEARCH))
                )
            if participant is None:
                continue
            for row in self.export_rows(
                ExportSubject(participant, participant.created_at.astimezone(zones[id]).date(), labels)
            ):
                yield [row.get(name) for name in self.columns]


TABLES = {
    "assessments": ExportTable(ASSESSMENT_COLUMNS, _export_assessments),
    "features": ExportTable(FEATURE_COLUMNS, _export_features),
    "scores": ExportTable(SCORE_COLUMNS, _export_scores),
}
DICTIONARY: Columns = dict.fromkeys(("table", "column", "type", "meaning"), (str, ""))


def build_dictionary_rows() -> list[list[Any]]:
    """Return a row for each column of each table."""
    return [
        [name, column, kind.__name__, meaning]
        for name, table in TABLES.items()
        for column, (kind, meaning) in table.columns.items()
    ]


def list_research_participants(db: Session) -> list[UUID]:
    """Return the ids of those who consent to research, ordered by pseudonym to hide enrolment order."""
    return list(
        db.scalars(select(Participant.id).where(has_current_consent(Scope.RESEARCH)).order_by(Participant.pseudonym))
    )
