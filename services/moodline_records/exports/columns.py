"""Each export table's columns, with types and descriptions. None holds a name, code, note or calendar date."""

from moodline.assessments.tables.columns import ITEMS, SCALES
from moodline.features.rhythm_names import MEASURES
from moodline.features.statistics import STATISTICS

Columns = dict[str, tuple[type, str]]
PARTICIPANT_COLUMNS: Columns = {
    "participant": (str, "A random pseudonym, the same in every export."),
    "day": (
        int,
        "Days since the participant was added to the platform, by their local date. Earlier ones are negative.",
    ),
    "synthetic": (bool, "Not a real person."),
}
CALL_COLUMNS: Columns = PARTICIPANT_COLUMNS | {
    "call": (str, "A pseudonym that joins the tables."),
    "hour": (int, "The local hour at which the call began, 0 to 23."),
    "kind": (str, "assessment or personal."),
    "phone": (str, "A pseudonym for the phone. Each has its own baseline of emotion."),
    "excluded": (bool, "A clinician excluded the call, or its time cannot be right."),
    "pipeline_version": (str, "The front end that measured it."),
}
ASSESSMENT_COLUMNS: Columns = PARTICIPANT_COLUMNS | {
    "call": (str, "The interview that it is paired with."),
    **{name: (int, f"The {scale.name} total, 0 to {scale.max_total}.") for name, scale in SCALES.items()},
    "label": (str, "euthymic, manic, depressed, mixed or excluded. Empty with one scale."),
    "label_rule": (str, "The published rule behind the label."),
    "blind": (bool, "Whoever entered it could see no speech score."),
    **{
        item: (int, f"{scale.name}: {description}, 0 to {maximum}.")
        for name, scale in SCALES.items()
        for item, (description, maximum) in zip(ITEMS[name], scale.items, strict=False)
    },
    "hamd_16": (int, "HamD: weight loss, 0 to 2. A 3 means not assessed, and adds nothing."),
}
FEATURE_COLUMNS: Columns = CALL_COLUMNS | {
    "phone_model": (str, "As the phone gave it, or a pseudonym if fewer than 3 participants use that name."),
    "status": (str, "ok, partial, no_speech, silent, two_talkers, wrong_speed, undecodable or too_long."),
    "duration_s": (float, "The call's length in seconds."),
    "speech_s": (float, "Seconds of speech found."),
    "clipped_share": (float, "The share of samples at the limit of the range."),
    "rms": (float, "The level, with full scale as 1."),
    "snr_db": (float, "Power in speech over power in silence, in dB."),
    **{
        f"{measure}.{statistic}": (float, f"Over the call's 2 s windows of speech, the {statistic} of {description}.")
        for measure, description in MEASURES.items()
        for statistic in STATISTICS
    },
    "articulation_rate": (float, "Syllables in each second of speech, with pauses left out."),
    "pause_median_s": (float, "The median silence of 0.15 to 2 s within a turn, in seconds."),
    "pause_sd_s": (float, "The SD of those pauses, in seconds."),
    "pause_ratio": (float, "The fraction of the time in turns that is pauses."),
    "f0_median_hz": (float, "The median pitch, in Hz."),
    "f0_range_st": (float, "From the 10th to the 90th percentile of pitch, in semitones."),
    "response_latency_s": (float, "The median time to reply to the other talker, in seconds. Needs two channels."),
    "speaking_share": (float, "The participant's fraction of both talkers' speech. Needs two channels."),
    "reverberation": (float, "An index from 0, no audible room, to 1. A speakerphone gives about 0.3."),
    "low_cutoff_hz": (float, "The approximate lower edge of the passband, in Hz."),
    "high_cutoff_hz": (float, "The approximate upper edge of the passband, in Hz, up to 4,000."),
    "noise_suppression": (float, "An index from 0 to 1: about 0.1 in ordinary calls, and higher after a suppressor."),
    "spectral_scale": (float, "The scale of the voice's spectrum. A wrong sample rate moves it."),
}
SCORE_COLUMNS: Columns = CALL_COLUMNS | {
    "model_version": (str, "The emotion model. Compare scores of one version only."),
    "activation": (float, "From -1, calm, to 1, excited."),
    "valence": (float, "From -1, negative, to 1, positive."),
    "score": (float, "SDs from the person's usual calls. Positive is towards mania."),
    "score_error": (float, "The score's standard error."),
    "activation_z": (float, "Activation in SDs of the person's usual calls."),
    "valence_z": (float, "Valence in SDs of the person's usual calls."),
    "baseline": (str, "euthymic, from calls rated well, or moving."),
    "baseline_calls": (int, "Calls in the baseline."),
    "manic_probability": (float, "Only from a mood model that is fit for use."),
    "depressed_probability": (float, "Only from a mood model that is fit for use."),
    "reason": (str, "Why there is no score."),
}
