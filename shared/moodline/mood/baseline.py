"""A participant's baseline of one group of measures, estimated from earlier calls only."""

from dataclasses import dataclass
from enum import StrEnum

import numpy as np

from moodline.mood.condition_distance import CONDITION_UNITS, compute_condition_distance, encode_conditions
from moodline.mood.history import Call, CallKind
from moodline.mood.measures import MeasureGroup

MIN_EUTHYMIC_CALLS = 2
MIN_MOVING_CALLS = 3
MIN_WINDOWS = 10
MAX_CALLS = 200
# Counted in days with calls, so that neither many calls in a day nor a long gap empties the baseline.
HALF_LIFE_DAYS = 8
ANCHOR_CALLS = 12
MAX_DRIFT = 1.0
# Interviews and personal calls differ, so calls of the other kind weigh at most this many in total.
OTHER_KIND_CALLS = 12
BETWEEN_CALL_SD_RATIO = 0.3  # The SD between euthymic calls, as a fraction of the SD within one.


class BaselineKind(StrEnum):
    """Which calls a baseline uses: those rated euthymic, or a moving window of recent ones."""

    EUTHYMIC = "euthymic"
    MOVING = "moving"


@dataclass(frozen=True)
class Deviation:
    """A call's deviation from its baseline, in SDs of a euthymic call."""

    z: np.ndarray
    """The z-score of each measure; 0 where it is unmeasured."""
    direction_z: np.ndarray
    """The z-scores along the directions of mania and of depression."""
    reliability: np.ndarray
    """For each direction, from 0 to 1. It falls with each missing measure, and in conditions unlike the baseline's."""
    basis: BaselineKind
    call_count: int
    values: np.ndarray
    centre: np.ndarray
    sd: np.ndarray
    error: float
    """The fraction of one SD that is error: from the limited speech in the call and baseline, and the conditions."""


