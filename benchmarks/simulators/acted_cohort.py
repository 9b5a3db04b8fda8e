"""Simulate a cohort with weekly HamD and YMRS totals from a corpus of acted emotional speech.

Each speaker is one participant. Depression raises the proportion of sad clips in a call, and mania that of angry and
happy clips. Participants alternate between two devices, and mania is more frequent on the one that clips, so a
method that learns the device instead of the voice is exposed by --null.

    python -m benchmarks.simulators.acted_cohort DATA/crema-d cohort --participants 24 --weeks 20

The output is cohort.csv and calls/*.flac. Published figures depend on the order of the random draws.
"""

import argparse
from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from pathlib import Path

import numpy as np

from benchmarks.simulators.acted_calls import (
    ClipsByEmotion,
    Device,
    read_clips_by_speaker,
    select_clips,
    synthesize_call,
)
from benchmarks.simulators.cohort_files import COHORT_COLUMNS, COHORT_FILE_NAME, STUDY_START, write_call, write_csv
from benchmarks.simulators.mood_course import MoodState, WeeklyMood, simulate_course

MANIA_PROBABILITIES = {Device.LOUD: 0.6, Device.QUIET: 0.35}
PERSONAL_CALL_LEAD_RANGE_DAYS = (0.2, 6.5)
# These three apply only with `has_irregularities`.
DEVICE_CHANGE_INTERVAL = 3  # Every third participant changes device halfway through the study.
MIXED_STATE_PROBABILITY = 0.25
MISSED_ASSESSMENT_PROBABILITY = 0.2


@dataclass(frozen=True, kw_only=True)
class ActedCohortConfig:
    """Hold the parameters of an acted cohort.

    Attributes:
        participant_count: How many speakers to use, in sorted order, if speakers is empty.
        speakers: The speaker of each participant.
        week_count: The length of the study.
        personal_calls_per_week: The number of calls in addition to the weekly assessment call.
        clips_per_call: The length of a call; 18 CREMA-D clips last about 50 s.
        seed: The seed of every random draw.
        is_null: Whether the audio is independent of mood.
        is_confounded: Whether mood affects only call length (depression) and clipping (mania), and not the voice.
        has_irregularities: Whether to add device changes, mixed states and missed assessments.
    """

    participant_count: int = 24
    speakers: tuple[str, ...] = ()
    week_count: int = 20
    personal_calls_per_week: int = 0
    clips_per_call: int = 18
    seed: int = 0
    is_null: bool = False
    is_confounded: bool = False
    has_irregularities: bool = False


@dataclass(frozen=True)
class _PlannedCall:
    participant_code: str
    recorded_at: datetime
    is_assessment: bool
    device: Device
    file_name: str
    mood: WeeklyMood
    clips: list[Path]


def simulate_acted_cohort(corpus_directory: Path, output_directory: Path, config: ActedCohortConfig) -> Path:
    """Write a cohort to output_directory and return the path of its cohort.csv.

    Args:
        corpus_directory: Holds 8 kHz clips and a manifest.csv with the columns file, speaker and emotion.
        output_directory: Is created if it does not exist.
        config: The cohort's parameters.

    Raises:
        ValueError: config.speakers names a speaker that the corpus lacks, or a clip is not at 8 kHz.
    """
    clips_by_speaker = read_clips_by_speaker(corpus_directory)
    speakers = config.speakers or sorted(clips_by_speaker)[: config.participant_count]
    unknown_speakers = sorted(set(speakers) - set(clips_by_speaker))
    if unknown_speakers:
        raise ValueError(f"The speakers {unknown_speakers} are not in {corpus_directory / 'manifest.csv'}.")

    schedule_rng = np.random.default_rng(config.seed)
    audio_rng = np.random.default_rng([config.seed, 1])
    rows = []
    for participant_number, speaker in enumerate(speakers, start=1):
        for call in _plan_calls(participant_number, clips_by_speaker[speaker], config, schedule_rng):
            is_overdriven = config.is_confounded and call.mood.state is MoodState.MANIC
            samples = synthesize_call(call.clips, call.device, is_overdriven, audio_rng)
            write_call(output_directory / call.file_name, samples)
            rows.append(_format_row(call))
    cohort_path = output_directory / COHORT_FILE_NAME
    write_csv(cohort_path, [*COHORT_COLUMNS, "simulated_state"], rows)
    return cohort_path


