"""What a gallery's scores mean, and measuring that on its own subjects."""

from dataclasses import replace
from datetime import datetime
from typing import Literal

import numpy as np
from pydantic import BaseModel, Field

from nasion.app.api.dependencies import Running
from nasion.app.api.guard import Admin, Reader, api_router
from nasion.app.base.problem import unavailable
from nasion.app.galleries.calibrating import CALIBRATED, measure, set_calibration, summary
from nasion.app.galleries.index import View
from nasion.app.galleries.lessons import make_due
from nasion.app.galleries.store import find_gallery
from nasion.core.calibration.calibration import Calibration, DetPoint, Histogram
from nasion.core.calibration.thresholds import Rule, Threshold

router = api_router("Galleries")
USUAL_LIMITS = {1e-1, 1e-2, 1e-3, 1e-4, 1e-5, 1e-6}


class Cost(BaseModel):
    limit: float
    threshold: float = Field(description="What the gallery would use now, with that limit.")
    extrapolated: bool
    fnmr: float = Field(description="The share of the calibration's genuine pairs that it refuses.")


class CalibrationDetails(BaseModel):
    """Rates are fractions."""

    source: Literal["model", "site"] = Field(description="`model`: its file's. `site`: from this gallery's samples.")
    model: str
    calibrated_at: datetime | None
    eer: float
    eer_threshold: float
    threshold: float = Field(description="What verify uses now.")
    threshold_rule: Rule
    extrapolated: bool = Field(description="The rate that `threshold` holds lies beyond the data.")
    identify_threshold: float
    identify_threshold_rule: Rule
    identify_extrapolated: bool
    max_fmr: float | None
    max_fpir: float | None
    verify_costs: list[Cost] = Field(description="For its `max_fmr` and some others.")
    identify_costs: list[Cost] = Field(description="For its `max_fpir` and some others.")
    det: list[DetPoint]
    histogram: Histogram
    subjects: int = Field(description="The people that the calibration was measured on.")
    genuine_pairs: int
    impostor_pairs: int
    extrapolated_below: float = Field(description="The data do not reach to an FMR below this.")
    evidence_subjects: int = Field(description="The enrolled subjects whose pairs can raise the thresholds.")


def _limits(own: float | None) -> list[float]:
    return sorted(USUAL_LIMITS | {own} if own else USUAL_LIMITS, reverse=True)


def _cost(calibration: Calibration, limit: float, threshold: Threshold) -> Cost:
    """Read at the threshold, not at the limit: the curve pools all sites, and the threshold holds in the worst."""
    curve = calibration.det
    fnmr = np.interp(threshold.value, [at.threshold for at in curve], [at.fnmr for at in curve], right=1)
    return Cost(limit=limit, threshold=threshold.value, extrapolated=threshold.extrapolated, fnmr=float(fnmr))


def describe(view: View) -> CalibrationDetails:
    thresholds, calibration = view.thresholds, view.calibration or view.served.model.calibration
    return CalibrationDetails(
        **calibration.model_dump(include=set(CalibrationDetails.model_fields)),
        source="site" if view.calibration else "model",
        model=view.served.name,
        calibrated_at=view.gallery.calibrated_at,
        threshold=thresholds.verify.value,
        threshold_rule=thresholds.verify.rule,
        extrapolated=thresholds.verify.extrapolated,
        identify_threshold=thresholds.identify.value,
        identify_threshold_rule=thresholds.identify.rule,
        identify_extrapolated=thresholds.identify.extrapolated,
        max_fmr=thresholds.max_fmr,
        max_fpir=thresholds.max_fpir,
        verify_costs=[
            _cost(calibration, rate, replace(thresholds, max_fmr=rate).verify) for rate in _limits(thresholds.max_fmr)
        ],
        identify_costs=[
            _cost(calibration, rate, replace(thresholds, max_fpir=rate).identify)
            for rate in _limits(thresholds.max_fpir)
        ],
        extrapolated_below=calibration.extrapolated_below,
        evidence_subjects=thresholds.evidence.subjects if thresholds.evidence else 0,
    )


@router.get("/galleries/{gallery}/calibration")
def get_calibration(caller: Reader, engine: Running, gallery: str) -> CalibrationDetails:
    with engine.runtime.database.read() as connection:
        view = engine.views.current(connection, gallery)
    return describe(view)


@router.post("/galleries/{gallery}/calibration")
def calibrate_gallery(caller: Admin, engine: Running, gallery: str) -> CalibrationDetails:
    """Measures the EER on the gallery's own samples. Too few of them get a 422 that says how many are needed."""
    runtime = engine.runtime
    engine.learner.learn(gallery)
    view = engine.view(gallery, whole=True)
    before = view.gallery
    with runtime.database.read() as connection:
        calibration = measure(connection, runtime.vault, before, before.fingerprint, view.model.recogniser)
    with runtime.database.write() as connection:
        locked = find_gallery(connection, gallery, lock=True)
        if (locked.id, locked.fingerprint) != (before.id, before.fingerprint):
            raise unavailable("The gallery's model has just changed. Calibrate again.")
        set_calibration(connection, locked, calibration)
        if locked.lesson_id != before.lesson_id:
            make_due(connection, locked)
        details = summary(calibration)
        runtime.audit.record(connection, caller, CALIBRATED, gallery=gallery, model=locked.model, details=details)
    return get_calibration(caller, engine, gallery)


@router.delete("/galleries/{gallery}/calibration", status_code=204)
def reset_calibration(caller: Admin, engine: Running, gallery: str) -> None:
    """Goes back to the model's own calibration."""
    with engine.runtime.database.write() as connection:
        set_calibration(connection, find_gallery(connection, gallery, lock=True), None)
        engine.runtime.audit.record(connection, caller, CALIBRATED, "reset", gallery=gallery)
