"""Selects a participant's clips for annotation. It runs in the mood service because it needs assessment dates."""

from collections import defaultdict
from collections.abc import Iterable
from uuid import UUID

import numpy as np
from sqlalchemy import select, update
from sqlalchemy.orm import Session

from moodline.db.engine import acquire_advisory_lock
from moodline.db.models import Clip, Job, Participant, Scope
from moodline.domain.clips import schedule_clip_release
from moodline.domain.consent import has_current_consent
from moodline.domain.history import load_history
from moodline.domain.model_registry import get_shown_version
from moodline.emotion import selection
from moodline.mood.history import CallKind, find_duplicate_calls


def select_clips(db: Session, job: Job) -> None:
    """Add the clips that the settings in job.inputs select, and schedule their release."""
    acquire_advisory_lock(db, "clips", job.participant_id)
    participant = db.scalar(
        select(Participant).where(Participant.id == job.participant_id, has_current_consent(Scope.ANNOTATION))
    )
    if participant is None:
        return
    request = job.inputs or {}
    history = load_history(db, participant, get_shown_version(db, participant.id)).participant_history
    duplicate_ids = find_duplicate_calls(history.calls)
    calls = [call for call in history.calls if call.id not in duplicate_ids]
    segments = [
        selection.Candidate(
            call.day,
            call.id,
            segment.start_s,
            segment.end_s,
            call.kind is CallKind.ASSESSMENT,
            call.acoustics.duration_s or 0,
        )
        for call in calls
        for segment in call.segments
    ]
    clips = db.scalars(select(Clip).filter_by(participant_id=participant.id)).all()
    selected_segments = find_clipped_segments(segments, clips)
    assessment_days = [rating.day for rating in history.ratings]
    rng = np.random.default_rng([request["seed"], participant.id.int])
    shared_values = {
        "participant_id": participant.id,
        "seed": request["seed"],
        "ratings_wanted": request["ratings_a_clip"],
    }
    for segment in selection.select_segments(
        segments, assessment_days, request["personal_clips"], rng, selected_segments
    ):
        db.add(Clip(recording_id=UUID(segment.call), start_s=segment.start_s, end_s=segment.end_s, **shared_values))
    db.execute(update(Clip).filter_by(participant_id=participant.id).values(ratings_wanted=request["ratings_a_clip"]))
    schedule_clip_release(db, Clip.participant_id == participant.id)


def find_clipped_segments(segments: Iterable[selection.Candidate], clips: Iterable[Clip]) -> set[selection.Candidate]:
    """Return the segments that overlap one of clips.

    A reanalysis moves the boundaries of segments, and identifying speech must not be selected again.
    """
    clips_by_call = defaultdict(list)
    for clip in clips:
        clips_by_call[str(clip.recording_id)].append(clip)
    return {
        segment
        for segment in segments
        if any(clip.start_s < segment.end_s and segment.start_s < clip.end_s for clip in clips_by_call[segment.call])
    }
