"""Simulated studies whose true curve is known."""

import numpy as np
from scipy.special import expit, ndtri

SHAPES = {
    "flat": lambda rates: np.full(len(rates), 0.6),
    "straight": lambda rates: 0.85 - 0.005 * rates,
    "bowed": lambda rates: 0.3 + 0.6 * np.exp(-rates / 30),
    "drop after 0": lambda rates: np.where(rates == 0, 0.9, 0.6 - 0.002 * rates),
    "cliff": lambda rates: np.where(rates < 52, 0.85, 0.3),
    "steep slope": lambda rates: 0.3 + 0.55 * expit((65 - rates) / 4),
    "drop and cliff": lambda rates: np.where(rates == 0, 0.92, np.where(rates < 72, 0.7, 0.35)),
}


def simulate(random, truth, rates, questions=100, *, trials=1, passage=1, nested=True):
    """Whether each question is right, by trial and rate, and its cluster. Nested masks make near rates alike."""
    clusters = np.arange(questions) // passage
    ease = (random.normal(size=questions) + random.normal(size=questions)[clusters]) / 2
    alike = 0.7 * nested * np.exp(-np.abs(rates[:, None] - rates) / 30)
    np.fill_diagonal(alike, 1)
    luck = random.normal(size=(questions, trials, len(rates))) @ np.linalg.cholesky(alike).T
    luck[:, :, rates == 0] = luck[:, :1, rates == 0]  # every trial has the same prompt there
    return ease[:, None, None] + luck / np.sqrt(2) < ndtri(truth), clusters
