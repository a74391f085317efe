"""An engine in this process, so that its background work can be held at any step."""

from contextlib import closing

import numpy as np
import pytest
from fastapi import Response
from sqlalchemy import select

from nasion.app.api.routes.galleries import GalleryChange, NewGallery, create_gallery, get_gallery, update_gallery
from nasion.app.audit.tables import audit_log
from nasion.app.base.caller import SYSTEM
from nasion.app.galleries.store import find_gallery
from nasion.app.recognition import decisions, enrolment
from nasion.app.recognition.engine import Engine
from nasion.app.recognition.forms import EnrolForm, IdentifyForm, VerifyForm
from nasion.app.workers.tasks import Upload
from tests.app.scans import face, relative


class Process:
    """One replica. It does its workers' jobs itself."""

    def __init__(self, runtime, folder, **models):
        folder.mkdir(exist_ok=True)
        for name, model in models.items():
            model.save(folder / f"{name}.npz")
        runtime.settings = runtime.settings.model_copy(update={"models_dir": folder, "workers": 1})
        with closing(Engine(runtime)) as self.engine:
            self.engine.pool.run = lambda call, warm_up=None: self.in_worker(call)
        self.database = runtime.database

    def in_worker(self, call):
        return call()

    def gallery(self):
        with self.database.read() as connection:
            return find_gallery(connection, "g")

    def create(self, model, **settings):
        create_gallery(SYSTEM, self.engine, NewGallery(name="g", model=model, **settings))

    def patch(self, **changes):
        return update_gallery(SYSTEM, self.engine, "g", GalleryChange(**changes), Response())

    def learn(self):
        self.engine.learn_sites(at_once=True)

    def details(self):
        return get_gallery(SYSTEM, self.engine, "g", Response())

    def audit(self, action):
        with self.database.read() as connection:
            return connection.execute(select(audit_log).filter_by(action=action).order_by(audit_log.c.id)).all()

    def change_to(self, model):
        with self.database.write() as connection:
            gallery = find_gallery(connection, "g", lock=True)
            self.engine.rebuilder.begin(connection, gallery, self.engine.catalogue.get(model))

    def enrol(self, person, *samples, force=True):
        frames = [Upload(relative(person, sample), "scan.ply") for sample in samples]
        form = EnrolForm(scan=frames, gallery="g", subject_id=str(person), force=force)
        return enrolment.enrol(self.engine, SYSTEM, form, None).sample_id

    def verify(self, person):
        """The claim of person 0 to be this one."""
        form = VerifyForm(scan=[Upload(relative(0, 9), "scan.ply")], gallery="g", subject_id=str(person))
        return decisions.verify(self.engine, SYSTEM, form)

    def scores(self):
        form = IdentifyForm(scan=[Upload(relative(0, 9), "scan.ply")], gallery="g", top_k=1000)
        return {each.subject_id: each.score for each in decisions.identify(self.engine, SYSTEM, form).candidates}


def expected(model, subjects):
    """The scores of a gallery that had this model from the start. Each subject has a list of bursts."""

    def merged(templates):
        return model.recogniser.merge(np.stack(templates))

    def template(person, burst):
        return merged([model.recogniser.template(face(relative(person, sample))) for sample in burst])

    references = np.stack(
        [merged([template(person, burst) for burst in bursts]) for person, bursts in subjects.items()]
    )
    scores = model.recogniser.score(template(0, [9])[None], references)[0]
    return pytest.approx(dict(zip(map(str, subjects), scores.tolist(), strict=True)), rel=1e-4)
