"""Listeners' ratings from 1 to 9: the target that they give, and how well they agree."""

from collections.abc import Iterable, Sequence

import numpy as np

MIN_RATINGS = 2
MAX_RATINGS = 6


def compute_target(ratings: Sequence[Sequence[int]]) -> np.ndarray:
    """Return activation and valence from -1 to 1, from each rater's pair of levels from 1 to 9."""
    return (np.mean(ratings, axis=0) - 5) / 4


def compute_agreement(clips: Iterable[Sequence[int]]) -> float | None:
    """Return Krippendorff's alpha for intervals from each clip's ratings, or None if it is undefined."""
    paired = [clip for clip in clips if len(clip) >= 2]
    if not paired:
        return None
    all_ratings = np.concatenate(paired)
    if all_ratings.var() == 0:
        return None
    sizes = np.array([len(clip) for clip in paired])
    sums, squares = (np.add.reduceat(values, sizes.cumsum() - sizes) for values in (all_ratings, all_ratings**2))
    within_variance = ((sizes * squares - sums**2) / (sizes - 1)).sum() / len(all_ratings)
    return float(1 - within_variance / all_ratings.var(ddof=1))
