"""Simulate a cohort from unacted telephone speech, to test whether alerts follow the voice or the acoustics.

A participant has four calls a week from one speaker: three baseline weeks with euthymic ratings, then two unrated
test weeks. --condition, --prosody and --new-device apply to the test weeks and can be combined. A speech alert is
correct only with `--prosody depressed` or `--prosody manic`; `--prosody neutral` is their control, which is
resynthesized without a change. --prosody needs praat-parselmouth.

    python -m benchmarks.simulators.natural_cohort DATA/harper-valley cohort --condition car --prosody depressed

The output is cohort.csv, calls/*.flac, and target_spans.csv, which lists when the participant speaks in each call.
Published figures depend on the order of the random draws.
"""

import argparse
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta
from itertools import count
from pathlib import Path

import numpy as np

from benchmarks.simulators.cohort_files import COHORT_COLUMNS, COHORT_FILE_NAME, STUDY_START, write_call, write_csv
from benchmarks.simulators.natural_calls import CallTurns, Condition, RenderedCall, read_calls_by_speaker, render_call
from benchmarks.simulators.prosody import NEUTRAL_PROSODY, PROSODIES, Prosody, seed_resynthesis

CALL_WEEKDAYS = (0, 2, 4, 6)  # The last call of a baseline week is its assessment.
BASELINE_CALL_COUNT = 12
CALLS_PER_PARTICIPANT = 20
MIN_SECOND_SPEAKER_CALLS = 8
EUTHYMIC_TOTAL_RANGE = (0, 5)  # The upper bound is exclusive.
SPANS_FILE_NAME = "target_spans.csv"


@dataclass(frozen=True, kw_only=True)
class NaturalCohortConfig:
    """Hold the parameters of a natural cohort.

    Attributes:
        condition: The recording condition of the test weeks.
        prosody: The prosody of the test weeks. Unless it is None, the baseline is resynthesized too, unchanged.
        has_new_device: Whether the test weeks have another device id.
        speakers: The speakers to use, as participants and as second speakers; all if empty.
        max_participants_per_speaker: The limit on participants who share a speaker. They share no calls.
        seed: The seed of every random draw.
    """

    condition: Condition = Condition.NONE
    prosody: Prosody | None = None
    has_new_device: bool = False
    speakers: tuple[str, ...] = ()
    max_participants_per_speaker: int = 5
    seed: int = 0


@dataclass(frozen=True)
class Participant:
    """Hold the turns of a participant's calls. index is their position in the cohort."""

    index: int
    code: str
    calls: list[CallTurns]
    second_speaker_calls: list[CallTurns]


def simulate_natural_cohort(corpus_directory: Path, output_directory: Path, config: NaturalCohortConfig) -> Path:
    """Write a cohort to output_directory and return the path of its cohort.csv.

    Args:
        corpus_directory: Holds 8 kHz recordings and a turns.csv with the columns file, speaker (an integer), start_s
            and end_s.
        output_directory: Is created if it does not exist.
        config: The cohort's parameters.

    Raises:
        ValueError: No second speaker has enough calls, or a recording is not at 8 kHz.
    """
    if config.prosody is not None:
        seed_resynthesis(config.seed)
    cohort_rows = []
    span_rows = []
    for participant in generate_participants(corpus_directory, config):
        for call_index in range(CALLS_PER_PARTICIPANT):
            rng = create_call_generator(participant, call_index, config)
            file_name = f"calls/{participant.code}-{call_index:02}.flac"
            call = render_participant_call(participant, call_index, config, rng)
            write_call(output_directory / file_name, call.samples)
            cohort_rows.append(_build_row(participant.code, call_index, file_name, config, rng))
            span_rows += [[file_name, f"{span.start_s:.3f}", f"{span.end_s:.3f}"] for span in call.participant_spans]
    cohort_path = output_directory / COHORT_FILE_NAME
    write_csv(cohort_path, COHORT_COLUMNS, cohort_rows)
    write_csv(output_directory / SPANS_FILE_NAME, ["file", "start_s", "end_s"], span_rows)
    return cohort_path


