"""A model in a new gallery, through the code with which the service learns its site and sets its thresholds."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from nasion.core.base.arrays import Floats
from nasion.core.calibration.gallery import Thresholds
from nasion.core.lab.evaluation.decisions import Level, OperatingPoint
from nasion.core.matching.agreement import matches_samples
from nasion.core.matching.index import Index, site_subjects
from nasion.core.matching.model import Model
from nasion.core.matching.recogniser import Recogniser, Templates
from nasion.core.matching.site_learning import LEAST_SUBJECTS, learn_site, learns_sites

Features = NDArray[Any]


@dataclass(frozen=True)
class Gallery:
    features: Features  # a row for each sample
    subjects: Sequence[str]
    references: Sequence[Sequence[int]]  # the samples that make up each column of the scores

    def best_of_each(self, by_sample: Floats) -> Floats:
        return np.column_stack([by_sample[:, samples].max(axis=1) for samples in self.references])

    def merged(self, recogniser: Recogniser) -> Templates:
        return np.array([recogniser.merge(self.features[list(samples)]) for samples in self.references])

    def by_subject(self) -> dict[str, Features]:
        samples = defaultdict(list)
        for sample, subject in enumerate(self.subjects):
            samples[subject].append(sample)
        return {subject: self.features[own] for subject, own in samples.items()}


def at_its_site(model: Model, gallery: Gallery) -> Model:
    samples = gallery.by_subject()
    if not learns_sites(model.recogniser) or len(samples) < LEAST_SUBJECTS:
        return model
    names = list(samples)
    return model.at(learn_site(model, [samples[names[each]] for each in site_subjects(names)]).site)


def deployed_point(model: Model, gallery: Gallery, max_fmr: float | None, max_fpir: float | None) -> OperatingPoint:
    samples, index = gallery.by_subject(), Index(model.recogniser)
    merged = np.array([model.recogniser.merge(own) for own in samples.values()])
    index.matrix.put(range(len(samples)), merged, names=list(samples))
    held = Thresholds(model.calibration, None, index.evidence(), max_fmr, max_fpir, len(samples))
    return OperatingPoint(source="gallery", verify=Level(**vars(held.verify)), identify=Level(**vars(held.identify)))


def mismatched_samples(model: Model, gallery: Gallery, threshold: float) -> int:
    """How many samples the service would refuse as unlike their subject's earlier ones, unless they were forced."""
    return sum(
        not matches_samples(own[later], own[:later], model, threshold)
        for own in gallery.by_subject().values()
        for later in range(1, len(own))
    )
