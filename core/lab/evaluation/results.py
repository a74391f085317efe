"""What an evaluation finds. The JSON, the terminal tables and the HTML report all show this one record."""

import json
from typing import Any

from nasion.core.calibration.calibration import Record
from nasion.core.lab.evaluation.breakdown import Breakdown
from nasion.core.lab.evaluation.claims import Claim
from nasion.core.lab.evaluation.counting import Counted
from nasion.core.lab.evaluation.intervals import Estimate
from nasion.core.lab.evaluation.landmarking import Consistency, Precision
from nasion.core.lab.evaluation.measures import Measures
from nasion.core.lab.evaluation.paired import Paired
from nasion.core.lab.evaluation.provenance import Overlap, Provenance


class FailedScan(Record):
    path: str
    code: str
    detail: str


class WithSamples(Record):
    samples: int
    subjects: int
    probes: int
    rank1: Estimate


class PublishedFigure(Record):
    measure: str
    published: float
    ours: float | None  # rank-1 counts failures as misses here


class Selected(Record):
    kept: list[bool]
    source: str


class MethodResult(Record):
    name: str
    kind: str
    fingerprint: str | None
    overlap: Overlap
    fta: Counted
    failures: list[FailedScan]
    measures: Measures
    breakdowns: list[Breakdown]
    samples_per_subject: list[WithSamples]
    published: list[PublishedFigure]
    selected: Selected | None


class Evaluation(Record):
    data: str
    warnings: list[str]
    protocol: str
    protocol_summary: str
    seed: int
    scans: int
    quality_gate: bool
    repeated_scans: int  # probes with the very same face as a gallery scan
    parameters: dict[str, Any]
    methods: list[MethodResult]
    comparisons: list[Paired]  # of each method with the first
    claims: list[Claim]
    landmark_consistency: dict[str, Consistency]
    landmark_precision: dict[str, Precision]
    provenance: Provenance

    def __getitem__(self, method: str) -> MethodResult:
        return {result.name: result for result in self.methods}[method]

    def as_json(self) -> str:
        """Not pydantic's own, which fails on a file name that is not Unicode."""
        return json.dumps(self.model_dump(), indent=2)
