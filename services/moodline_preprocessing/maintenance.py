"""Job handlers that generate keys, write the revocation log, and delete objects, old audio and participants."""

from datetime import timedelta

from sqlalchemy import delete, exists, select
from sqlalchemy.orm import Session

from moodline.db.models import (
    Clip,
    Erasure,
    Job,
    KeptFeatures,
    Participant,
    Recording,
    Task,
    WithholdingReason,
    get_utc_now,
)
from moodline.domain.clips import discard_clip_audio
from moodline.domain.revocation_log import complete_revocation_log, has_revocation_log, list_entry_names, write_entries
from moodline.infra.crypto.keys import load_recipient
from moodline.infra.jobs.scheduling import schedule_periodic_job
from moodline.infra.storage import object_store
from moodline.infra.storage.audio_store import generate_key
from moodline.operations.erasure import erase_participant_data
from moodline.settings import get_settings

EXPIRY_BATCH_SIZE = 500


def create_participant_key(db: Session, job: Job) -> None:
    """Generate the age identity of job's participant."""
    assert job.participant_id
    generate_key(db, job.participant_id)
    _sync_revocation_log(db, only_if_missing=True)


def _sync_revocation_log(db: Session, *, only_if_missing: bool = False) -> None:
    """Complete the revocation log, unless the platform is empty and so may be waiting for a restore."""
    if get_settings().backup_recipient_file and db.scalar(select(Participant.id).limit(1)):
        backups = get_settings().get_required("backups")
        recipient = load_recipient("backup")
        if not (only_if_missing and has_revocation_log(backups, recipient)):
            complete_revocation_log(backups, recipient, list_entry_names(db))


def write_revocation_entry(db: Session, job: Job) -> None:
    """Write the revocation log entry that job.inputs names."""
    write_entries(get_settings().get_required("backups"), [(job.inputs or {})["id"]])


def delete_discarded_object(db: Session, job: Job) -> None:
    """Delete job.object_name from the object store."""
    assert job.object_name
    object_store.remove_object(job.object_name)


def expire_audio(db: Session, job: Job) -> None:
    """Delete audio older than MOODLINE_AUDIO_DAYS, with its clips and kept features. Scores are kept."""
    expired = []
    days = get_settings().audio_days
    if days:
        old_recordings = select(Recording).where(
            Recording.object_name.is_not(None), Recording.received_at < get_utc_now() - timedelta(days)
        )
        expired = list(
            db.scalars(old_recordings.where(~exists().where(Job.recording_id == Recording.id)).limit(EXPIRY_BATCH_SIZE))
        )
    for recording in expired:
        feature_objects = db.scalars(
            delete(KeptFeatures).filter_by(recording_id=recording.id).returning(KeptFeatures.object_name)
        )
        for name in (*feature_objects, str(recording.object_name)):
            object_store.discard_object(db, name)
        for clip in db.scalars(select(Clip).filter_by(recording_id=recording.id).where(Clip.object_name.is_not(None))):
            discard_clip_audio(db, clip)
            clip.withheld = WithholdingReason.AUDIO_GONE
        recording.object_name = None
    _sync_revocation_log(db)
    schedule_periodic_job(db, Task.EXPIRE_AUDIO, job, run_immediately=len(expired) == EXPIRY_BATCH_SIZE)


def erase_participant(db: Session, job: Job) -> None:
    """Perform the erasure that job.inputs names, and store its report."""
    erasure = db.get_one(Erasure, (job.inputs or {})["erasure"])
    write_entries(get_settings().get_required("backups"), [str(erasure.participant_id)])
    erasure.report = erase_participant_data(db, erasure.participant_id)
    erasure.finished_at = get_utc_now()
