"""Alert conditions from devices whose recordings cannot be used."""

from collections.abc import Collection, Iterator, Sequence
from datetime import datetime
from itertools import takewhile
from uuid import UUID

from sqlalchemy import select
from sqlalchemy.orm import Session

from moodline.db.models import Device, Recording, RecordingState, get_utc_now
from moodline.domain.unscored_reasons import UnscoredReason
from moodline.mood.alert_kinds import AlertKind
from moodline.mood.timeline import ScoreReason
from moodline_mood.alerts.raising import HISTORY_AGE, AlertCondition

MIN_BAD_UPLOADS = 3
MAX_LISTED_RECORDINGS = 10
FINAL_STATES = (RecordingState.ANALYSED, RecordingState.SCORED, RecordingState.UNSCORED, RecordingState.FAILED)
REASONS_WITHOUT_DEVICE_FAULT = (None, UnscoredReason.NO_CONSENT, UnscoredReason.AUDIO_GONE)


def find_upload_conditions(
    db: Session, participant_id: UUID, recordings: Sequence[Recording], poor_call_ids: Collection[str]
) -> Iterator[AlertCondition]:
    """Yield a condition for each device in use whose last MIN_BAD_UPLOADS recordings could not be used.

    A device is no longer in use once it is revoked, or once another was enrolled after its last upload.
    poor_call_ids names the recordings that were analysed, but whose conditions were too poor for a score.
    """
    reasons_by_id = {
        recording.id: ScoreReason.POOR_CONDITIONS if str(recording.id) in poor_call_ids else recording.reason
        for recording in recordings
    }
    devices = db.scalars(select(Device).filter_by(participant_id=participant_id, revoked_at=None)).all()
    for device in devices:
        bad_uploads = _find_last_bad_uploads(
            [recording for recording in recordings if recording.device_id == device.id], reasons_by_id
        )
        if len(bad_uploads) < MIN_BAD_UPLOADS:
            continue
        last_received_at = max(recording.received_at for recording in bad_uploads)
        if any(other.enrolled_at > last_received_at for other in devices if other is not device):
            continue
        times = [_get_recording_time(recording) for recording in bad_uploads]
        reasons = " or ".join(sorted({str(reasons_by_id[recording.id]).replace("_", " ") for recording in bad_uploads}))
        recording_ids = [str(recording.id) for recording in bad_uploads[-MAX_LISTED_RECORDINGS:]]
        yield AlertCondition(
            kind=AlertKind.BAD_UPLOADS,
            summary=f"A phone's last {len(times)} recordings could not be used ({reasons}). Mood is not being watched.",
            since=times[0],
            until=times[-1],
            occurred_at=times[MIN_BAD_UPLOADS - 1],
            evidence={"device_id": str(device.id), "recording_ids": recording_ids},
            is_history=get_utc_now() - times[-1] >= HISTORY_AGE,
        )


def _get_recording_time(recording: Recording) -> datetime:
    return recording.received_at if recording.time_suspect else recording.started_at


def _find_last_bad_uploads(recordings: list[Recording], reasons_by_id: dict[UUID, str | None]) -> list[Recording]:
    """Return the trailing run of unusable recordings, oldest first. A call with no speech counts neither way."""
    examined = [
        recording
        for recording in recordings
        if recording.state in FINAL_STATES and recording.reason != UnscoredReason.NO_SPEECH
    ]
    newest_first = sorted(examined, key=_get_recording_time, reverse=True)
    return list(
        takewhile(lambda recording: reasons_by_id[recording.id] not in REASONS_WITHOUT_DEVICE_FAULT, newest_first)
    )[::-1]