def _plan_calls(
    participant_number: int, clips_by_emotion: ClipsByEmotion, config: ActedCohortConfig, rng: np.random.Generator
) -> Iterator[_PlannedCall]:
    """Yield one participant's calls in chronological order."""
    participant_code = f"P{participant_number:03}"
    device = Device.LOUD if participant_number % 2 else Device.QUIET
    changes_device = config.has_irregularities and participant_number % DEVICE_CHANGE_INTERVAL == 0
    course = simulate_course(config.week_count, MANIA_PROBABILITIES[device], rng)
    for week_index, mood in enumerate(course):
        if changes_device and week_index == config.week_count // 2:
            device = Device.QUIET if device is Device.LOUD else Device.LOUD
        if config.has_irregularities and mood.state is MoodState.MANIC and rng.random() < MIXED_STATE_PROBABILITY:
            mood = replace(mood, state=MoodState.MIXED, hamd=mood.ymrs)
        for call_index, lead_days in enumerate(_draw_lead_days(config, rng)):
            yield _PlannedCall(
                participant_code=participant_code,
                recorded_at=STUDY_START + timedelta(weeks=week_index, days=-lead_days),
                is_assessment=lead_days == 0,
                device=device,
                file_name=f"calls/{participant_code}-{week_index:02}-{call_index}.flac",
                mood=mood,
                clips=_select_call_clips(clips_by_emotion, mood, config, rng),
            )


def _draw_lead_days(config: ActedCohortConfig, rng: np.random.Generator) -> list[float]:
    """Return how many days before the weekly assessment each call of a week starts; 0 is the assessment call."""
    is_assessment_missed = config.has_irregularities and rng.random() < MISSED_ASSESSMENT_PROBABILITY
    personal_lead_days = rng.uniform(*PERSONAL_CALL_LEAD_RANGE_DAYS, size=config.personal_calls_per_week)
    lead_days: list[float] = sorted(personal_lead_days.tolist(), reverse=True)
    return lead_days if is_assessment_missed else [*lead_days, 0.0]


def _select_call_clips(
    clips_by_emotion: ClipsByEmotion, mood: WeeklyMood, config: ActedCohortConfig, rng: np.random.Generator
) -> list[Path]:
    clip_count = config.clips_per_call
    if config.is_confounded and mood.state is MoodState.DEPRESSED:
        clip_count //= 2
    expressed_state = MoodState.EUTHYMIC if config.is_null or config.is_confounded else mood.state
    return select_clips(clips_by_emotion, expressed_state, mood.severity, clip_count, rng)


def _format_row(call: _PlannedCall) -> list[object]:
    recorded_at = call.recorded_at.isoformat(timespec="seconds")
    kind = "assessment" if call.is_assessment else "personal"
    totals = (call.mood.hamd, call.mood.ymrs) if call.is_assessment else (None, None)
    return [call.participant_code, recorded_at, kind, call.device, call.file_name, *totals, call.mood.state]


def _build_parser() -> argparse.ArgumentParser:
    defaults = ActedCohortConfig()
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("corpus_directory", type=Path, help="8 kHz clips and manifest.csv (file, speaker, emotion)")
    parser.add_argument("output_directory", type=Path)
    parser.add_argument("--participants", type=int, default=defaults.participant_count, help="number of participants")
    parser.add_argument("--speakers", nargs="+", default=[], help="speaker ids; overrides --participants")
    parser.add_argument("--weeks", type=int, default=defaults.week_count, help="length of the study")
    parser.add_argument(
        "--personal", type=int, default=defaults.personal_calls_per_week, help="personal calls per week"
    )
    parser.add_argument("--clips", type=int, default=defaults.clips_per_call, help="clips per call")
    parser.add_argument("--seed", type=int, default=defaults.seed)
    parser.add_argument("--null", action="store_true", help="make the audio independent of mood")
    parser.add_argument("--confound", action="store_true", help="let mood affect call length and clipping, not voice")
    parser.add_argument("--messy", action="store_true", help="add device changes, mixed states and missed assessments")
    return parser


def main() -> None:
    """Simulate the cohort that the command line describes, and print the path of its cohort.csv."""
    parser = _build_parser()
    arguments = parser.parse_args()
    config = ActedCohortConfig(
        participant_count=arguments.participants,
        speakers=tuple(arguments.speakers),
        week_count=arguments.weeks,
        personal_calls_per_week=arguments.personal,
        clips_per_call=arguments.clips,
        seed=arguments.seed,
        is_null=arguments.null,
        is_confounded=arguments.confound,
        has_irregularities=arguments.messy,
    )
    try:
        print(simulate_acted_cohort(arguments.corpus_directory, arguments.output_directory, config))
    except (FileNotFoundError, ValueError) as error:
        parser.error(str(error))


if __name__ == "__main__":
    main()
