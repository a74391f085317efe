"""Everything that decides an evaluation's result."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any

from nasion.core.base.errors import InputError
from nasion.core.calibration.thresholds import DEFAULT_MAX_FMR, DEFAULT_MAX_FPIR
from nasion.core.lab.evaluation.own import Matcher, Variant
from nasion.core.lab.evaluation.score_files import Scores

Choice = str | Matcher | Scores | Variant
LEAST_LIMIT = 1e-12  # as for a gallery


@dataclass(frozen=True)
class Plan:
    data: Path | None  # None takes the scans and their subjects from the score files
    methods: Sequence[Choice]  # the others are compared with the first
    protocol: str = ""  # "roles", or with no data "every-pair"
    settings: Sequence[str] = ()  # NAME=VALUE
    max_fmr: float | None = DEFAULT_MAX_FMR
    max_fpir: float | None = DEFAULT_MAX_FPIR
    learn_site: bool = True
    threshold: float | Mapping[str, float] | None = None  # of methods with no calibration, fixed beforehand
    by: Sequence[str] = ()  # columns
    strangers: float = 0  # share of the enrolled people who are left out of the gallery
    select_on: Path | None = None
    select_people: int = 0  # taken out of the data, for the GA alone
    quality_gate: bool = True
    seed: int = 0

    def __post_init__(self) -> None:
        for name, limit in ("max_fmr", self.max_fmr), ("max_fpir", self.max_fpir):
            if limit is not None and not LEAST_LIMIT <= limit < 1:
                raise InputError(
                    f"{name} is a fraction from {LEAST_LIMIT} to below 1, such as 0.001 for 0.1%, or none."
                )
        if not 0 <= self.strangers < 1:
            raise InputError("strangers is a share of the people, from 0 to below 1.")
        names = self.names
        if twice := [name for name in names if names.count(name) > 1]:
            raise InputError(f"Two methods are called {twice[0]}. Give each a name of its own.")
        if not names or (self.data is None and not all(isinstance(each, Scores) for each in self.methods)):
            raise InputError(
                "Give a manifest or folder of scans and a method, or a score file that names its subjects."
            )

    @property
    def names(self) -> list[str]:
        return [name_of(choice) for choice in self.methods]

    @property
    def protocol_name(self) -> str:
        return self.protocol or ("roles" if self.data else "every-pair")

    def thresholds(self, uncalibrated: Sequence[str]) -> Mapping[str, float]:
        """By method. A model takes none, since no gallery could deploy it."""
        if self.threshold is None:
            return {}
        given = self.threshold if isinstance(self.threshold, Mapping) else {"": self.threshold}
        if list(given) == [""] and len(uncalibrated) == 1:
            given = {uncalibrated[0]: given[""]}
        if not given.keys() <= set(uncalibrated) or not all(map(math.isfinite, given.values())):
            choices = ", ".join(uncalibrated) or "none here"
            raise InputError(f"A threshold is a number for one of the methods with no calibration, by name: {choices}.")
        return given

    def options(self) -> dict[str, Any]:
        """As plain JSON."""
        given = {each.name: getattr(self, each.name) for each in fields(self)}
        paths = {name: str(value) for name, value in given.items() if isinstance(value, Path)}
        distances = [each.label for each in self.methods if isinstance(each, Scores) and each.distances]
        return given | paths | {"methods": self.names, "protocol": self.protocol_name, "distances": distances}


def name_of(choice: Choice) -> str:
    match choice:
        case str():
            return choice
        case Matcher():
            return choice.name
        case Scores():
            return choice.label
        case Variant():
            return f"{name_of(choice.method)} {choice.setting}"
    raise InputError(f"A {type(choice).__name__} is no method. Give a name, a path, a Matcher or Scores.")
