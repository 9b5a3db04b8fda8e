"""Simulate and analyse every variant of the natural cohort. A participant's variants share their baseline calls."""

from dataclasses import dataclass, replace
from functools import partial
from itertools import product
from pathlib import Path

import numpy as np

from benchmarks.cohorts import load_cached_analysis
from benchmarks.simulators import natural_cohort
from benchmarks.simulators.natural_calls import CHANNEL_EFFECTS, Condition
from benchmarks.simulators.natural_cohort import BASELINE_CALL_COUNT, CALLS_PER_PARTICIPANT, NaturalCohortConfig
from benchmarks.simulators.prosody import PROSODIES, seed_resynthesis
from moodline import analyze
from moodline.audio.encode import encode_audio
from moodline.batch import map_in_order
from moodline.mood.cohort_analysis import convert_analysis_to_call
from moodline.mood.history import Call, CallKind, ParticipantHistory, Rating

ACOUSTIC_CONDITIONS = (Condition.NONE, *CHANNEL_EFFECTS)
VARIANTS = (*product((None, "depressed", "manic"), ACOUSTIC_CONDITIONS), ("neutral", Condition.NONE))
TEST_CALL_INDEXES = range(BASELINE_CALL_COUNT, CALLS_PER_PARTICIPANT)
EUTHYMIC_TOTAL = 2

type Variant = tuple[str | None, Condition]


@dataclass(frozen=True)
class NaturalParticipant:
    """Hold a participant's analysed calls.

    Attributes:
        code: The participant's code.
        baseline_calls: The first three weeks, by whether they are resynthesized.
        test_calls: The last two weeks, by the name of their prosody and by their condition.
    """

    code: str
    baseline_calls: dict[bool, list[Call]]
    test_calls: dict[Variant, list[Call]]

    def build_history(self, variant: Variant, has_new_device: bool = False) -> ParticipantHistory:
        """Return the participant's history in one variant of the cohort."""
        baseline_calls = self.baseline_calls[variant[0] is not None]
        test_calls = [replace(call, device="phone-2") if has_new_device else call for call in self.test_calls[variant]]
        ratings = [
            Rating(call.day, EUTHYMIC_TOTAL, EUTHYMIC_TOTAL)
            for call in baseline_calls
            if call.kind is CallKind.ASSESSMENT
        ]
        return ParticipantHistory(self.code, baseline_calls + test_calls, ratings)


def load_natural_cohort(data_directory: Path, speakers: tuple[str, ...], seed: int) -> list[NaturalParticipant]:
    """Return the participants that the simulator makes from speakers with seed, in every one of VARIANTS."""
    config = NaturalCohortConfig(speakers=speakers, seed=seed)

    def analyse_participants() -> list[NaturalParticipant]:
        participants = natural_cohort.generate_participants(data_directory / "harper-valley", config)
        return list(map_in_order(partial(_analyse_participant, config), participants, jobs=2))

    return load_cached_analysis(config, analyse_participants)


def _analyse_participant(config: NaturalCohortConfig, participant: natural_cohort.Participant) -> NaturalParticipant:
    seed_resynthesis(config.seed)

    def render_samples(call_index: int, variant: Variant) -> np.ndarray:
        variant_config = replace(config, prosody=PROSODIES.get(variant[0] or ""), condition=variant[1])
        rng = natural_cohort.create_call_generator(participant, call_index, config)
        return natural_cohort.render_participant_call(participant, call_index, variant_config, rng).samples

    def analyse_calls(call_indexes: range, variant: Variant) -> list[Call]:
        calls = []
        for index in call_indexes:
            analysis = analyze(encode_audio(render_samples(index, variant)))
            started_at, is_assessment = natural_cohort.schedule_call(index)
            kind = CallKind.ASSESSMENT if is_assessment else CallKind.PERSONAL
            calls.append(convert_analysis_to_call(analysis, str(index), started_at, kind, "phone-1"))
        return calls

    return NaturalParticipant(
        participant.code,
        {
            prosody_name is not None: analyse_calls(range(BASELINE_CALL_COUNT), (prosody_name, Condition.NONE))
            for prosody_name in (None, "neutral")
        },
        {variant: analyse_calls(TEST_CALL_INDEXES, variant) for variant in VARIANTS},
    )
