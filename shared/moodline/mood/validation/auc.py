"""Each participant's AUC, and their eligibility for a task."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import stats

from moodline.assessments.labels import Label

TASKS = (Label.MANIC, Label.DEPRESSED)
MIN_ASSESSMENTS = 6
MIN_CLASS_SIZE = 2


def is_eligible(labels: Sequence[Label | None], task: Label) -> bool:
    """Return whether a participant with these labels meets the inclusion rule of Gideon et al. 2016."""
    has_both_classes = min(labels.count(Label.EUTHYMIC), labels.count(task)) >= MIN_CLASS_SIZE
    return has_both_classes and len(labels) >= MIN_ASSESSMENTS


def compute_auc(scores: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Return the AUC along the last axis, with ties counting a half.

    Unlike scikit-learn's, it broadcasts over further axes of either argument, as searches and permutation tests need.
    """
    ranks = stats.rankdata(scores, axis=-1)
    positive_count = labels.sum(axis=-1)
    return ((ranks * labels).sum(axis=-1) - positive_count * (positive_count + 1) / 2) / (
        positive_count * (labels.shape[-1] - positive_count)
    )


@dataclass(frozen=True)
class ParticipantAucs:
    """Each participant's AUC, by code."""

    aucs: dict[str, float]
    device_models: dict[str, str]
    """Each participant's most used device model."""

    def summarize_aucs(self, device_model: str | None = None) -> dict[str, float | int | None]:
        """Return the mean and SD of the AUCs of those who use device_model, or of all."""
        values = [value for code, value in self.aucs.items() if device_model in (None, self.device_models[code])]
        return {
            "auc": float(np.mean(values)) if values else None,
            "auc_sd": float(np.std(values, ddof=1)) if len(values) > 1 else None,
            "participants": len(values),
        }

    def summarize_by_device(self) -> dict[str, dict[str, float | int | None]]:
        """Return the summary for each device model."""
        return {model: self.summarize_aucs(model) for model in sorted(set(self.device_models.values()))}

    def compute_interval(self) -> list[float] | None:
        """Return the 95 % confidence interval of the mean, or None with fewer than two participants."""
        values = list(self.aucs.values())
        if len(values) < 2:
            return None
        half_width = stats.t.ppf(0.975, len(values) - 1) * stats.sem(values)
        return np.clip([np.mean(values) - half_width, np.mean(values) + half_width], 0, 1).tolist()

    def compute_paired_p_value(self, other: ParticipantAucs, alternative: str = "two-sided") -> float | None:
        """Return the p-value of a paired t-test over the participants in both, or None."""
        differences = [value - other.aucs[code] for code, value in self.aucs.items() if code in other.aucs]
        if len(differences) < 2:
            return None
        if np.ptp(differences) < 1e-12:
            return float(differences[0] == 0 or (alternative == "greater" and differences[0] < 0))
        return float(stats.ttest_1samp(differences, 0, alternative=alternative).pvalue)
