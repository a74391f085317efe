"""Build the shipped models from simulated people."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from nasion.core.base.arrays import Floats, Integers, Mask
from nasion.core.descriptors.blocks import describe
from nasion.core.descriptors.nasal import NasalParameters
from nasion.core.descriptors.thd import ThdParameters
from nasion.core.lab.simulation.cohort import Cohort
from nasion.core.lab.simulation.store import IDEAL, Store, read
from nasion.core.lab.training.calibrating import Scans, balanced, calibrate_model
from nasion.core.lab.training.components import Piece, fit_axes, reduce_files, regional_pieces
from nasion.core.lab.training.encoder import fit_encoder
from nasion.core.lab.training.plan import GENERATION, REGIONAL, SIMILARITY, Plan
from nasion.core.matching import encoder
from nasion.core.matching.codes import Codes
from nasion.core.matching.encoded import Encoded, EncodedSettings, Familiar
from nasion.core.matching.model import Model
from nasion.core.matching.nasal import Curves, NasalModelParameters, Patches
from nasion.core.matching.sources import NO_FILES

PAPER_PARAMETERS = {"fusion": {}, "thd": asdict(ThdParameters())}
PAPER_PARAMETERS |= dict.fromkeys(("patches", "curves"), asdict(NasalParameters()))
PAPER_COMPONENTS = 240
OUTLINE_LENGTH = 64
MARGIN = 0.2  # on every threshold, because the calibration's people come from the simulator that the model learned from
# With no site. Look-alikes with half of their shape in common, before a time-of-flight camera, need 1.4 on average.
LOOK_ALIKE_MARGIN = 1.6
TYPICAL_SCANS = 64
LEAST_RELIEF = 0.055  # the flattest of 3,600 unsmoothed simulated scans had 0.06
MOST_SMOOTHING_MM = 4.0  # beyond it the wings of the nose are gone
UNFAMILIAR_SHARE, UNFAMILIAR_MARGIN = 1e-3, 1.5  # a scan is refused well beyond what one in a thousand reaches


def build_models(store: Store, names: Sequence[str], plan: Plan) -> Iterator[Model]:
    for name in names:
        yield calibrated(fit_recogniser(name, store, plan), store, plan)


def fit_recogniser(kind: str, store: Store, plan: Plan) -> Encoded:
    rng, fusion = np.random.default_rng(0), kind == "fusion"
    files = store.files("wide", plan.wide if fusion else replace(plan.wide, people=plan.paper_people), with_ideal=True)
    pieces = regional_pieces(REGIONAL, plan.component_share)
    if not fusion:
        pieces = [Piece(kind, 0, round(PAPER_COMPONENTS * plan.component_share))]
    described = partial(describe, kind=kind, regional=REGIONAL, paper=PAPER_PARAMETERS[kind])
    axes = fit_axes(described, files, plan.scans_for_axes if fusion else plan.scans_for_axes // 2, pieces, rng)
    reduced = np.concatenate(list(reduce_files(described, axes, files, 2 if fusion else 1, store.workers)))
    scans, people, smoothing_mm, ideals = _examples(reduced, files)
    del reduced

    store.workers.progress(f"Fitting {kind}", 0, 1)
    regions = np.concatenate([np.full(piece.components, piece.region) for piece in pieces])
    recipe = plan.recipe if fusion else plan.paper_recipe
    weights: dict[str, NDArray[Any]] = axes | fit_encoder(scans, people, smoothing_mm, ideals, regions, recipe, rng)
    store.workers.progress(f"Fitting {kind}", 1, 1)

    held_out = scans[people >= (1 - recipe.held_out) * len(ideals)]
    white, cues = encoder.inputs(weights, held_out)
    estimates, reliabilities = encoder.encode(weights, white, encoder.scan_condition(weights, cues))
    oddness = [(white**2).mean(1), (estimates**2).sum(1) / reliabilities.sum(1)]
    familiar = Familiar(
        LEAST_RELIEF, MOST_SMOOTHING_MM, *(UNFAMILIAR_MARGIN * np.quantile(oddness, 1 - UNFAMILIAR_SHARE, 1)).tolist()
    )
    ordinary = reliabilities.mean(1) > np.quantile(reliabilities.mean(1), 0.75)
    weights |= {"typical": reliabilities[ordinary][:TYPICAL_SCANS], **_outline_weights(axes, pieces, held_out)}
    if kind in ("patches", "curves"):
        weights["kept"] = _selected(kind, store, plan, rng)
    blocks, codes = tuple(dict.fromkeys(piece.block for piece in pieces)), Codes(recipe.code, 0.02, 0.985, 0.25)
    settings = EncodedSettings(blocks, REGIONAL, PAPER_PARAMETERS[kind], codes, SIMILARITY, familiar, True)
    return Encoded(kind, settings, weights)


def calibrated(recogniser: Encoded, store: Store, plan: Plan) -> Model:
    cohorts = {name: judged_scans(recogniser, store, name, cohort) for name, cohort in plan.calibration.items()}
    recogniser = balanced(recogniser, cohorts)
    calibration = calibrate_model(recogniser, cohorts)
    tail = calibration.tail.model_copy(update={"thresholds": [each + MARGIN for each in calibration.tail.thresholds]})
    calibration = calibration.model_copy(update={"tail": tail})
    return Model(recogniser.kind, recogniser.with_margin(LOOK_ALIKE_MARGIN), calibration, GENERATION, sources=NO_FILES)


def judged_scans(recogniser: Encoded, store: Store, name: str, cohort: Cohort) -> Scans:
    """Those of a cohort that the model does not refuse."""
    files = store.files(name, cohort)
    axes = {f"{block}_axes": recogniser.weights[f"{block}_axes"] for block in recogniser.parameters.blocks}
    described = partial(describe, kind=recogniser.kind, regional=REGIONAL, paper=recogniser.parameters.paper)
    reduced = np.concatenate(list(reduce_files(described, axes, files, 1, store.workers)))[:, 0]
    templates, doubts = recogniser.templates(reduced)
    stored = list(read(files))
    kept = [row for row, doubt in enumerate(doubts) if not (doubt or recogniser.lacks_relief(stored[row].face()))]
    return Scans(templates[kept], [stored[row].subject for row in kept])


def _examples(reduced: Floats, files: Sequence[Path]) -> tuple[Floats, Integers, Floats, Floats]:
    """The first arguments of `fit_encoder`. Each hand of a person counts as a person."""
    labels = [(each.subject, IDEAL in each.traits, each.smoothing_mm) for each in read(files)]
    subjects, ideal, smoothing_mm = map(np.array, zip(*labels, strict=True))
    numbers, hands = {subject: number for number, subject in enumerate(subjects[ideal])}, reduced.shape[1]
    people = np.array([numbers.get(subject, -1) for subject in subjects])
    used = ~ideal & (people >= 0)
    scans, ideals = (reduced[rows].reshape(-1, reduced.shape[2]) for rows in (used, ideal))
    of_hands = hands * people[used, None] + np.arange(hands)
    return scans, of_hands.ravel(), np.repeat(smoothing_mm[used], hands), ideals


def _outline_weights(axes: encoder.Weights, pieces: Sequence[Piece], scans: Floats) -> dict[str, NDArray[Any]]:
    """The outline is its leading components as they are. Nothing is trained: simulated hair is not real hair."""
    blocks = np.concatenate([[piece.block] * piece.components for piece in pieces])
    components = np.flatnonzero(blocks == "outline")[:OUTLINE_LENGTH]
    outline_axes = axes.get("outline_axes", np.empty((0, 0)))[:OUTLINE_LENGTH]
    scale = 1 / np.linalg.norm(outline_axes.astype(np.float32), axis=1)
    spread = scans[:, components].std(0) * scale
    return {"outline_components": components, "outline_scale": scale, "outline_spread": spread}


def _selected(kind: str, store: Store, plan: Plan, rng: np.random.Generator) -> Mask:
    scans = list(read(store.files("selection", plan.selection)))
    faces, subjects = [each.face() for each in scans], [each.subject for each in scans]
    parameters = NasalModelParameters(selection=plan.selection_parameters)
    method = Patches if kind == "patches" else Curves
    return method.fit(faces, subjects, [each.expression for each in scans], rng, parameters).kept
