"""Simulate and analyse cohorts of speakers who are not in the shipped emotion model's training data."""

import hashlib
import pickle
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime, timedelta
from pathlib import Path

from benchmarks.output import RUNS_DIRECTORY
from benchmarks.simulators.acted_cohort import ActedCohortConfig, simulate_acted_cohort
from benchmarks.simulators.mood_course import MoodState
from moodline.audio.options import DEFAULT_FRONT_END
from moodline.emotion.model import load_model
from moodline.mood.cohort import read_cohort
from moodline.mood.cohort_analysis import analyse_cohort
from moodline.mood.history import ParticipantHistory, Rating
from moodline.tabular import read_table

STUDY_WEEK_COUNT = 26
# The HamD and YMRS totals that represent each simulated state in a week whose assessment was missed.
IMPUTED_TOTALS = {
    MoodState.EUTHYMIC: (0, 0),
    MoodState.MANIC: (0, 20),
    MoodState.DEPRESSED: (20, 0),
    MoodState.MIXED: (20, 20),
}


@dataclass(frozen=True)
class SimulatedParticipant:
    """Pair a participant's observed history with the ground truth.

    Attributes:
        history: The analysed calls, and the ratings of the assessments that took place.
        true_ratings: One rating a week in chronological order, including the weeks whose assessment was missed.
    """

    history: ParticipantHistory
    true_ratings: list[Rating]


def list_test_speakers() -> tuple[str, ...]:
    """Return the CREMA-D speakers in the shipped emotion model's test partition."""
    return tuple(load_model().card.speakers["test"])


def load_analysed_cohort(
    data_directory: Path, config: ActedCohortConfig, *, include_published_features: bool = False
) -> list[SimulatedParticipant]:
    """Simulate a cohort from CREMA-D and analyse it as `moodline mood` does.

    Args:
        data_directory: The directory that holds the corpora.
        config: The cohort's parameters.
        include_published_features: Whether to extract the rhythm features of the published systems too.
    """

    def analyse_participants() -> list[SimulatedParticipant]:
        with tempfile.TemporaryDirectory() as directory:
            cohort_path = simulate_acted_cohort(data_directory / "crema-d", Path(directory), config)
            histories, _ = analyse_cohort(read_cohort(cohort_path), published=include_published_features, jobs=2)
            return [SimulatedParticipant(history, _build_true_ratings(cohort_path, history)) for history in histories]

    return load_cached_analysis((config, include_published_features), analyse_participants)


def load_cached_analysis[Result](key: object, analyse_calls: Callable[[], Result]) -> Result:
    """Return the result of analyse_calls, cached in RUNS_DIRECTORY by key and the versions of model and front end."""
    cache_key = repr((key, load_model().version, DEFAULT_FRONT_END.version))
    cache_path = RUNS_DIRECTORY / "cohorts" / hashlib.sha256(cache_key.encode()).hexdigest()[:12]
    if not cache_path.exists():
        content = pickle.dumps(analyse_calls())
        cache_path.parent.mkdir(parents=True, exist_ok=True)
        cache_path.write_bytes(content)
    return pickle.loads(cache_path.read_bytes())


def load_weekly_cohort(data_directory: Path) -> list[SimulatedParticipant]:
    """Return the cohort with assessment calls only, on which the default and published systems are compared."""
    config = ActedCohortConfig(speakers=list_test_speakers(), week_count=STUDY_WEEK_COUNT, seed=101)
    return load_analysed_cohort(data_directory, config, include_published_features=True)


def _build_true_ratings(cohort_path: Path, history: ParticipantHistory) -> list[Rating]:
    """Return history's ratings, with one imputed from the simulated state for each missed assessment."""
    ratings_by_day = {rating.day: rating for rating in history.ratings}
    for row in read_table(cohort_path, ["participant"]):
        if row.get_text("participant") != history.code:
            continue
        call_day = datetime.fromisoformat(row.get_text("recorded_at")).date()
        assessment_day = call_day + timedelta(days=-call_day.weekday() % 7)  # Assessments are on Mondays.
        hamd, ymrs = IMPUTED_TOTALS[MoodState(row.get_text("simulated_state"))]
        ratings_by_day.setdefault(assessment_day, Rating(assessment_day, hamd, ymrs))
    return sorted(ratings_by_day.values(), key=lambda rating: rating.day)
