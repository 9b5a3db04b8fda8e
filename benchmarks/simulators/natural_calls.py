"""Group turns of unacted telephone speech into calls, and render a call under a recording condition."""

import csv
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from enum import StrEnum
from functools import lru_cache
from pathlib import Path

import numpy as np
import soundfile

from benchmarks.simulators import channel_effects
from benchmarks.simulators.channel_effects import ChannelEffect, compute_speech_rms
from benchmarks.simulators.cohort_files import SAMPLE_RATE
from benchmarks.simulators.prosody import Prosody, apply_prosody

MIN_SPEECH_PER_CALL_S = 27
TURNS_PER_EXCHANGE = 3
PAUSE_RANGE_S = (0.2, 0.7)
REPLY_GAP_RANGE_S = (2.5, 4)
SPEECH_TO_NOISE_FLOOR_RATIO = 300
TELEVISION_LEVEL_DB = -14


class Condition(StrEnum):
    """Enumerate the recording conditions. None of them changes the participant's voice."""

    NONE = "none"
    ROOM = "room"
    CAR = "car"
    SUPPRESSOR = "suppressor"
    HEADSET = "headset"
    CLIPPING = "clipping"
    VOIP = "voip"
    HUM = "hum"
    TELEVISION = "television"  # A second speaker is audible in the background throughout.
    MIXED = "mixed"  # A second speaker replies at the participant's level.
    OTHER_SPEAKER = "other-speaker"  # A second speaker replaces the participant.


CHANNEL_EFFECTS: dict[Condition, ChannelEffect] = {
    Condition.ROOM: channel_effects.add_reverberation,
    Condition.CAR: channel_effects.add_car_noise,
    Condition.SUPPRESSOR: channel_effects.apply_noise_suppressor,
    Condition.HEADSET: channel_effects.apply_headset,
    Condition.CLIPPING: channel_effects.apply_clipping,
    # No network is trained on these two.
    Condition.VOIP: channel_effects.apply_lossy_network,
    Condition.HUM: channel_effects.add_mains_hum,
}


@dataclass(frozen=True)
class Span:
    """Hold an interval of a recording."""

    start_s: float
    end_s: float


@dataclass(frozen=True)
class Turn:
    """Locate one speaking turn in a corpus file."""

    path: Path
    span: Span
    transcript: str


@dataclass(frozen=True)
class RenderedCall:
    """Hold a call's samples, in [-1, 1] at SAMPLE_RATE, and the spans in which the participant speaks."""

    samples: np.ndarray
    participant_spans: list[Span]


type CallTurns = list[Turn]


def read_calls_by_speaker(
    corpus_directory: Path, includes_file: Callable[[str], bool] = bool
) -> dict[str, list[CallTurns]]:
    """Partition each speaker's turns in turns.csv into calls, discarding a remainder under MIN_SPEECH_PER_CALL_S."""
    calls_by_speaker: dict[str, list[CallTurns]] = {}
    pending_turns: dict[str, CallTurns] = defaultdict(list)
    with (corpus_directory / "turns.csv").open(newline="") as file:
        for row in csv.DictReader(file):
            if not includes_file(row["file"]):
                continue
            speaker = row["speaker"]
            calls = calls_by_speaker.setdefault(speaker, [])
            span = Span(float(row["start_s"]), float(row["end_s"]))
            pending_turns[speaker].append(Turn(corpus_directory / row["file"], span, row.get("transcript", "")))
            speech_s = sum(turn.span.end_s - turn.span.start_s for turn in pending_turns[speaker])
            if speech_s >= MIN_SPEECH_PER_CALL_S:
                calls.append(pending_turns.pop(speaker))
    return calls_by_speaker


