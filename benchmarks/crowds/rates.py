"""What a crowd shows of a gallery of 100,000 people like it."""

from typing import NamedTuple

import numpy as np

from benchmarks.crowds.people import Crowd, Scans
from nasion.core.base.arrays import Floats, Mask
from nasion.core.calibration.gallery import Thresholds
from nasion.core.calibration.thresholds import DEFAULT_MAX_FMR, DEFAULT_MAX_FPIR
from nasion.core.matching.encoded import Encoded
from nasion.core.matching.model import Model
from nasion.core.matching.scoring import evidence_among
from nasion.core.matching.search import SHORT_LIST
from nasion.core.matching.site_learning import MOST_SUBJECTS, learn_site

SUBJECTS, MILLION = 100_000, 1_000_000
SIZES = (1_000, 10_000, SUBJECTS)
LEAST_PAIRS_ABOVE = 5  # for a score to be read off the data
SCORED_AT_ONCE = 512


class Rates(NamedTuple):
    pairs: int  # of strangers
    fmr: float  # of verify
    thresholds: list[float]  # the service's, for each of SIZES
    needed: list[float | None]  # the lowest that hold the FPIR in this crowd, if it has pairs enough to tell
    false_matches: list[int]  # at the service's thresholds
    mates: Floats  # each probe's score against its own person
    plain: Mask  # of those
    at_risk: int  # mates who would be named, but whose rank by sketch, scaled to a million, is beyond the short list


def rates_of(model: Model, crowd: Crowd) -> Rates:
    """The site is learned from the first people, who are then left out. The last ones give the evidence.

    A site flatters those it is learned from, and in a large gallery hardly anyone is one of them.
    """
    learned_from = crowd.enrolled.templates[:MOST_SUBJECTS]
    recogniser = model.at(learn_site(model, list(learned_from[:, None])).site).recogniser
    assert isinstance(recogniser, Encoded)
    evidence = evidence_among(recogniser, crowd.enrolled.templates[::-1])
    deployed = [
        Thresholds(model.calibration, None, evidence, DEFAULT_MAX_FMR, DEFAULT_MAX_FPIR, size) for size in SIZES
    ]
    thresholds = [each.identify.value for each in deployed]

    enrolled, probes = (scans.chosen(scans.people >= crowd.enrolled.people[MOST_SUBJECTS]) for scans in crowd)
    everyone = Scans._make(map(np.concatenate, zip(enrolled, probes, strict=True)))
    pairs, highest = _strangers(recogniser, everyone, enrolled, model.calibration.eer_threshold)
    allowed = [int(pairs * DEFAULT_MAX_FPIR / size) for size in SIZES]
    needed = [float(highest[count]) if LEAST_PAIRS_ABOVE <= count < len(highest) else None for count in allowed]
    fmr = float(np.sum(highest >= deployed[0].verify.value)) / pairs
    false_matches = [int(np.sum(highest >= threshold)) for threshold in thresholds]

    probes = probes.chosen(np.isin(probes.people, enrolled.people))
    mates, ahead = _mates(recogniser, probes, enrolled)
    at_risk = int(np.sum((mates >= thresholds[-1]) & (ahead * MILLION >= SHORT_LIST)))
    return Rates(pairs, fmr, thresholds, needed, false_matches, mates, probes.plain, at_risk)


def _mates(recogniser: Encoded, probes: Scans, enrolled: Scans) -> tuple[Floats, Floats]:
    """Each probe's score against its own person, and the share of people whose sketches are nearer than theirs."""
    own = np.searchsorted(enrolled.people, probes.people)
    pairs = zip(probes.templates[:, None], enrolled.templates[own, None], strict=True)
    sketches = recogniser.sketch(enrolled.templates).astype(np.float32)
    products = (sketches @ query for query in recogniser.query(probes.templates).astype(np.float32))
    ahead = [np.mean(each > each[mate]) for each, mate in zip(products, own, strict=True)]
    return np.array([recogniser.score(*pair).item() for pair in pairs]), np.array(ahead)


def _strangers(recogniser: Encoded, scans: Scans, enrolled: Scans, least: float) -> tuple[int, Floats]:
    """Every scan against all who came before its person: how many pairs, and their scores from `least` up, falling."""
    pairs, high = 0, []
    for references in _parts(enrolled):
        for probes in _parts(scans.chosen(scans.people > references.people[0])):
            scores = recogniser.score(probes.templates, references.templates)
            scores = scores[probes.people[:, None] > references.people]
            pairs += len(scores)
            high.append(scores[scores >= least])
    return pairs, np.sort(np.concatenate(high))[::-1]


def _parts(scans: Scans) -> list[Scans]:
    return [scans.chosen(slice(at, at + SCORED_AT_ONCE)) for at in range(0, len(scans.people), SCORED_AT_ONCE)]
