"""Features and scores for other tools: one .npz of plain arrays for each method."""

import re
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from nasion.core.base.atomic_write import PRIVATE, replacing
from nasion.core.lab.evaluation.split import Split
from nasion.core.lab.evaluation.trial import Trial


def export_method(folder: Path, name: str, split: Split, features: NDArray[Any], trial: Trial) -> None:
    scans = [entry for scan, entry in enumerate(split.entries) if scan not in split.failures]
    probes, references = ([split.entries[scan] for scan in side] for side in (split.probes, split.references))
    by_scan: dict[str, Any] = {"reference_paths": [str(scan.path) for scan in references]} if split.every_pair else {}
    # Never the name of a model file, which may lie in the same folder.
    path = folder / f"{re.sub(r'[^A-Za-z0-9-]+', '_', name.removesuffix('.npz')).strip('_')}.scores.npz"
    with replacing(path, PRIVATE) as file:
        np.savez(
            file,
            allow_pickle=False,
            features=features,
            paths=[str(scan.path) for scan in scans],
            subjects=[scan.subject for scan in scans],
            roles=[scan.role for scan in scans],
            groups=[scan.group for scan in scans],
            scores=trial.scores,
            probe_paths=[str(probe.path) for probe in probes],
            probe_subjects=list(trial.probes),
            reference_subjects=list(trial.references),
            **by_scan,
        )
