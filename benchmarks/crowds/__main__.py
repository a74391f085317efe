"""Do the thresholds of large galleries hold, and whom do they refuse?

python -m benchmarks.crowds ICT-FACEKIT WORK-FOLDER [--manifest MANIFEST] [--scale TIMES-THE-PEOPLE]

N people make N * N / 2 pairs of strangers, so some thousands show an FMR that a gallery of 100,000 needs.
FPIR is given as subjects times FMR, which is its upper bound. Rates are percentages of the scans that were not refused.
"""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import typer

from benchmarks.crowds.people import SITES, Crowd, drawn, scanned, simulated
from benchmarks.crowds.rates import SIZES, Rates, rates_of
from nasion.core.base.arrays import Floats
from nasion.core.calibration.evidence import EVIDENCE_SUBJECTS
from nasion.core.lab.parallel import Workers
from nasion.core.lab.simulation.face_model import load_face_model
from nasion.core.matching.model import load_model
from nasion.core.matching.recogniser import Searchable
from nasion.core.matching.site_learning import MOST_SUBJECTS

COLUMNS = [
    *("Crowd", "People", "Pairs, millions", "FMR of verify"),
    *(f"Among {size:,}: threshold, needed, FPIR" for size in SIZES),
    *("Mates", "FNIR", "Of plain probes", "At the needed threshold", "At risk from the short list"),
]


def main(face_kit: Path, work: Path, manifest: Path | None = None, scale: float = 1, jobs: int | None = None) -> None:
    if scale * min(cohort.people for cohort in SITES.values()) < MOST_SUBJECTS + EVIDENCE_SUBJECTS:
        raise typer.BadParameter("That leaves too few people beyond those whom a site is learned from.")
    model, workers = load_model("fusion"), Workers(jobs)

    def crowds() -> Iterator[tuple[str, Crowd]]:
        face_model = load_face_model(face_kit)
        for site, cohort in SITES.items():
            yield site, simulated(work, face_model, model, site, round(scale * cohort.people), workers)
        if manifest:
            yield manifest.parent.name, scanned(manifest, model, workers)
        assert isinstance(model.recogniser, Searchable)
        yield "drawn", drawn(model.recogniser, round(scale * SITES["scanner"].people))

    print("|", " | ".join(COLUMNS), "|")
    for name, crowd in crowds():
        row = [name, f"{len(crowd.enrolled.people):,}", *cells(rates_of(model, crowd))]
        print("|", " | ".join(row), "|", flush=True)


def cells(rates: Rates) -> Iterator[str]:
    yield f"{rates.pairs / 1e6:.1f}"
    yield f"{100 * rates.fmr:.3f}"
    for size, threshold, needed, matches in zip(
        SIZES, rates.thresholds, rates.needed, rates.false_matches, strict=True
    ):
        shown = "?" if needed is None else f"{needed:.2f}"
        yield f"{threshold:.2f}, {shown}, {100 * size * matches / rates.pairs:.2f} ({matches} pairs)"
    yield str(len(rates.mates))
    yield _refused(rates.mates, rates.thresholds[-1])
    yield _refused(rates.mates[rates.plain], rates.thresholds[-1])
    yield _refused(rates.mates, rates.needed[-1])
    yield str(rates.at_risk)


def _refused(mates: Floats, threshold: float | None) -> str:
    return "?" if threshold is None else f"{100 * np.mean(mates < threshold):.1f}"


if __name__ == "__main__":
    typer.run(main)
