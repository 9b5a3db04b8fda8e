"""A synthetic cohort whose calls are spliced from text-to-speech sentences in the style of each week's mood."""

import io
from dataclasses import dataclass
from datetime import UTC, datetime, time, timedelta
from functools import cache
from pathlib import Path

import numpy as np

from moodline.audio import RATE
from moodline.audio.channel_stats import compute_channel_stats
from moodline.audio.condition import restore_channel
from moodline.audio.decode import Decoder
from moodline.audio.encode import encode_audio
from moodline.audio.options import Declipper
from moodline.mood.cohort import CohortCall
from moodline.mood.history import CallKind, Rating

SPEECH_DIRECTORY = Path(__file__).with_name("speech")
SENTENCES_PER_CALL = 10
PERSONAL_DAYS_BEFORE = (5, 2)
STYLE_PROBABILITIES = {"euthymic": (0.1, 0.8, 0.1), "manic": (0.0, 0.25, 0.75), "depressed": (0.75, 0.25, 0.0)}
STYLES = ("low", "even", "high")


@dataclass(frozen=True)
class SyntheticParticipant:
    """A synthetic participant, with their mood state in each week."""

    code: str
    voice: str
    device: str
    weeks: tuple[str, ...]


PARTICIPANTS = (
    SyntheticParticipant("synthetic-3", "ljspeech", "loud", ("euthymic",) * 6 + ("manic",) * 2),
    SyntheticParticipant("synthetic-2", "john", "quiet", ("euthymic",) * 6 + ("depressed",) * 2),
    SyntheticParticipant("synthetic-1", "cori", "quiet", ("euthymic",) * 8),
)


def generate_synthetic_cohort(directory: Path, last_day: datetime) -> list[CohortCall]:
    """Write the calls into directory, and return them. The last interview is on last_day."""
    calls = []
    for number, participant in enumerate(PARTICIPANTS):
        rng = np.random.default_rng(number)
        for week, state in enumerate(participant.weeks):
            interview = datetime.combine(last_day, time(15), UTC) - timedelta(weeks=len(participant.weeks) - 1 - week)
            for days_before in (*PERSONAL_DAYS_BEFORE, 0):
                path = directory / f"{participant.code}-{week}-{days_before}.flac"
                path.write_bytes(
                    encode_audio(
                        generate_synthetic_call(participant.voice, state, rng, loud=participant.device == "loud"),
                        "flac",
                    )
                )
                kind = CallKind.PERSONAL if days_before else CallKind.ASSESSMENT
                rating = None if days_before else _generate_rating(interview, state, rng)
                started_at = interview - timedelta(days_before)
                calls.append(
                    CohortCall(
                        participant.code, started_at, kind, f"synthetic {participant.device}", path.name, path, rating
                    )
                )
    return calls


def generate_synthetic_call(
    voice: str, state: str, rng: np.random.Generator, *, loud: bool = False, sentences: int = SENTENCES_PER_CALL
) -> np.ndarray:
    """Return 8 kHz samples with room noise. With loud, they are clipped."""
    parts = [np.zeros(RATE // 2)]
    for style in rng.choice(STYLES, sentences, p=STYLE_PROBABILITIES[state]):
        recordings = load_sentences(voice, style)
        parts += [recordings[rng.integers(len(recordings))], np.zeros(int(RATE * rng.uniform(1, 2)))]
    call = np.concatenate(parts)
    call += rng.normal(0, call.std() / 40, len(call))
    return np.clip(call / np.quantile(np.abs(call), 0.98), -1, 1) if loud else call / np.abs(call).max() / 2


@cache
def load_sentences(voice: str, style: str) -> list[np.ndarray]:
    """Return the 8 kHz samples of each sentence of a voice in one style."""
    stats = compute_channel_stats(Decoder(io.BytesIO((SPEECH_DIRECTORY / f"{voice}-{style}.opus").read_bytes())))
    samples = np.concatenate(list(restore_channel(stats, 0, Declipper.NONE)[0]))
    ends = np.loadtxt(SPEECH_DIRECTORY / f"{voice}-{style}.txt", int)
    return np.split(samples, ends)[:-1]


def _generate_rating(started_at: datetime, state: str, rng: np.random.Generator) -> Rating:
    hamd = int(rng.integers(5))
    ymrs = int(rng.integers(5))
    symptomatic_total = int(rng.integers(17, 24))
    return Rating(
        started_at.date(),
        symptomatic_total if state == "depressed" else hamd,
        symptomatic_total if state == "manic" else ymrs,
    )
