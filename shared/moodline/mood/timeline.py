"""Scores a participant's calls in time order, each from earlier data only.

Ratings only select the calls of the baseline. No rating is an input to a score or an alert.
"""

from collections import Counter, deque
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, timedelta
from enum import StrEnum

import numpy as np

from moodline.assessments.labels import Label, LabelRule
from moodline.mood.baseline import Baseline, BaselineKind
from moodline.mood.episodes import DIRECTION_LABELS, CusumDetector, Episode
from moodline.mood.history import Call, ParticipantHistory, find_duplicate_calls, sort_calls
from moodline.mood.measures import DIRECTIONS, EMOTION, PROSODY
from moodline.mood.pairing import DAY, pair_assessments
from moodline.mood.plausibility import PlausibilityCheck
from moodline.mood.scoring import CallDeviation, CallScore, build_call_score, describe_deviations

RECENT_PERIOD = timedelta(days=10)
RECENT_HALF_LIFE = timedelta(days=5)
MAX_Z = 4
RATED_DAYS = 7  # both scales ask about the past week


class ScoreReason(StrEnum):
    """Why a call has no score against a baseline, although its analysis did not fail."""

    DUPLICATE = "duplicate"
    EXCLUDED = "excluded"
    NO_BASELINE = "no_baseline"
    OTHER_MODEL = "other_model"
    POOR_CONDITIONS = "poor_conditions"
    PROCESSING = "processing"
    TIME_SUSPECT = "time_suspect"


@dataclass(frozen=True)
class Timeline:
    """A participant's scores and episodes."""

    scores: dict[str, CallScore]
    """For each call with emotion scores, by its id."""
    recent_deviations: dict[str, np.ndarray]
    """For each call whose score includes emotion: the deviations of the last ten days, which a mood model reads."""
    episodes: list[Episode]


class _CallScorer:
    """The baselines and episode detectors of one participant, which take the calls in time order."""

    def __init__(self, calls: Sequence[Call]) -> None:
        call_counts = Counter(call.device for call in calls)
        self.emotion_baselines = {device: Baseline(EMOTION, count) for device, count in call_counts.items()}
        self.prosody_baseline = Baseline(PROSODY, len(calls))
        self.detectors = [CusumDetector(direction) for direction in DIRECTION_LABELS]
        self.rows: dict[str, list[tuple[Baseline, int]]] = {}
        self.deviations: dict[str, CallDeviation] = {}
        self.began_in_episode: dict[str, bool] = {}

    def mark_rated(self, call_id: str, is_euthymic: bool) -> None:
        """Record that a rating covers the call, if it is in the baselines."""
        for baseline, row in self.rows.get(call_id, ()):
            baseline.mark_rated(row, is_euthymic)

    def score_call(self, call: Call) -> CallDeviation | None:
        """Add the call to its baselines and to the detectors. Return its deviation, or None with no baseline yet."""
        began_in_episode = self.began_in_episode.setdefault(
            call.device, any(detector.is_open for detector in self.detectors)
        )
        emotion_baseline = self.emotion_baselines[call.device]
        emotion_row = emotion_baseline.add_call(call)
        self.rows[call.id] = [(emotion_baseline, emotion_row)]
        emotion = emotion_baseline.compute_deviation(emotion_row)
        prosody = None
        if call.prosody.articulation_rate is not None:
            prosody_row = self.prosody_baseline.add_call(call)
            self.rows[call.id].append((self.prosody_baseline, prosody_row))
            prosody = self.prosody_baseline.compute_deviation(prosody_row)
        # On a device first used during an episode, a moving baseline of emotion is symptomatic, so it is no evidence.
        is_emotion_evidence = emotion is not None and (emotion.basis is BaselineKind.EUTHYMIC or not began_in_episode)
        if not (is_emotion_evidence or prosody):
            return CallDeviation(emotion, None) if emotion else None
        deviation = CallDeviation(emotion if is_emotion_evidence else None, prosody)
        self._detect_episodes(call, deviation)
        has_elevated_cusum = any(detector.has_elevated_cusum for detector in self.detectors)
        for baseline, row in self.rows[call.id]:
            baseline.has_elevated_cusum[row] = has_elevated_cusum
        emotion_baseline.has_elevated_cusum[emotion_row] &= not began_in_episode
        return deviation

    def _detect_episodes(self, call: Call, deviation: CallDeviation) -> None:
        self.deviations[call.id] = deviation
        for detector, evidence, weights in zip(self.detectors, deviation.evidence, DIRECTIONS, strict=True):
            if detector.observe_call(call, evidence.tolist()):
                episode = detector.episodes[-1]
                deviations = [self.deviations[evidence_call.id] for evidence_call in episode.calls]
                episode.changes = describe_deviations(deviations, weights, min_z=0.5)


