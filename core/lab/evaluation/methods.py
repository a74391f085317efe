"""The ways of scoring that can stand side by side: served models, the papers' own protocols, and nose ICP."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

from nasion.core.base.arrays import Floats, Mask
from nasion.core.base.errors import InputError
from nasion.core.descriptors.nasal import curve_features, patch_features
from nasion.core.lab.evaluation.cache import digest
from nasion.core.lab.evaluation.deployed import Features, Gallery, at_its_site
from nasion.core.lab.evaluation.faces import AnyDescriptor, Descriptor, Loader, ModelDescriptor
from nasion.core.lab.evaluation.icp import IcpParameters, NoseIcp, nose_points, require_open3d
from nasion.core.lab.evaluation.parameters import Parameters
from nasion.core.matching.kfa import KfaParameters, gallery_scores
from nasion.core.matching.model import SHIPPED, Model, load_model
from nasion.core.matching.recogniser import Recogniser
from nasion.core.matching.sources import NO_FILES, Sources
from nasion.core.matching.thd import Thd

NASAL_FEATURES = {"patches": patch_features, "curves": curve_features}
# What each method is, and which parameters it uses.
BUILT_IN = {
    "paper-patches": ("All spherical patches, with KFA fitted to the gallery", ("nasal", "kfa")),
    "paper-patches-ga": ("The same, with the patches that the GA kept", ("nasal", "kfa", "selection")),
    "paper-curves": ("All nasal curves, with KFA fitted to the gallery", ("nasal", "kfa")),
    "paper-curves-ga": ("The same, with the curves that the GA kept", ("nasal", "kfa", "selection")),
    "paper-thd": ("THD with any parameters, uncalibrated", ("thd",)),
    "icp": ("Open3D point-to-plane ICP on the nose", ("icp",)),
}
BUNDLES = {"shipped": SHIPPED, "paper": tuple(name for name in BUILT_IN if name != "icp"), "all": (*SHIPPED, *BUILT_IN)}
PROBES_AT_ONCE = 128


@dataclass(frozen=True)
class Method:
    name: str
    kind: str
    descriptor: AnyDescriptor
    scores: Callable[[Gallery, Features, Loader], Floats]  # (probes, references)
    model: Model | None = None
    kept: Mask | None = None  # the patches or curves that the GA chose
    pairwise: bool = True  # no score depends much on any one other subject
    quick: bool = True  # can be scored again for each number of samples
    sources: Sources = NO_FILES

    def at_its_site(self, gallery: Gallery) -> "Method":
        """As the service scores once this gallery has learned its site."""
        return _served(self.name, at_its_site(self.model, gallery)) if self.model else self


def method_names(asked: Sequence[str]) -> list[str]:
    """Without repeats, and with bundles and lists with commas opened."""
    names: list[str] = []
    for text in asked:
        for word in [text] if Path(text).is_file() else text.split(","):
            name = word.strip()
            known = name.lower() in BUNDLES or name.lower() in BUNDLES["all"]
            if not known and not Path(name).is_file():
                raise InputError(
                    f"{name!r} is neither a model file nor one of {', '.join([*BUNDLES['all'], *BUNDLES])}."
                )
            names += BUNDLES.get(name.lower(), [name.lower()]) if known else [name]
    return list(dict.fromkeys(names))


def sections_used(names: Sequence[str]) -> set[str]:
    return {section for name in names if name in BUILT_IN for section in BUILT_IN[name][1]}


def method_named(name: str, parameters: Parameters, selected: Callable[[str], Mask]) -> Method:
    """`selected` gives the GA's choice of "patches" or "curves"."""
    if name == "icp":
        require_open3d()
        descriptor = Descriptor(partial(nose_points, parameters=parameters.icp), repr(parameters.icp))
        return Method(name, name, descriptor, partial(_icp_scores, parameters.icp), quick=False)
    if name == "paper-thd":
        thd = Thd(parameters.thd)
        descriptor = Descriptor(thd.template, repr(parameters.thd), thd.uses_texture)
        return Method(name, thd.kind, descriptor, partial(_template_scores, name, thd))
    if name in BUILT_IN:
        kind = name.split("-")[1]
        kept = selected(kind) if name.endswith("-ga") else None
        scores = partial(_gallery_kfa_scores, parameters.kfa, kept)
        return Method(name, kind, nasal_descriptor(kind, parameters), scores, kept=kept, pairwise=False)
    return _served(name, load_model(name))


def _served(name: str, model: Model) -> Method:
    scores = partial(_template_scores, name, model.recogniser)
    return Method(name, model.recogniser.kind, ModelDescriptor(model), scores, model, sources=model.sources)


def nasal_descriptor(kind: str, parameters: Parameters) -> Descriptor:
    return Descriptor(partial(NASAL_FEATURES[kind], parameters=parameters.nasal), f"{kind} {parameters.nasal}")


def _template_scores(name: str, recogniser: Recogniser, gallery: Gallery, probes: Features, loader: Loader) -> Floats:
    score = partial(recogniser.score, references=gallery.merged(recogniser))
    batches = [probes[first : first + PROBES_AT_ONCE] for first in range(0, len(probes), PROBES_AT_ONCE)]
    return np.concatenate(loader.workers.map_in_threads(f"Scoring {name}", score, batches))


def _gallery_kfa_scores(kfa: KfaParameters, kept: Mask | None, gallery: Gallery, probes: Features, _: Loader) -> Floats:
    rows = slice(None) if kept is None else kept
    return gallery.best_of_each(gallery_scores(gallery.features[:, rows], gallery.subjects, probes[:, rows], kfa))


def _icp_scores(parameters: IcpParameters, gallery: Gallery, probes: Features, loader: Loader) -> Floats:
    def align_every_pair() -> Floats:
        icp = NoseIcp(gallery.features, parameters)
        return np.array(list(loader.workers.map("Scoring icp", icp.scores, list(probes))))

    return gallery.best_of_each(loader.cache.array(digest(parameters, gallery.features, probes), align_every_pair))
