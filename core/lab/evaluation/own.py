"""A researcher's own descriptor or scorer, and one method at several values of a parameter."""

import inspect
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from nasion.core.base.arrays import Floats
from nasion.core.base.errors import InputError
from nasion.core.lab.evaluation.deployed import Features, Gallery
from nasion.core.lab.evaluation.faces import Descriptor, Loader
from nasion.core.lab.evaluation.methods import Method
from nasion.core.matching.sources import UNKNOWN
from nasion.core.surface.face import Face


def cosine(probes: Features, references: Features) -> Floats:
    rows = [side.reshape(len(side), -1).astype(np.float64) for side in (probes, references)]
    one, other = (side / np.maximum(np.linalg.norm(side, axis=1, keepdims=True), 1e-300) for side in rows)
    return np.asarray(one @ other.T)


@dataclass(frozen=True)
class Matcher:
    """`describe` turns a Face into an array of one fixed shape, or names a method whose features to use.

    It may raise InputError, which is a failure to acquire. `score` takes the stacked features of N probes and of M
    gallery scans, and returns (N, M) scores, higher for more alike. A subject's best scan counts.
    """

    name: str
    describe: Callable[..., ArrayLike] | str
    score: Callable[..., ArrayLike] = cosine
    texture: bool = False  # the face then has `grey`, and a scan with no colour fails


@dataclass(frozen=True)
class Variant:
    method: Matcher | str
    parameter: str
    value: Any

    @property
    def setting(self) -> str:
        return f"{self.parameter}={self.value}"


def sweep(method: Matcher | str, parameter: str, values: Iterable[Any]) -> list[Variant]:
    """The method at each value of a parameter: a keyword of a Matcher's functions, or one from `--list`."""
    return [Variant(method, parameter, value) for value in values]


def varied(matcher: Matcher, variant: Variant) -> Matcher:
    bound: dict[str, Any] = {
        role: partial(function, **{variant.parameter: variant.value})
        for role, function in (("describe", matcher.describe), ("score", matcher.score))
        if callable(function) and variant.parameter in inspect.signature(function).parameters
    }
    if not bound:
        raise InputError(f"Neither function of {matcher.name} has a parameter called {variant.parameter}.")
    return replace(matcher, **bound)


def own_method(matcher: Matcher, named: Callable[[str], Method]) -> Method:
    if isinstance(describe := matcher.describe, str):
        borrowed = named(describe)
        descriptor, sources = borrowed.descriptor, borrowed.sources.model_copy(update={"complete": False})
    else:
        key = f"own {id(describe)} {matcher.texture}"  # not for the cache, which cannot tell when a function was edited
        descriptor, sources = Descriptor(partial(_features, describe), key, matcher.texture, cached=False), UNKNOWN
    scores = partial(_scores, matcher)
    return Method(matcher.name, "own", descriptor, scores, quick=False, sources=sources)


def _features(describe: Callable[[Face], ArrayLike], face: Face) -> Features:
    own = replace(face, depth=face.depth.copy(), seen=face.seen.copy())  # other methods describe this face too
    features = np.array(describe(own))
    if features.dtype.kind not in "biuf":
        raise TypeError(f"A descriptor must return an array of numbers, not {features!r}.")
    if not np.isfinite(features).all():
        raise InputError("The descriptor gave values that are not finite.")
    return features


def _scores(matcher: Matcher, gallery: Gallery, probes: Features, _: Loader) -> Floats:
    scores, shape = np.asarray(matcher.score(probes, gallery.features), float), (len(probes), len(gallery.features))
    if scores.shape != shape:
        raise InputError(f"{matcher.name} gave scores of the shape {scores.shape}, and not {shape}: probes by gallery.")
    if not np.isfinite(scores).all():
        raise InputError(f"{matcher.name} gave scores that are not finite.")
    return gallery.best_of_each(scores)
