"""Analyses a cohort's calls without a server."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import Any

from moodline.analysis import Analysis, analyze, open_recording
from moodline.assessments.labels import LabelRule
from moodline.batch import map_in_order
from moodline.features.published_rhythm import compute_published_rhythm
from moodline.mood.cohort import CohortCall
from moodline.mood.history import Acoustics, Call, CallKind, ParticipantHistory, Rating, Rhythm, is_plausible_start
from moodline.mood.scoring import CallScore
from moodline.mood.timeline import ScoreReason, build_timeline
from moodline.progress import Progress, ignore_progress
from moodline.runtime import limit_to_one_thread


def analyse_cohort(
    rows: Sequence[CohortCall],
    *,
    published: bool = False,
    channel: int | None = None,
    model: Path | None = None,
    jobs: int = 1,
    progress: Progress = ignore_progress,
) -> tuple[list[ParticipantHistory], list[str]]:
    """Return each participant's history, and each row's status. A call's id is its index in rows.

    With published, rhythm is also measured by the paper's front ends.
    """
    calls: dict[str, list[Call]] = defaultdict(list)
    statuses: list[str] = []
    analyse_row = partial(_analyse_row, published=published, channel=channel, model=model)
    for row, (analysis, rhythms) in zip(
        rows, map_in_order(analyse_row, rows, min(jobs, len(rows) // 20 + 1)), strict=True
    ):
        call = convert_analysis_to_call(analysis, str(len(statuses)), row.recorded_at, row.kind, row.device)
        call = replace(call, published_rhythm=rhythms)
        if is_plausible_start(row.recorded_at):
            calls[row.participant].append(call)
            statuses.append(str(analysis.status))
        else:
            statuses.append(str(ScoreReason.TIME_SUSPECT))
        progress("Analysing calls", len(statuses), len(rows))
    ratings: dict[str, set[Rating]] = defaultdict(set)
    for row in rows:
        ratings[row.participant] |= {row.rating} if row.rating else set()
    codes = sorted({row.participant for row in rows})
    histories = [
        ParticipantHistory(code, calls[code], sorted(ratings[code], key=lambda rating: rating.day)) for code in codes
    ]
    return histories, statuses


def convert_analysis_to_call(analysis: Analysis, id: str, started_at: datetime, kind: CallKind, device: str) -> Call:
    """Return an analysis in the form that the mood methods take."""
    return Call(
        id=id,
        started_at=started_at,
        kind=kind,
        device=device,
        device_model=device,
        segments=analysis.segments,
        profile=analysis.profile or {},
        prosody=analysis.prosody,
        conditions=analysis.conditions,
        rhythm=analysis.rhythm,
        acoustics=Acoustics(analysis.duration_s, analysis.clipped_share, analysis.rms, analysis.snr_db),
    )


def _analyse_row(
    row: CohortCall, published: bool, channel: int | None, model: Path | None
) -> tuple[Analysis, dict[str, Rhythm]]:
    analysis = analyze(row.path, channel=channel, model=model)
    if not (published and row.kind is CallKind.ASSESSMENT and analysis.segments and analysis.channel is not None):
        return analysis, {}
    with limit_to_one_thread(), open_recording(row.path) as file:
        return analysis, dict(compute_published_rhythm(file, analysis.channel))


def build_replay_lines(
    rows: Sequence[CohortCall], histories: Sequence[ParticipantHistory], statuses: Sequence[str], rule: LabelRule
) -> list[dict[str, Any]]:
    """Return each call's score and alert as they would have been shown, in time order."""
    timelines = [build_timeline(history, rule) for history in histories]
    points = {id: point for timeline in timelines for id, point in timeline.scores.items()}
    alerts = {episode.calls[-1].id: episode.direction for timeline in timelines for episode in timeline.episodes}
    return [
        {
            "file": row.name,
            "participant": row.participant,
            "recorded_at": row.recorded_at.isoformat(),
            **vars(points.get(str(index)) or CallScore(statuses[index])),
            "alert": alerts.get(str(index)),
        }
        for index, row in sorted(enumerate(rows), key=lambda item: item[1].recorded_at)
    ]
