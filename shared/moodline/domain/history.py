"""A participant's stored calls and ratings, in the form that the mood methods take."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from uuid import UUID

from sqlalchemy import and_, select
from sqlalchemy.orm import Session, defer

from moodline.audio.options import PIPELINE_REVISION
from moodline.db.models import Assessment, Device, Emotion, Measurement, Participant, Recording
from moodline.emotion.segments import Segment, Spread
from moodline.features.prosody_values import Conditions, Prosody
from moodline.mood.history import Acoustics, Call, ParticipantHistory, Rating


@dataclass(frozen=True)
class StoredHistory:
    """A participant's stored rows, and their conversion for the mood methods."""

    participant_history: ParticipantHistory
    """A call's id is its recording's. Excluded recordings and those with a suspect time are omitted."""
    assessments: Sequence[Assessment]
    recordings: Sequence[Recording]
    recordings_with_emotion: Sequence[Recording]


def list_current_assessments(db: Session, participant_id: UUID) -> Sequence[Assessment]:
    """Return the current version of each of the participant's assessments, by date."""
    current = select(Assessment).filter_by(participant_id=participant_id, superseded_at=None)
    return db.scalars(current.order_by(Assessment.date)).all()


def convert_to_rating(assessment: Assessment) -> Rating:
    """Return the assessment's date and totals."""
    return Rating(assessment.date, assessment.hamd, assessment.ymrs)


def load_history(db: Session, participant: Participant, version: str) -> StoredHistory:
    """Return the participant's history, with the scores of emotion model `version` and the current pipeline."""
    is_current_result = and_(
        Emotion.recording_id == Recording.id, Emotion.model_version == version, Emotion.revision == PIPELINE_REVISION
    )
    rows = db.execute(
        select(Recording, Device.model, Measurement, Emotion)
        .join(Device, Device.id == Recording.device_id)
        .outerjoin(Measurement, Measurement.recording_id == Recording.id)
        .outerjoin(Emotion, is_current_result)
        .where(Recording.participant_id == participant.id)
        .order_by(Recording.started_at, Recording.id)
        .options(defer(Measurement.speech))
    ).all()
    assessments = list_current_assessments(db, participant.id)
    calls = [
        _build_call(participant, recording, device_model, measurement, emotion)
        for recording, device_model, measurement, emotion in rows
        if not (recording.time_suspect or recording.excluded)
    ]
    return StoredHistory(
        ParticipantHistory(participant.code, calls, [convert_to_rating(assessment) for assessment in assessments]),
        assessments,
        [recording for recording, *_ in rows],
        [recording for recording, *_, emotion in rows if emotion and emotion.segments],
    )


def _build_call(
    participant: Participant,
    recording: Recording,
    device_model: str,
    measurement: Measurement | None,
    emotion: Emotion | None,
) -> Call:
    return Call(
        id=str(recording.id),
        started_at=recording.get_local_start(participant.time_zone),
        kind=recording.kind,
        device=str(recording.device_id),
        device_model=device_model,
        segments=[Segment(**segment) for segment in emotion.segments] if emotion else [],
        profile={name: Spread(**spread) for name, spread in (emotion.profile or {}).items()} if emotion else {},
        rhythm=measurement.rhythm if measurement else None,
        prosody=Prosody(**(measurement and measurement.prosody) or {}),
        conditions=Conditions(**(measurement and measurement.conditions) or {}),
        acoustics=Acoustics(*(getattr(measurement, field.name, None) for field in fields(Acoustics))),
        published_rhythm=measurement.published_rhythm or {} if measurement else {},
    )
