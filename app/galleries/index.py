"""Each gallery's search matrix and thresholds in this process. They follow SQL, which is the only truth."""

import threading
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from sqlalchemy import Connection, Row, bindparam, select

from nasion.app.crypto.vault import Vault
from nasion.app.galleries.catalogue import Catalogue, ServedModel
from nasion.app.galleries.history import descends_from
from nasion.app.galleries.lessons import DamagedSite, open_site
from nasion.app.galleries.store import Gallery, UnknownGallery, find_gallery
from nasion.app.galleries.tables import galleries, removals, subject_templates, subjects
from nasion.app.galleries.templates import MOST_APPEARANCES, of_subject, sound_template
from nasion.app.galleries.validity import VALIDITY, period
from nasion.core.calibration.calibration import Calibration
from nasion.core.calibration.gallery import Thresholds
from nasion.core.matching.index import Index
from nasion.core.matching.model import Model
from nasion.core.matching.recogniser import Templates
from nasion.core.matching.search import Hit, SearchMatrix

PAGE_ROWS = 2000
CHANGED = (
    select(
        subjects.c.id, subjects.c.name, subjects.c.version, *subject_templates.c["template", "appearances"], *VALIDITY
    )
    .outerjoin(subject_templates, of_subject(bindparam("fingerprint")))
    .where(subjects.c.gallery_id == bindparam("gallery_id"), subjects.c.version > bindparam("since"))
    .order_by(subjects.c.version)
    .limit(PAGE_ROWS)
)
REMOVED = select(removals.c.subject_key).where(
    removals.c.gallery_id == bindparam("gallery_id"), removals.c.version > bindparam("since")
)


@dataclass(frozen=True)
class View:
    """A gallery at one version. Its matrix has every change up to then, and perhaps later ones."""

    gallery: Gallery
    served: ServedModel
    model: Model  # the served one at the gallery's site: the one to score with
    index: Index
    calibration: Calibration | None  # the gallery's own
    site_damaged: bool

    @cached_property
    def thresholds(self) -> Thresholds:
        return Thresholds(
            self.served.model.calibration,
            self.calibration,
            self.index.evidence(),
            self.gallery.max_fmr,
            self.gallery.max_fpir,
            len(self.index.matrix),  # each is a chance for a stranger; a subject without a scan is none
        )

    def propose(self, probe: Templates, count: int, at: float | None = None) -> list[int]:
        """The keys of the `count` subjects that the matrix finds most alike, then of the best one barred at `at`.

        It may be wrong, so it decides nothing.
        """
        hits = self.index.search(probe, count * MOST_APPEARANCES, at)
        admitted, barred = (subjects_of([hit for hit in hits if hit.is_open == wanted]) for wanted in (True, False))
        return admitted[:count] + barred


class Views:
    def __init__(self, vault: Vault, catalogue: Catalogue) -> None:
        self._vault, self._catalogue = vault, catalogue
        self._views: dict[str, View] = {}
        self._locks: dict[str, threading.Lock] = {}

    def current(self, connection: Connection, name: str) -> View:
        """Call it before a transaction changes the gallery: the matrix must not learn what may be rolled back."""
        return self.follow(connection, find_gallery(connection, name))

    def follow(self, connection: Connection, gallery: Gallery) -> View:
        view = self._views.get(gallery.id)
        if view and view.gallery == gallery and view.served is self._catalogue.of_gallery(gallery):
            return view
        with self._locks.setdefault(gallery.id, threading.Lock()):
            view = self._views.get(gallery.id)
            # Read again: another thread may have been first, and a view that is still ahead then means a rollback.
            if (latest := find_gallery(connection, gallery.name)).id != gallery.id:
                raise UnknownGallery(gallery.name)
            served = self._catalogue.of_gallery(latest)
            if not view or view.gallery != latest or view.served is not served:
                old = view if view and descends_from(connection, latest, view.gallery) else None
                view = self._views[gallery.id] = self._caught_up(connection, old, latest, served)
            return view

    def last_seen(self, name: str) -> View | None:
        """With no look at the database, so it may be out of date."""
        return next((view for view in list(self._views.values()) if view.gallery.name == name), None)

    def loaded(self) -> set[str]:
        return set(self._views)

    def forget(self, gallery_id: str) -> None:
        self._views.pop(gallery_id, None)
        self._locks.pop(gallery_id, None)

    def apply_changes(self, connection: Connection, gallery: Gallery, since: int, matrix: SearchMatrix) -> None:
        """Brings in the subjects that were enrolled or changed after version `since`."""
        fingerprint = gallery.fingerprint
        for page in _pages(connection, gallery, since):
            keys, names, templates, periods = [], [], [], []
            for key, name, _, sealed, appearances, active, valid_from, valid_until in page:
                stored = (
                    sound_template(self._vault, subject_templates, key, fingerprint, sealed)
                    if sealed is not None
                    else None
                )
                own = () if stored is None else stored.reshape(appearances, -1)
                if since:
                    _remove(matrix, key, kept=len(own))
                for number, template in enumerate(own):
                    keys.append(key * MOST_APPEARANCES + number)
                    names.append(name + "\0" * number)  # so that each draws a lot of its own
                    templates.append(template)
                    periods.append(period(active, valid_from, valid_until))
            if keys:
                matrix.put(keys, np.array(templates), periods, names)

    def _caught_up(self, connection: Connection, old: View | None, gallery: Gallery, served: ServedModel) -> View:
        if old and old.gallery.version >= gallery.horizon:
            index, since = old.index, old.gallery.version
            for key in connection.scalars(REMOVED, {"gallery_id": gallery.id, "since": since}).all():
                _remove(index.matrix, key)
        else:
            index, since = Index(served.model.recogniser), 0
        self.apply_changes(connection, gallery, since, index.matrix)
        if old and old.index is index and old.served is served and old.gallery.lesson_id == gallery.lesson_id:
            model, damaged = old.model, old.site_damaged
        else:
            model, damaged = self._at_site(connection, gallery, served.model)
            index = index.scored_by(model.recogniser)
        if old and old.gallery.calibrated_at == gallery.calibrated_at:
            return View(gallery, served, model, index, old.calibration, damaged)
        same_model = galleries.c.id == gallery.id, galleries.c.fingerprint == gallery.fingerprint
        stored = connection.scalar(select(galleries.c.calibration).where(*same_model))
        return View(gallery, served, model, index, Calibration.model_validate(stored) if stored else None, damaged)

    def _at_site(self, connection: Connection, gallery: Gallery, model: Model) -> tuple[Model, bool]:
        """And whether the stored site is damaged."""
        try:
            site = open_site(connection, self._vault, gallery)
        except DamagedSite:
            return model, True
        return model.at(site), False


def subjects_of(hits: Sequence[Hit]) -> list[int]:
    """Their keys, in the order of their best hits. A matrix has a row for each appearance."""
    return list(dict.fromkeys(hit.key // MOST_APPEARANCES for hit in hits))


def _remove(matrix: SearchMatrix, key: int, kept: int = 0) -> None:
    for number in range(kept, MOST_APPEARANCES):
        matrix.remove(key * MOST_APPEARANCES + number)


def _pages(connection: Connection, gallery: Gallery, since: int) -> Iterator[Sequence[Row[*tuple[Any, ...]]]]:
    """No two subjects share a version, so paging by it skips none."""
    while True:
        arguments = {"gallery_id": gallery.id, "fingerprint": gallery.fingerprint, "since": since}
        yield (page := connection.execute(CHANGED, arguments).all())
        if len(page) < PAGE_ROWS:
            return
        since = page[-1].version