def generate_participants(corpus_directory: Path, config: NaturalCohortConfig) -> Iterator[Participant]:
    """Yield the participants that config's speakers have enough calls for."""
    participant_indexes = count()
    calls_by_speaker = read_calls_by_speaker(corpus_directory)
    if config.speakers:
        calls_by_speaker = {speaker: calls for speaker, calls in calls_by_speaker.items() if speaker in config.speakers}
    eligible_speakers = {
        speaker for speaker, calls in calls_by_speaker.items() if len(calls) >= MIN_SECOND_SPEAKER_CALLS
    }
    for speaker, calls in calls_by_speaker.items():
        second_speakers = sorted(eligible_speakers - {speaker})
        # In corpus order, a difference between recording sessions would look like a change that lasts for weeks.
        call_order = np.random.default_rng([config.seed, int(speaker)]).permutation(len(calls))
        participant_count = min(len(calls) // CALLS_PER_PARTICIPANT, config.max_participants_per_speaker)
        if participant_count > 0 and not second_speakers:
            raise ValueError(f"Speaker {speaker} needs a second speaker with {MIN_SECOND_SPEAKER_CALLS} calls or more.")
        for index in range(participant_count):
            second_speaker = np.random.default_rng([config.seed, int(speaker), index]).choice(second_speakers)
            start = index * CALLS_PER_PARTICIPANT
            selected_calls = [calls[call_index] for call_index in call_order[start : start + CALLS_PER_PARTICIPANT]]
            yield Participant(
                next(participant_indexes), f"S{speaker}-{index}", selected_calls, calls_by_speaker[second_speaker]
            )


def create_call_generator(
    participant: Participant, call_index: int, config: NaturalCohortConfig
) -> np.random.Generator:
    """Return the source of a call's random draws, which is the same in every variant of the cohort."""
    return np.random.default_rng([config.seed, participant.index, call_index])


def schedule_call(call_index: int) -> tuple[datetime, bool]:
    """Return when a participant's call starts, and whether it is an assessment."""
    week_index, index_in_week = divmod(call_index, len(CALL_WEEKDAYS))
    is_assessment = call_index < BASELINE_CALL_COUNT and index_in_week == len(CALL_WEEKDAYS) - 1
    return STUDY_START + timedelta(weeks=week_index, days=CALL_WEEKDAYS[index_in_week]), is_assessment


def render_participant_call(
    participant: Participant, call_index: int, config: NaturalCohortConfig, rng: np.random.Generator
) -> RenderedCall:
    """Return a participant's call. config's condition and prosody apply only after the baseline."""
    participant_turns = participant.calls[call_index]
    second_speaker_turns = participant.second_speaker_calls[call_index % len(participant.second_speaker_calls)]
    if call_index >= BASELINE_CALL_COUNT:
        return render_call(participant_turns, second_speaker_turns, config.condition, config.prosody, rng)
    baseline_prosody = None if config.prosody is None else NEUTRAL_PROSODY
    return render_call(participant_turns, second_speaker_turns, Condition.NONE, baseline_prosody, rng)


def _build_row(
    participant_code: str, call_index: int, file_name: str, config: NaturalCohortConfig, rng: np.random.Generator
) -> list[object]:
    """Return a call's row of cohort.csv, drawing euthymic HamD and YMRS totals if it is an assessment."""
    recorded_at, is_assessment = schedule_call(call_index)
    is_baseline = call_index < BASELINE_CALL_COUNT
    kind = "assessment" if is_assessment else "personal"
    device = "phone-2" if config.has_new_device and not is_baseline else "phone-1"
    totals = rng.integers(*EUTHYMIC_TOTAL_RANGE, size=2).tolist() if is_assessment else [None, None]
    return [participant_code, recorded_at.isoformat(), kind, device, file_name, *totals]


def _build_parser() -> argparse.ArgumentParser:
    defaults = NaturalCohortConfig()
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("corpus_directory", type=Path, help="8 kHz recordings and turns.csv")
    parser.add_argument("output_directory", type=Path)
    parser.add_argument(
        "--condition",
        choices=[condition.value for condition in Condition],
        default=defaults.condition,
        help="a channel effect, or a second speaker in the background (television), in replies (mixed) or alone",
    )
    parser.add_argument("--prosody", choices=PROSODIES, help="change the speaking rate, pauses, pitch and pitch range")
    parser.add_argument("--new-device", action="store_true", help="give the test weeks another device id")
    parser.add_argument("--speakers", nargs="+", default=[], help="restrict the corpus to these speaker ids")
    parser.add_argument(
        "--max-per-speaker",
        type=int,
        default=defaults.max_participants_per_speaker,
        help="maximum number of participants per speaker",
    )
    parser.add_argument("--seed", type=int, default=defaults.seed)
    return parser


def main() -> None:
    """Simulate the cohort that the command line describes, and print the path of its cohort.csv."""
    parser = _build_parser()
    arguments = parser.parse_args()
    config = NaturalCohortConfig(
        condition=Condition(arguments.condition),
        prosody=PROSODIES.get(arguments.prosody),
        has_new_device=arguments.new_device,
        speakers=tuple(arguments.speakers),
        max_participants_per_speaker=arguments.max_per_speaker,
        seed=arguments.seed,
    )
    try:
        print(simulate_natural_cohort(arguments.corpus_directory, arguments.output_directory, config))
    except (FileNotFoundError, ValueError) as error:
        parser.error(str(error))


if __name__ == "__main__":
    main()
