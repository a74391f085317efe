"""What every kind of model does: make templates, merge them, and score N against M."""

from collections.abc import Mapping
from typing import Any, Protocol, Self, runtime_checkable

import numpy as np
from numpy.typing import NDArray

from nasion.core.base.arrays import Floats
from nasion.core.surface.face import Face

# Rows of one fixed length per model. Their bytes are what is stored, so storing changes no score.
Templates = NDArray[np.float16]
SKETCH_LENGTH = 128


class Recogniser(Protocol):
    @property
    def kind(self) -> str: ...

    @property
    def uses_texture(self) -> bool: ...

    def template(self, face: Face, *, judged: bool = False) -> Templates:
        """One template, (D,). If `judged`, a face unlike all that the model knows raises PoorQuality."""

    def merge(self, templates: Templates) -> Templates:
        """One template (D,) from (N, D) samples or frames of one person. One template merges to itself."""

    def score(self, probes: Templates, references: Templates) -> Floats:
        """(N, M) scores, higher for more alike. Each depends on its own pair alone."""

    def settings(self) -> dict[str, Any]:
        """The JSON part of the model file."""

    def arrays(self) -> dict[str, NDArray[Any]]:
        """The numeric part of the model file."""

    @classmethod
    def restore(cls, kind: str, settings: Mapping[str, Any], arrays: Mapping[str, NDArray[Any]]) -> Self: ...


@runtime_checkable
class Searchable(Protocol):
    """A recogniser whose large galleries can be narrowed to a short list before exact scoring."""

    def sketch(self, templates: Templates) -> NDArray[np.int8]:
        """(N, K) rows of equal norm, K at most SKETCH_LENGTH, whose dot products rank nearly as the scores do."""

    def query(self, probes: Templates) -> NDArray[np.int8]:
        """The same for probes. Unlike the sketches of rows, these depend on the site."""

    def draw(self, people: int, samples: int, rng: np.random.Generator) -> Templates:
        """(people, samples, D) templates from the model's own distribution, to fill large test galleries."""