def render_call(
    participant_turns: CallTurns,
    second_speaker_turns: CallTurns,
    condition: Condition,
    prosody: Prosody | None,
    rng: np.random.Generator,
) -> RenderedCall:
    """Join turns into one side of a call, and apply condition.

    Args:
        participant_turns: The participant's speech.
        second_speaker_turns: The speech for the conditions that have a second speaker.
        condition: The recording condition.
        prosody: The change to the foreground speech, or None to skip resynthesis.
        rng: The source of the pauses, the noise and the channel's parameters.
    """
    has_participant = condition is not Condition.OTHER_SPEAKER
    second_speech = [_read_turn(turn) for turn in second_speaker_turns]
    foreground_turns = participant_turns if has_participant else second_speaker_turns
    foreground_speech = [
        _resynthesize_turn(turn, prosody) if prosody else _read_turn(turn) for turn in foreground_turns
    ]
    pause_factor = prosody.pause_factor if prosody else 1.0
    speech_rms = compute_speech_rms(np.concatenate(foreground_speech))

    replies = []
    if condition is Condition.MIXED:
        reply_gain = speech_rms / compute_speech_rms(np.concatenate(second_speech))
        replies = [reply_gain * turn_samples for turn_samples in second_speech]
    samples, spans = _join_turns(foreground_speech, replies, pause_factor, rng)

    samples += rng.normal(0, speech_rms / SPEECH_TO_NOISE_FLOOR_RATIO, len(samples))
    if condition is Condition.TELEVISION:
        looped_speech = np.resize(np.concatenate(second_speech), len(samples))
        background = channel_effects.add_reverberation(looped_speech, rng)
        samples += background / compute_speech_rms(background) * speech_rms * 10 ** (TELEVISION_LEVEL_DB / 20)
    elif condition in CHANNEL_EFFECTS:
        samples = CHANNEL_EFFECTS[condition](samples, rng)
    peak = np.abs(samples).max()
    return RenderedCall(samples / max(1, peak), spans if has_participant else [])


def _join_turns(
    turns: Sequence[np.ndarray], replies: Sequence[np.ndarray], pause_factor: float, rng: np.random.Generator
) -> tuple[np.ndarray, list[Span]]:
    """Return the joined samples and each turn's span. An exchange ends with replies, or with silence if it is empty."""
    chunks = [np.zeros(SAMPLE_RATE)]
    spans = []
    for turn_number, turn_samples in enumerate(turns, start=1):
        start = sum(len(chunk) for chunk in chunks)
        end = start + len(turn_samples)
        spans.append(Span(start / SAMPLE_RATE, end / SAMPLE_RATE))
        pause_s = rng.uniform(*PAUSE_RANGE_S) * pause_factor
        # Drawn for every turn, even where it is unused, so that all conditions have the same pauses.
        reply_gap_s = rng.uniform(*REPLY_GAP_RANGE_S)
        chunks.append(turn_samples)
        chunks.append(np.zeros(int(SAMPLE_RATE * pause_s)))
        if turn_number % TURNS_PER_EXCHANGE != 0:
            continue
        if replies:
            chunks += [replies[(turn_number + offset) % len(replies)] for offset in range(TURNS_PER_EXCHANGE)]
            chunks.append(np.zeros(SAMPLE_RATE // 3))
        else:
            chunks.append(np.zeros(int(SAMPLE_RATE * reply_gap_s)))
    return np.concatenate(chunks), spans


@lru_cache(maxsize=512)
def _resynthesize_turn(turn: Turn, prosody: Prosody) -> np.ndarray:
    return apply_prosody(_read_turn(turn), prosody)


def _read_turn(turn: Turn) -> np.ndarray:
    start = int(turn.span.start_s * SAMPLE_RATE)
    end = int(turn.span.end_s * SAMPLE_RATE)
    return _read_recording(turn.path)[start:end]


@lru_cache(maxsize=512)
def _read_recording(path: Path) -> np.ndarray:
    samples, sample_rate = soundfile.read(path)
    if sample_rate != SAMPLE_RATE:
        raise ValueError(f"{path} has a sample rate of {sample_rate} Hz; expected {SAMPLE_RATE} Hz.")
    return samples
