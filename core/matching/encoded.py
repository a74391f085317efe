"""The shipped models: a descriptor's features, encoded as an identity code that knows how sure it is."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import TypeAdapter

from nasion.core.base.arrays import Floats
from nasion.core.descriptors.regional_parameters import RegionalParameters
from nasion.core.matching import encoder
from nasion.core.matching.codes import Codes
from nasion.core.matching.plda import Plda
from nasion.core.matching.recogniser import SKETCH_LENGTH, Templates
from nasion.core.matching.similarity import Similarity, expected_z
from nasion.core.matching.site import Site
from nasion.core.surface.face import Face
from nasion.core.surface.quality import refusal

SITE_PREFIX = "site."


@dataclass(frozen=True)
class Familiar:
    """The scans that a model will judge. Beyond these bounds it would be guessing."""

    least_relief: float  # measured, so it holds for smoothing of a kind that training never showed
    most_smoothing_mm: float  # as the encoder estimates it, which noise does not fool
    most_novelty: float  # the mean square of a scan's whitened components, which is 1 over the training scans
    most_energy: float  # of a code, over what its reliabilities allow


@dataclass(frozen=True)
class EncodedSettings:
    """With the arrays, all that decides a template or a score."""

    blocks: tuple[str, ...]
    regional: RegionalParameters  # also for the scan's state, which every kind reads
    paper: dict[str, Any]  # the parameters of a paper's descriptor
    codes: Codes
    scorer: Similarity | Plda
    familiar: Familiar | None
    fuses_surfaces: bool  # of a burst's frames; otherwise their templates are merged


@dataclass(frozen=True)
class Encoded:
    kind: str
    parameters: EncodedSettings
    weights: Mapping[str, NDArray[Any]]
    site: Site | None = None
    uses_texture = False

    @cached_property
    def _compacted(self) -> encoder.Weights:
        return encoder.compacted(self.weights)

    def at(self, site: Site | None) -> Self:
        return replace(self, site=site or self.site)

    def with_margin(self, margin: float) -> Self:
        """With another margin against look-alikes, where the scorer has one."""
        if isinstance(scorer := self.parameters.scorer, Plda):
            return self
        return replace(self, parameters=replace(self.parameters, scorer=replace(scorer, look_alike_margin=margin)))

    def features(self, face: Face) -> dict[str, Floats]:
        from nasion.core.descriptors.blocks import describe  # a process that only scores has no use for OpenCV

        return describe(face, self.kind, self.parameters.regional, self.parameters.paper)

    def template(self, face: Face, *, judged: bool = False) -> Templates:
        if judged and self.lacks_relief(face):
            raise refusal(["too_smooth"])
        reduced = encoder.reduce(self.weights, self.parameters.blocks, self.features(face))
        templates, doubts = self.templates(reduced[None])
        if judged and doubts[0]:
            raise refusal([doubts[0]])
        return np.asarray(templates[0])

    def lacks_relief(self, face: Face) -> bool:
        from nasion.core.descriptors.relief import fine_relief

        return self.parameters.familiar is not None and fine_relief(face) < self.parameters.familiar.least_relief

    def templates(self, reduced: Floats) -> tuple[Templates, list[str]]:
        """From rows of `encoder.reduce`, each with the reason to refuse its scan, or none."""
        weights, codes, scorer = self._compacted, self.parameters.codes, self.parameters.scorer
        white, cues = encoder.inputs(weights, reduced)
        condition = encoder.scan_condition(weights, cues)
        estimates, reliabilities = encoder.encode(weights, white, condition)
        if isinstance(scorer, Plda):
            templates = scorer.template(codes, estimates, reliabilities, weights["site_mean"], weights["site_variance"])
        else:
            outlines = (reduced - weights["centre"])[:, weights["outline_components"]] * weights["outline_scale"]
            templates = codes.pack(estimates, reliabilities, outlines)
        doubts = np.full(len(templates), "", object)
        if familiar := self.parameters.familiar:
            energy = (estimates**2).sum(1) / reliabilities.sum(1)
            doubts[((white**2).mean(1) > familiar.most_novelty) | (energy > familiar.most_energy)] = "unfamiliar_shape"
            smoothing_mm = np.expm1(condition @ weights["smoothing"] + weights["smoothing_bias"])[:, 0]
            doubts[smoothing_mm > familiar.most_smoothing_mm] = "too_smooth"
        return templates, doubts.tolist()

    def merge(self, templates: Templates) -> Templates:
        return self.parameters.codes.merge(templates)

    def score(self, probes: Templates, references: Templates) -> Floats:
        codes, scorer = self.parameters.codes, self.parameters.scorer
        if isinstance(scorer, Plda):
            return scorer.scores(codes, probes, references)
        return scorer.scores(codes, probes, references, self.site)

    def expected_scores(self, templates: Templates) -> Floats:
        """(N, N): what scans of these qualities would score with no site or margin, if they were all of one person."""
        scorer = self.parameters.scorer
        if isinstance(scorer, Plda):
            return np.full((len(templates),) * 2, np.inf)
        sides = scorer.standardised(self.parameters.codes, templates, None)
        return (1 - scorer.shared_share) * expected_z(sides, sides) - scorer.unknown_site_allowance

    def sketch(self, templates: Templates) -> NDArray[np.int8]:
        return _as_bytes(self.parameters.codes.unpack(templates)[0])

    def query(self, probes: Templates) -> NDArray[np.int8]:
        estimates = self.parameters.codes.unpack(probes)[0]
        if site := self.site:  # the rows' share of the whitening too, so that they need not change with the site
            estimates = (estimates - site.code_mean) @ site.code_whitening @ site.code_whitening.T
        return _as_bytes(estimates)

    def draw(self, people: int, samples: int, rng: np.random.Generator) -> Templates:
        typical, outline = self.weights["typical"], self.weights["outline_spread"]
        variances = 1 / typical[rng.integers(len(typical), size=(people, samples))] - 1
        codes = rng.standard_normal((people, 1, variances.shape[2]), np.float32)
        noise = np.sqrt(variances) * rng.standard_normal(variances.shape, np.float32)
        outlines = outline * rng.standard_normal((people, 1, len(outline)), np.float32)
        return self.parameters.codes.from_measurements(codes + noise, variances, np.repeat(outlines, samples, axis=1))

    def settings(self) -> dict[str, Any]:
        return asdict(self.parameters)

    def arrays(self) -> dict[str, NDArray[Any]]:
        of_site = self.site.arrays() if self.site else {}
        return {**self.weights, **{SITE_PREFIX + name: array for name, array in of_site.items()}}

    @classmethod
    def restore(cls, kind: str, settings: Mapping[str, Any], arrays: Mapping[str, NDArray[Any]]) -> Self:
        weights = {name: array for name, array in arrays.items() if not name.startswith(SITE_PREFIX)}
        of_site = {name.removeprefix(SITE_PREFIX): arrays[name] for name in arrays.keys() - weights.keys()}
        site = Site.from_arrays(of_site) if of_site else None
        return cls(kind, TypeAdapter(EncodedSettings).validate_python(settings), weights, site)


def _as_bytes(estimates: Floats) -> NDArray[np.int8]:
    leading = estimates[:, :SKETCH_LENGTH]
    scaled = leading * (250 / (np.linalg.norm(leading, axis=1, keepdims=True) + 1e-6))
    return np.asarray(np.rint(scaled).clip(-127, 127), np.int8)
