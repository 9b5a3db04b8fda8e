"""Synthetic calls without audio, for tests of the mood methods."""

from datetime import UTC, datetime, timedelta

import numpy as np

from moodline.emotion.segments import Segment, Spread
from moodline.features.rhythm import RHYTHM_NAMES
from moodline.mood.history import Acoustics, Call, CallKind, ParticipantHistory, Rating

START = datetime(2026, 1, 5, 15, tzinfo=UTC)
TOTALS = {"-": (2, 1), "m": (2, 20), "d": (20, 1)}
SHIFTS = {"-": 0, "m": 1, "d": -1}


def build_call(day, shift=0.0, rng=None, kind=CallKind.PERSONAL, device="one", duration_s=60.0):
    """A call `day` days from the start, whose voice is `shift` SDs of a euthymic call towards mania."""
    noise = rng.normal(size=3) if rng else np.zeros(3)
    activation, sadness, valence = 0.08 * (noise + np.array([shift, -shift, 0]))
    means = {"activation": activation, "valence": valence, "sadness": 0.3 + sadness}
    jitter = rng.normal(0, 0.1, 4).tolist() if rng else [0] * 4
    rhythm = (
        dict(zip(RHYTHM_NAMES, (rng.normal(size=217) + shift * (np.arange(217) < 4)).tolist(), strict=True))
        if rng
        else None
    )
    return Call(
        id=f"{day:09.4f}{device}",
        started_at=START + timedelta(days=day),
        kind=kind,
        device=device,
        device_model=device,
        segments=[
            Segment(10 * n, 10 * n + 8, activation + offset, valence - offset) for n, offset in enumerate(jitter)
        ],
        profile={name: Spread(float(mean), 0.2, 15) for name, mean in means.items()},
        acoustics=Acoustics(duration_s + 20 * jitter[0], 0.01 + jitter[1] / 100, 0.1 + jitter[2] / 10, 20 + jitter[3]),
        published_rhythm=dict.fromkeys(("plain", "rbar", "whole"), rhythm),
    )


def build_participant(
    weeks, effect=2.0, seed=0, personal=(), rated=True, device=lambda week: "one", length=lambda state: 60
):
    """`weeks` has a letter for each: - euthymic, m manic, d depressed. A seed of None leaves out all noise."""
    rng = None if seed is None else np.random.default_rng(seed)
    calls = []
    ratings = []
    for week, state in enumerate(weeks):
        for before in (*personal, 0):
            kind = CallKind.PERSONAL if before else CallKind.ASSESSMENT
            calls.append(build_call(7 * week - before, SHIFTS[state] * effect, rng, kind, device(week), length(state)))
        ratings += [Rating(calls[-1].day, *TOTALS[state])] if rated else []
    return ParticipantHistory(f"P{seed}", calls, ratings)


def build_cohort(participant_count=10, first_seed=0, **options):
    courses = ["----mmm---ddd--mm---dd--", "-----dd---mmm---ddd--mm-", "----ddd--mm----mmm---dd-"]
    return [
        build_participant(courses[n % 3], seed=first_seed + n, device=lambda _, n=n: "ab"[n % 2], **options)
        for n in range(participant_count)
    ]
