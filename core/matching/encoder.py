"""From a face's features to an identity code and its reliability.

The code is linear in the features, which is what carries over to real faces. A small network looks only at the
state of the scan (its noise, gaps and largest changes of shape), and sets how much each linear correction counts.
"""

from collections.abc import Mapping, Sequence
from types import ModuleType
from typing import Any

import numpy as np

from nasion.core.base.arrays import Floats
from nasion.core.matching.products import Quantised, Skyline, project

Weights = Mapping[str, Any]


def compacted(weights: Weights) -> Weights:
    """The same weights in under half of the memory, which makes them quicker to apply."""
    sparse = {name: Skyline(weights[name]) for name in ("whitening", "changes")}  # each region is whitened by itself
    return {**weights, **sparse, **{name: Quantised(weights[name]) for name in ("down", "gate")}}


def reduce(weights: Weights, blocks: Sequence[str], features: Mapping[str, Floats]) -> Floats:
    """The principal components of each block of features, and then the scan's state."""
    return np.concatenate([*(project(weights[f"{name}_axes"], features[name]) for name in blocks), features["state"]])


def inputs(weights: Weights, reduced: Floats) -> tuple[Floats, Floats]:
    """Whitened components and the gate's cues, from (N, D) rows of `reduce`."""
    centred, size = reduced - weights["centre"], len(weights["whitening"])
    white = centred[:, :size] @ weights["whitening"]
    changes = centred[:, : len(weights["changes"])] @ weights["changes"]
    # A band of components with much energy shows noise, or something worn, in the part of the face that it covers.
    bands = len(weights["cues"]) - len(weights["state_scale"]) - changes.shape[1]
    energies = (white[:, : size // bands * bands] ** 2).reshape(len(white), bands, -1).mean(2)
    return white, np.hstack([centred[:, size:] / weights["state_scale"], changes, 2 * np.log(energies + 1e-3)])


def scan_condition(weights: Weights, cues: Floats, xp: ModuleType = np) -> Any:
    """What the network makes of the cues. Training passes a differentiable NumPy."""
    first = xp.tanh(cues @ weights["cues"] + weights["cues_bias"])
    return first + xp.tanh(first @ weights["hidden"] + weights["hidden_bias"])


def encode(weights: Weights, white: Floats, condition: Any, xp: ModuleType = np) -> tuple[Any, Any]:
    """(N, K) estimates and reliabilities."""
    corrections = (white @ weights["down"]) * xp.tanh(condition @ weights["gate"] + weights["gate_bias"])
    estimates = white @ weights["linear"] + corrections @ weights["up"] + condition @ weights["shift"]
    reliabilities = (1 + xp.tanh(condition @ weights["trust"] + weights["trust_bias"])) / 2
    return estimates * (1 + condition @ weights["gain"]), reliabilities
