"""Error rates with no gallery, as /v1/compare has them, and in galleries that have learned from few subjects.

python -m benchmarks.few_subjects MANIFEST...

Paths joined by | are the frames of a burst. Rates are percentages of the scans that were not refused.
"""

from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path

import numpy as np
import typer

from nasion.core.base.errors import InputError
from nasion.core.calibration.thresholds import DEFAULT_MAX_FMR, verify_threshold
from nasion.core.lab.parallel import Workers
from nasion.core.lab.training.calibrating import Scans
from nasion.core.library import template
from nasion.core.matching.model import Model, load_model
from nasion.core.matching.recogniser import Templates
from nasion.core.matching.site_learning import learn_site
from nasion.core.sheets.manifest import Entry, read_manifest

SIZES = (None, 5, 10, 25)


def error_rates(model: Model, samples: Mapping[str, Templates], probes: Scans, size: int | None) -> list[str]:
    """FMR and FNMR. The subjects are shared out among galleries of about `size`, and each is probed by everyone."""
    threshold, matches = verify_threshold(model.calibration, None, DEFAULT_MAX_FMR).value, []
    for names in np.array_split(list(samples), max(len(samples) // size, 1) if size else 1):
        own = [samples[name] for name in names]
        recogniser = model.at(learn_site(model, own).site if size else None).recogniser
        matches.append(recogniser.score(probes.templates, np.array(list(map(recogniser.merge, own)))) >= threshold)
    matched, same = np.hstack(matches), np.equal.outer(np.array(probes.subjects), list(samples))
    return [f"{100 * matched[~same].mean():.3f}", f"{100 - 100 * matched[same].mean():.1f}"]


def template_or_none(job: tuple[Entry, str]) -> Templates | None:
    entry, model = job
    frames = [entry.path.with_name(name) for name in entry.path.name.split("|")]
    try:
        return template(*frames, model=model, **vars(entry.options)).values
    except InputError:
        return None


def main(manifests: list[Path], model: str = "fusion", jobs: int | None = None) -> None:
    print("| Scans |", " | ".join(f"{size or 'No'} subjects: FMR | FNMR" for size in SIZES), "|")
    for manifest in manifests:
        entries = read_manifest(manifest)
        samples: dict[str, list[tuple[Templates, str]]] = defaultdict(list)
        probes: list[tuple[Templates, str]] = []
        made = Workers(jobs).map("Making templates", template_or_none, [(entry, model) for entry in entries])
        for entry, values in zip(entries, made, strict=True):
            if values is not None:
                (samples[entry.subject] if entry.role == "gallery" else probes).append((values, entry.subject))
        cells = [f"{manifest.parent.name}/{manifest.stem}"]
        if samples and probes:
            enrolled = {name: np.array([values for values, _ in own]) for name, own in samples.items()}
            scans = Scans(np.array([values for values, _ in probes]), [subject for _, subject in probes])
            cells += [cell for size in SIZES for cell in error_rates(load_model(model), enrolled, scans, size)]
        print("|", " | ".join(cells), "|", flush=True)


if __name__ == "__main__":
    typer.run(main)
