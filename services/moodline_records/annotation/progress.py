"""Summarizes annotation progress and inter-rater agreement, without naming any participant."""

from collections import Counter
from typing import Any

from sqlalchemy import Double, cast, func, select
from sqlalchemy.orm import Bundle, Session

from moodline.db.models import Account, Assignment, Clip, Job, Participant, Scope, Task, Verdict, WithholdingReason
from moodline.domain.clips import load_clip_ratings, select_counted_ratings
from moodline.domain.consent import has_current_consent
from moodline.emotion import DIMENSIONS
from moodline.emotion.ratings import MIN_RATINGS, compute_agreement
from moodline_records.annotation.schemas import AnnotationProgress, RaterSummary


def summarize_progress(db: Session) -> AnnotationProgress:
    """Return the counts of clips and ratings, and the raters' agreement."""
    states = (Clip.verdict, Clip.withheld, Clip.object_name.is_not(None))
    counts_query = (
        select(*states, func.count())
        .where(has_current_consent(Scope.ANNOTATION, Clip.participant_id))
        .group_by(*states)
    )
    verdicts = Counter[Verdict | None]()
    withheld = Counter[WithholdingReason | None]()
    to_inspect = 0
    for verdict, reason, is_released, count in db.execute(counts_query):
        verdicts[verdict] += count
        withheld[reason] += count
        to_inspect += count * (is_released and not verdict)
    rated_clips = load_clip_ratings(db)
    usable_clips = [clip for clip in rated_clips if len(clip.activation) >= MIN_RATINGS]
    pair_counts = Counter(pair for clip in rated_clips for pair in zip(clip.activation, clip.valence, strict=True))
    return AnnotationProgress(
        consenting=db.execute(
            select(func.count(Participant.id)).where(has_current_consent(Scope.ANNOTATION))
        ).scalar_one(),
        busy=bool(db.scalar(select(Job.id).where(Job.task.in_([Task.SELECT_CLIPS, Task.RELEASE_CLIPS])).limit(1))),
        selected=verdicts.total(),
        withheld={reason: count for reason, count in withheld.items() if reason},
        to_inspect=to_inspect,
        verdicts={verdict: verdicts[verdict] for verdict in Verdict},
        usable=len(usable_clips),
        usable_speakers=len({clip.participant_id for clip in usable_clips}),
        complete=sum(len(clip.activation) >= clip.ratings_wanted for clip in rated_clips),
        spread=[[pair_counts[activation, valence] for valence in range(1, 10)] for activation in range(1, 10)],
        agreement={axis: compute_agreement(getattr(clip, axis) for clip in rated_clips) for axis in DIMENSIONS},
        raters=_summarize_raters(db),
    )


def _summarize_raters(db: Session) -> list[RaterSummary]:
    levels = [getattr(Assignment, axis) for axis in DIMENSIONS]
    other_rater_count = cast(func.nullif(func.count().over(partition_by=Clip.id) - 1, 0), Double)
    other_means = [
        ((func.sum(column).over(partition_by=Clip.id) - column) / other_rater_count).label(f"their_{column.key}")
        for column in levels
    ]
    columns = select_counted_ratings(Assignment.account_id, *levels, *other_means).subquery().c
    means = Bundle[Any]("means", *(func.avg(columns[axis]).label(axis) for axis in DIMENSIONS))
    correlations = Bundle[Any](
        "alike", *(func.corr(columns[axis], columns[f"their_{axis}"]).label(axis) for axis in DIMENSIONS)
    )
    raters = select(Account.name, func.count(), means, correlations).where(Account.id == columns.account_id)
    return [
        RaterSummary(name=name, ratings=count, means=means._asdict(), correlations=correlations._asdict())
        for name, count, means, correlations in db.execute(raters.group_by(Account.name).order_by(Account.name))
    ]
