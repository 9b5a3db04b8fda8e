"""Stores a participant's scores. They are recomputed in recording order, so upload order does not affect them."""

import logging
from collections.abc import Iterator
from dataclasses import asdict
from typing import Any
from uuid import UUID

from sqlalchemy import select
from sqlalchemy.orm import Session

from moodline.assessments.labels import Label
from moodline.audio.options import PIPELINE_REVISION
from moodline.db.models import MoodScore, Recording, RecordingState, ShownModel, TrainedMoodModel, get_utc_now
from moodline.domain.history import StoredHistory
from moodline.domain.model_registry import build_shown_score_filter
from moodline.domain.switches import list_mood_model_activations
from moodline.mood.history import ParticipantHistory
from moodline.mood.model import Examples, MoodModel
from moodline.mood.pairing import pair_assessments
from moodline.mood.scoring import CallScore
from moodline.mood.timeline import ScoreReason, Timeline
from moodline.settings import get_settings

log = logging.getLogger(__name__)


def store_pairs(history: StoredHistory) -> None:
    """Link each assessment to the recording of its interview, if there is one."""
    recording_ids = {
        pair.rating.day: UUID(pair.call.id)
        for pair in pair_assessments(history.participant_history.calls, history.participant_history.ratings)
    }
    for assessment in history.assessments:
        assessment.recording_id = recording_ids.get(assessment.date)


def store_scores(db: Session, participant_id: UUID, version: str, history: StoredHistory, timeline: Timeline) -> None:
    """Store each score of timeline that differs from the current one, which is kept as superseded."""
    rule = get_settings().label_rule
    probabilities = dict(_compute_probabilities(db, version, history.participant_history, timeline))
    new_points = {}
    for recording in history.recordings_with_emotion:
        reason = ScoreReason.EXCLUDED if recording.excluded else ScoreReason.TIME_SUSPECT
        point = timeline.scores.get(str(recording.id), CallScore(reason))
        new_points[recording.id] = vars(point) | probabilities.get(str(recording.id), {})
        if recording.state is RecordingState.ANALYSED:
            recording.state = RecordingState.SCORED
            log.info("recording.scored", extra={"recording": recording.id})
    shown_scores = (
        select(MoodScore).join(Recording).join(ShownModel, ShownModel.participant_id == Recording.participant_id)
    )
    unchanged_ids = set()
    for score in db.scalars(shown_scores.where(Recording.participant_id == participant_id, build_shown_score_filter())):
        if score.is_frozen:
            score.is_frozen = score.recording_id not in new_points
        elif score.point == new_points.get(score.recording_id) and score.label_rule is rule:
            unchanged_ids.add(score.recording_id)
        else:
            score.superseded_at = get_utc_now()
    db.flush()
    db.add_all(
        MoodScore(recording_id=id, model_version=version, revision=PIPELINE_REVISION, label_rule=rule, point=point)
        for id, point in new_points.items()
        if id not in unchanged_ids
    )


def _compute_probabilities(
    db: Session, version: str, history: ParticipantHistory, timeline: Timeline
) -> Iterator[tuple[str, dict[str, Any]]]:
    """Yield each call's id and probabilities, from the mood model that was active when the call began.

    A mood model applies only under the emotion model and label rule that it was trained with.
    """
    activations = list_mood_model_activations(db)
    if not activations:
        return
    rule = get_settings().label_rule
    examples = Examples.from_participant(history, rule, timeline)
    for activation, next_activation in zip(activations, [None, *activations], strict=False):
        row = db.get(TrainedMoodModel, activation.model_id) if activation.model_id else None
        if not (row and row.parameters and (row.emotion_model_version, row.label_rule) == (version, rule)):
            continue
        model = MoodModel.from_dict(row.parameters)
        for call in history.calls:
            if (
                call.id in timeline.recent_deviations
                and activation.at <= call.started_at
                and not (next_activation and next_activation.at <= call.started_at)
            ):
                predictions = model.predict_probabilities(examples, call, timeline.recent_deviations[call.id])
                validated = {task: asdict(predictions[Label(task)]) for task in row.fit_tasks}
                yield call.id, {"probabilities": validated, "mood_model_id": str(row.id)}
