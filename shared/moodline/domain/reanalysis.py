"""Finds the stored calls that the active emotion model or the current pipeline has not analysed yet."""

from dataclasses import dataclass

from sqlalchemy import ColumnElement, and_, exists, func, select
from sqlalchemy.orm import Session

from moodline.audio.options import PIPELINE_REVISION
from moodline.db.models import Emotion, Recording, ShownModel, Task
from moodline.db.models.recordings import STATES_WITH_EMOTION
from moodline.domain.model_registry import get_active_version
from moodline.infra.jobs.scheduling import Priority, enqueue_job


@dataclass(frozen=True)
class ReanalysisProgress:
    """How many participants are still shown earlier results, and how many of their calls wait to be analysed again."""

    participants_left: int
    calls_left: int


def build_outdated_filter(active_version: str) -> ColumnElement[bool]:
    """Return the condition that Recording has audio, and results from only another model or revision."""
    has_current_result = exists().where(
        Emotion.recording_id == Recording.id,
        Emotion.model_version == active_version,
        Emotion.revision == PIPELINE_REVISION,
    )
    return and_(Recording.state.in_(STATES_WITH_EMOTION), Recording.object_name.is_not(None), ~has_current_result)


def list_outdated_timelines(db: Session) -> list[ShownModel]:
    """Return the rows of the participants who are shown another model's or an earlier revision's results."""
    is_outdated = (ShownModel.model_version != get_active_version(db)) | (ShownModel.revision != PIPELINE_REVISION)
    return list(db.scalars(select(ShownModel).where(is_outdated)))


def schedule_reanalysis(db: Session) -> None:
    """Enqueue a background scoring of each outdated timeline, which enqueues the analysis of its calls."""
    for shown in list_outdated_timelines(db):
        enqueue_job(db, Task.SCORE_MOOD, priority=Priority.BACKGROUND, participant_id=shown.participant_id)


def measure_reanalysis_progress(db: Session) -> ReanalysisProgress:
    """Return what is left of the reanalysis after an upgrade or an activation."""
    participant_ids = [shown.participant_id for shown in list_outdated_timelines(db)]
    outdated_calls = select(func.count()).where(
        Recording.participant_id.in_(participant_ids), build_outdated_filter(get_active_version(db))
    )
    return ReanalysisProgress(len(participant_ids), db.scalar(outdated_calls) or 0)