class Baseline:
    """The statistics of calls, with a row for each, added in time order."""

    def __init__(self, group: MeasureGroup, call_count: int) -> None:
        self.group = group
        self.size = 0
        self.days = np.zeros(call_count, int)
        self.window_counts = np.zeros(call_count)
        self.is_interview = np.zeros(call_count, bool)
        self.is_in_known_episode = np.zeros(call_count, bool)
        self.is_rated = np.zeros(call_count, bool)
        self.is_euthymic = np.zeros(call_count, bool)
        self.has_elevated_cusum = np.zeros(call_count, bool)
        """Whether evidence of an episode was accumulating at the call."""
        self.conditions = np.zeros((call_count, len(CONDITION_UNITS)))
        self.terms = np.zeros((call_count, 5, len(group.names)))
        """For each measure: 1, its mean, the mean's precision, degrees of freedom and sum of squares; or all 0."""

    def add_call(self, call: Call) -> int:
        """Append the call's statistics and return its row index."""
        row = self.size
        means, sds, counts = self.group.extract_values(call)
        self.conditions[row] = encode_conditions(call.conditions)
        self.days[row] = call.day.toordinal()
        self.window_counts[row] = np.nan_to_num(counts[0])
        self.is_in_known_episode[row] = call.is_in_known_episode
        self.is_interview[row] = call.kind is CallKind.ASSESSMENT
        measured = ~np.isnan(means)
        # A short call's mean is less precise, so it has less weight in a baseline and needs a larger deviation.
        precisions = 1 / (BETWEEN_CALL_SD_RATIO**2 + 1 / counts)
        self.terms[row] = np.where(measured, [measured, means, precisions, counts - 1, (counts - 1) * sds**2], 0)
        self.size += 1
        return row

    def mark_rated(self, row: int, is_euthymic: bool) -> None:
        """Record that a rating covers the call in row, and whether it was euthymic."""
        self.is_rated[row] = True
        self.is_euthymic[row] = is_euthymic

    def compute_deviation(self, row: int) -> Deviation | None:
        """Return the deviation of the call in row from the earlier rows, or None if they are too few."""
        euthymic_rows = np.flatnonzero(self.is_euthymic[:row])[-MAX_CALLS:]
        if len(euthymic_rows) >= MIN_EUTHYMIC_CALLS and self.window_counts[euthymic_rows].sum() >= MIN_WINDOWS:
            return self._compute_deviation(row, euthymic_rows, np.ones(len(euthymic_rows)), BaselineKind.EUTHYMIC)
        is_suspect = self.is_rated[:row] | self.has_elevated_cusum[:row] | self.is_in_known_episode[:row]
        eligible_rows = np.flatnonzero(self.is_euthymic[:row] | ~is_suspect)
        recent_rows = eligible_rows[-MAX_CALLS:]
        if len(recent_rows) >= MIN_MOVING_CALLS and self.window_counts[recent_rows].sum() >= MIN_WINDOWS:
            day_indexes = np.unique(self.days[recent_rows], return_inverse=True)[1]
            recency = 0.5 ** ((day_indexes.max() - day_indexes) / HALF_LIFE_DAYS)
            return self._compute_deviation(row, recent_rows, recency, BaselineKind.MOVING, eligible_rows[:ANCHOR_CALLS])
        return None

    @np.errstate(all="ignore")  # what was never measured stays NaN
    def _compute_deviation(
        self,
        row: int,
        rows: np.ndarray,
        recency: np.ndarray,
        basis: BaselineKind,
        anchor_rows: np.ndarray | None = None,
    ) -> Deviation:
        prior_calls = self.group.prior_calls
        is_other_kind = self.is_interview[rows] != self.is_interview[row]
        recency = np.where(is_other_kind, recency * min(1, OTHER_KIND_CALLS / max(recency @ is_other_kind, 1)), recency)
        measured, means, precisions, degrees_of_freedom, sums_of_squares = self.terms[rows].transpose(1, 0, 2)
        is_measured, call_means, call_precisions, call_degrees_of_freedom, call_sums_of_squares = self.terms[row]
        weight = recency @ precisions
        centre = recency @ (precisions * means) / weight
        variance_factor = 1 / np.where(is_measured, call_precisions, np.nan) + recency**2 @ precisions / weight**2
        offsets = (means - _replace_nan(centre)) * np.sqrt(precisions)
        within_variance = _replace_nan(
            (recency @ sums_of_squares + call_sums_of_squares)
            / (recency @ degrees_of_freedom + call_degrees_of_freedom)
        )
        variance = (prior_calls * within_variance + recency @ offsets**2) / (
            prior_calls + np.maximum(recency @ measured - 1, 0)
        )
        variance[variance < 1e-12] = np.inf
        sd = np.sqrt(variance * variance_factor)
        if anchor_rows is not None:  # Otherwise the baseline would follow a slowly developing episode.
            count, total = self.terms[anchor_rows, :2].sum(axis=0)
            anchor_mean = total / count
            centre = np.fmin(np.fmax(centre, anchor_mean - MAX_DRIFT * sd), anchor_mean + MAX_DRIFT * sd)
        distance = compute_condition_distance(self.conditions[row], self.conditions[rows], recency)
        widening = np.sqrt(1 + (distance * self.group.condition_errors) ** 2)
        sd = sd * widening
        z = (call_means - centre) / sd
        directions = self.group.directions * ~np.isnan(z) / widening
        reliability = np.linalg.norm(directions, axis=1) / np.linalg.norm(self.group.directions, axis=1)
        z = _replace_nan(z)
        correlations = np.array(self.group.correlations)
        fully_correlated_variance = np.abs(directions).sum(axis=1) ** 2
        independent_variance = (directions**2).sum(axis=1)
        prior_variance = correlations * fully_correlated_variance + (1 - correlations) * independent_variance
        observed_squares = recency @ (offsets @ (directions / np.sqrt(variance)).T) ** 2
        direction_sd = np.sqrt(
            (prior_calls * prior_variance + observed_squares) / (prior_calls + max(recency.sum() - 1, 0))
        )
        return Deviation(
            z=z,
            direction_z=directions @ z / np.maximum(direction_sd, 1e-9),
            reliability=reliability,
            basis=basis,
            call_count=len(rows),
            values=np.where(is_measured, call_means, np.nan),
            centre=centre,
            sd=sd,
            error=float(np.sqrt(1 - BETWEEN_CALL_SD_RATIO**2 / (variance_factor[0] * widening[0] ** 2))),
        )


def _replace_nan(values: np.ndarray) -> np.ndarray:
    return np.where(np.isnan(values), 0, values)
