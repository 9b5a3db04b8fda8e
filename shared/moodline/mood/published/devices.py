"""How each phone model records, and whether its clipping follows mood (Gideon et al. 2016)."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np

from moodline.assessments.labels import Label, LabelRule
from moodline.mood.history import ParticipantHistory
from moodline.mood.pairing import RatedCall, pair_assessments
from moodline.mood.published.emotion_and_mood import compute_welch_p_value

MOODS = (Label.EUTHYMIC, Label.MANIC, Label.DEPRESSED)


def build_device_table(histories: Sequence[ParticipantHistory], rule: LabelRule) -> dict[str, dict[str, Any]]:
    """Return each device model's mean recording quality over its rated calls."""
    by_model: dict[str, list[tuple[str, RatedCall]]] = defaultdict(list)
    for history in histories:
        for pair in pair_assessments(history.calls, history.ratings):
            if pair.call.acoustics.clipped_share is not None:
                by_model[pair.call.device_model].append((history.code, pair))
    table: dict[str, dict[str, Any]] = {}
    for model, rows in sorted(by_model.items()):
        pairs = [pair for _, pair in rows]
        table[model] = {"participants": len({code for code, _ in rows}), "assessments": len(pairs)}
        for name in ("clipped_share", "rms", "snr_db"):
            values = [getattr(pair.call.acoustics, name) for pair in pairs]
            values = [value for value in values if value is not None]
            table[model][name] = float(np.mean(values)) if values else None
        table[model]["clipping_by_mood"] = _compare_clipping(pairs, rule)
    return table


def _compare_clipping(pairs: Sequence[RatedCall], rule: LabelRule) -> dict[str, dict[str, float | None]]:
    shares = {
        mood: np.array([pair.call.acoustics.clipped_share for pair in pairs if pair.rating.get_label(rule) is mood])
        for mood in MOODS
    }
    return {
        mood: {
            "mean": float(values.mean()) if len(values) else None,
            "sd": float(values.std(ddof=1)) if len(values) > 1 else None,
            "p": None if mood is Label.EUTHYMIC else compute_welch_p_value(values, shares[Label.EUTHYMIC]),
        }
        for mood, values in shares.items()
    }