def build_timeline(history: ParticipantHistory, rule: LabelRule = LabelRule.KHORRAM_2018) -> Timeline:
    """Return the score of each call that has emotion scores, and the episodes that they show."""
    marks = deque(_list_rating_marks(history, rule))
    calls = sort_calls([call for call in history.calls if call.segments])
    scorer = _CallScorer(calls)
    plausibility = PlausibilityCheck()
    recent_deviations: deque[tuple[float, np.ndarray]] = deque()
    scores = {}
    recent = {}
    duplicate_ids = find_duplicate_calls(calls)
    for call in calls:
        if call.id in duplicate_ids:
            scores[call.id] = CallScore(ScoreReason.DUPLICATE)
            continue
        if not (call.conditions.is_measurable and plausibility.accept_call(call)):
            scores[call.id] = CallScore(ScoreReason.POOR_CONDITIONS)
            continue
        while marks and marks[0][0] <= call.day:
            _, call_id, is_euthymic = marks.popleft()
            scorer.mark_rated(call_id, is_euthymic)
        deviation = scorer.score_call(call)
        if deviation is None:
            scores[call.id] = CallScore(ScoreReason.NO_BASELINE)
            continue
        scores[call.id] = build_call_score(deviation)
        if deviation.emotion:  # A mood model would read missing emotion as usual emotion.
            recent[call.id] = _update_recent_deviations(recent_deviations, call, deviation.z)
    episodes = [episode for detector in scorer.detectors for episode in detector.episodes]
    return Timeline(scores, recent, sorted(episodes, key=lambda episode: episode.calls[-1].started_at.timestamp()))


def _update_recent_deviations(
    recent_deviations: deque[tuple[float, np.ndarray]], call: Call, z: np.ndarray
) -> np.ndarray:
    now = call.started_at.timestamp()
    recent_deviations.append((now, z.clip(-MAX_Z, MAX_Z)))
    while now - recent_deviations[0][0] > RECENT_PERIOD.total_seconds():
        recent_deviations.popleft()
    times, values = map(np.array, zip(*recent_deviations, strict=True))
    weights = 0.5 ** ((now - times) / RECENT_HALF_LIFE.total_seconds())
    return weights @ values / weights.sum()


def _list_rating_marks(history: ParticipantHistory, rule: LabelRule) -> list[tuple[date, str, bool]]:
    """Return (day from which it is known, call id, whether euthymic). A call's own rating comes last."""
    labels = {rating.day: rating.get_label(rule) for rating in history.ratings if rating.get_label(rule)}
    marks = []
    for call in history.calls:
        covered_days = (call.day + offset * DAY for offset in range(RATED_DAYS))
        rating_day = next((day for day in covered_days if day in labels), None)
        if rating_day:
            marks.append((rating_day + DAY, call.id, labels[rating_day] is Label.EUTHYMIC))
    for pair in pair_assessments(history.calls, history.ratings):
        if pair.rating.day in labels:
            marks.append((pair.settled_on, pair.call.id, labels[pair.rating.day] is Label.EUTHYMIC))
    return sorted(marks, key=lambda mark: mark[0])
