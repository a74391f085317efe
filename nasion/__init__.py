"""Recognises people from 3D face scans. Each name is loaded on first use, so importing this is quick."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from nasion.core.base.errors import InputError, NoFace, PoorQuality, TooLarge, UnreadableScan
    from nasion.core.lab.evaluation.own import Matcher, sweep
    from nasion.core.lab.evaluation.results import Evaluation
    from nasion.core.lab.evaluation.score_files import Scores
    from nasion.core.lab.research import evaluate, write_report
    from nasion.core.library import Template, compare, face, landmarks, template
    from nasion.core.matching.model import Model, load_model
    from nasion.core.matching.scoring import Comparison
    from nasion.core.surface.face import Face, Quality
else:  # hidden from type checkers, which would otherwise accept any name

    def __getattr__(name: str) -> object:
        for module, names in _HOMES.items():
            if name in names:
                return getattr(import_module(f"nasion.core.{module}"), name)
        raise AttributeError(f"module 'nasion' has no attribute {name!r}")


_HOMES = {
    "base.errors": ("InputError", "NoFace", "PoorQuality", "TooLarge", "UnreadableScan"),
    "lab.evaluation.own": ("Matcher", "sweep"),
    "lab.evaluation.results": ("Evaluation",),
    "lab.evaluation.score_files": ("Scores",),
    "lab.research": ("evaluate", "write_report"),
    "library": ("Template", "compare", "face", "landmarks", "template"),
    "matching.model": ("Model", "load_model"),
    "matching.scoring": ("Comparison",),
    "surface.face": ("Face", "Quality"),
}
__all__ = [
    "Comparison",
    "Evaluation",
    "Face",
    "InputError",
    "Matcher",
    "Model",
    "NoFace",
    "PoorQuality",
    "Quality",
    "Scores",
    "Template",
    "TooLarge",
    "UnreadableScan",
    "compare",
    "evaluate",
    "face",
    "landmarks",
    "load_model",
    "sweep",
    "template",
    "write_report",
]


def __dir__() -> list[str]:
    return __all__
