"""Which trips ran the diesel heater, told from their auxiliary power by a Gaussian mixture (section 3.3.2)."""

import numpy as np

from wattsplit.inputs.table_values import Floats

COLD_C = 10.0
_LEAST_TRIPS = 50
_MOST_TRIPS = 20_000  # that the mixture is fitted on
_LEAST_SHARE = 0.05
_LEAST_SEPARATION = 2.5  # Ashman's D; below 2, two equal modes merge into one


def label_heater(temperature_c: Floats, power_w: Floats, seed: int = 0) -> Floats:
    """1 for the trips below 10 °C that belong to the lower of two modes, and 0 for the others.

    Two departures from the paper. The mixture sees the power relative to its trend with temperature, which would smear
    the modes. And it labels nothing unless there clearly are two, since a bus may have no such heater.
    """
    from sklearn.mixture import GaussianMixture

    labels, cold = np.zeros(len(power_w)), temperature_c < COLD_C
    if cold.sum() < _LEAST_TRIPS or np.ptp(temperature_c[cold]) < 1.0:
        return labels
    trend_w = np.polyval(np.polyfit(temperature_c[cold], power_w[cold], 1), temperature_c[cold])
    relative = (power_w[cold] / trend_w.clip(min=max(0.2 * abs(power_w[cold].mean()), 1.0)))[:, None]
    sample = np.random.default_rng(seed).permutation(relative)[:_MOST_TRIPS]
    if np.ptp(sample) < 0.01:
        return labels
    one, two = (GaussianMixture(count, random_state=seed, n_init=count).fit(sample) for count in (1, 2))
    means = two.means_.ravel()
    separation = np.ptp(means) / np.sqrt(two.covariances_.mean())
    if two.bic(sample) < one.bic(sample) and separation > _LEAST_SEPARATION and two.weights_.min() > _LEAST_SHARE:
        # The wider mode also owns the far side of the narrower, where its label would make no sense.
        labels[cold] = two.predict(relative.clip(means.min(), means.max())) == means.argmin()
    return labels
