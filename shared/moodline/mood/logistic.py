"""Bayesian logistic regression, with Laplace's approximation of the posterior.

scikit-learn's estimators take neither a prior mean nor a prior covariance, which personalization needs.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit


@dataclass(frozen=True)
class GaussianPosterior:
    """A Gaussian distribution of the weights. The last weight is the intercept."""

    mean: np.ndarray
    covariance: np.ndarray

    @classmethod
    def from_prior_sd(cls, input_count: int, sd: float) -> GaussianPosterior:
        """Return a zero-mean prior with SD `sd` for each of input_count weights, and 3 for the intercept."""
        return cls(np.zeros(input_count + 1), np.diag([sd**2] * input_count + [3.0**2]))

    def compute_posterior(self, x: np.ndarray, labels: np.ndarray) -> GaussianPosterior:
        """Return the posterior given (examples, inputs) x and boolean labels, by Newton's method."""
        if not len(x):
            return self
        x = np.column_stack([x, np.ones(len(x))])
        precision = np.linalg.inv(self.covariance)
        weights = self.mean
        for _ in range(100):
            probabilities = expit(x @ weights)
            hessian = precision + (x.T * probabilities * (1 - probabilities)) @ x
            step = np.linalg.solve(hessian, x.T @ (labels - probabilities) - precision @ (weights - self.mean))
            weights = weights + step / max(1, np.abs(x @ step).max() / 4)  # A full step can overshoot.
            if np.abs(step).max() < 1e-9:
                break
        return GaussianPosterior(weights, np.linalg.inv(hessian))

    def compute_log_odds(self, x: np.ndarray) -> np.ndarray:
        """Return the log odds of x at the mean weights."""
        return x @ self.mean[:-1] + self.mean[-1]

    def compute_log_odds_sd(self, x: np.ndarray) -> float:
        """Return the SD of the log odds of one example."""
        return float(np.sqrt(np.r_[x, 1] @ self.covariance @ np.r_[x, 1]))
