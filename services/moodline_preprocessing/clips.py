"""Releases clips, the only audio that staff can hear. It checks consent and quota itself, not trusting records."""

import io
from contextlib import suppress

from scipy.io import wavfile
from sqlalchemy import delete, select
from sqlalchemy.orm import Session

from moodline.audio import FRAME, RATE
from moodline.audio.prepare import PreparedCall, prepare_call
from moodline.db.engine import acquire_advisory_lock
from moodline.db.models import (
    Clip,
    ClipCount,
    Job,
    Measurement,
    Recording,
    Scope,
    Verdict,
    WithholdingReason,
    get_utc_now,
)
from moodline.domain.clips import is_unreleased
from moodline.domain.consent import has_current_consent, is_recording_consented
from moodline.domain.pipeline import UnscoredError, open_audio
from moodline.emotion.selection import has_ratable_length
from moodline.encryption import DecryptionError
from moodline.infra.crypto.keys import load_recipient
from moodline.infra.storage import object_store
from moodline.infra.storage.audio_store import AudioStore
from moodline.runtime import limit_to_one_thread
from moodline.settings import get_settings


def release_clips(db: Session, job: Job) -> None:
    """Cut and encrypt the unreleased clips of job's recording, or record why each is withheld."""
    acquire_advisory_lock(db, "clips", job.participant_id)
    recording = db.get_one(Recording, job.recording_id)
    audio_store = None
    clips = db.scalars(select(Clip).filter_by(recording_id=recording.id).where(is_unreleased())).all()
    count = db.get(ClipCount, recording.participant_id) or ClipCount(
        participant_id=recording.participant_id, released=0
    )
    withholding_reason = _find_withholding_reason(db, recording)
    call = None
    for clip in clips:
        is_over_quota = not clip.released_at and count.released >= get_settings().annotation_quota
        clip.withheld = withholding_reason or (WithholdingReason.QUOTA if is_over_quota else None)
        if clip.withheld or not has_ratable_length(clip.start_s, clip.end_s):
            continue
        if audio_store is None:
            audio_store = AudioStore.from_participant(db, recording.participant_id)
            call = _load_call(db, recording, audio_store)
        if call is None:
            clip.withheld = WithholdingReason.AUDIO_GONE
            continue
        frames = (round(seconds * RATE / FRAME) for seconds in (clip.start_s, clip.end_s))
        wav_file = io.BytesIO()
        wavfile.write(wav_file, RATE, call.get_samples(*frames))
        clip.object_name = audio_store.write_object(db, "clips", wav_file, extra_recipient=load_recipient("annotation"))
        if not clip.released_at:
            count.released += 1
            clip.released_at = get_utc_now()
        db.add(count)


def _find_withholding_reason(db: Session, recording: Recording) -> WithholdingReason | None:
    if not get_settings().annotation:
        return WithholdingReason.SWITCHED_OFF
    is_consented = db.scalar(select(has_current_consent(Scope.ANNOTATION, recording.participant_id)))
    is_consented = is_consented and is_recording_consented(db, recording)
    return None if is_consented else WithholdingReason.NO_CONSENT


def _load_call(db: Session, recording: Recording, audio_store: AudioStore) -> PreparedCall | None:
    channel = db.get_one(Measurement, recording.id).channel
    with suppress(UnscoredError, DecryptionError), limit_to_one_thread():
        return prepare_call(open_audio(recording, audio_store)[0], get_settings().front_end, channel=channel)[1]
    return None


def withdraw_clips(db: Session, job: Job) -> None:
    """Delete the participant's clips and ratings.

    An identifying clip keeps a row without audio, so that it is not released again after new consent.
    """
    acquire_advisory_lock(db, "clips", job.participant_id)
    delete_clips = delete(Clip).filter_by(participant_id=job.participant_id).returning(Clip.__table__)
    for clip in db.connection().execute(delete_clips).all():
        if clip.object_name:
            object_store.discard_object(db, clip.object_name)
        if clip.verdict is Verdict.IDENTIFYING:
            db.add(Clip(**clip._asdict() | {"object_name": None}))
