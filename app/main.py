"""Puts the features together."""

from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from functools import partial

from fastapi import FastAPI
from fastapi_offline import FastAPIOffline

from nasion.app.api.middleware import Observe
from nasion.app.api.openapi import openapi_of
from nasion.app.api.problem_replies import handle_problems
from nasion.app.api.routes import (
    attempts,
    audit,
    calibration,
    devices,
    galleries,
    health,
    keys,
    recognition,
    roster,
    subjects,
    transfer,
    webhooks,
)
from nasion.app.audit.entries import prune_audit_log
from nasion.app.audit.trusted_time import Timekeeper
from nasion.app.console.routes import serve_console
from nasion.app.delivery.mqtt import publishing_to_mqtt
from nasion.app.delivery.webhooks import delivering_webhooks
from nasion.app.galleries.history import drop_old_stamps
from nasion.app.galleries.mending import mend_templates
from nasion.app.keys.first_key import ensure_admin_key
from nasion.app.keys.store import KEYS_LOCK
from nasion.app.recognition.startup import running_engine
from nasion.app.runtime.runtime import Runtime
from nasion.app.transfer.staging import TENDING_SECONDS, Staging

ROUTERS = [
    recognition.router,
    galleries.router,
    calibration.router,
    transfer.router,
    subjects.router,
    roster.router,
    attempts.router,
    devices.router,
    keys.router,
    audit.router,
    webhooks.router,
    health.probes,
    health.router,
]


@asynccontextmanager
async def lifespan(app: FastAPI) -> AsyncIterator[None]:
    """The port opens once this yields, so slow loading goes in the background, behind `runtime.ready_checks`."""
    runtime: Runtime = app.state.runtime
    async with AsyncExitStack() as stack:
        stack.enter_context(publishing_to_mqtt(runtime))
        await stack.enter_async_context(delivering_webhooks(runtime))
        days, stopping = runtime.settings.audit_retention_days, runtime.scheduler.stopping
        runtime.scheduler.every(60, "trusted time", Timekeeper(runtime.database).tick)
        runtime.scheduler.every(3600, "audit retention", partial(prune_audit_log, runtime.database, days, stopping))
        runtime.scheduler.every(3600, "stamps", partial(drop_old_stamps, runtime))
        runtime.scheduler.every(2, "scrub", runtime.database.finish_scrub)
        stack.callback(runtime.scheduler.stop)
        app.state.engine = engine = stack.enter_context(running_engine(runtime))
        runtime.scheduler.every(0.5, "mend", partial(mend_templates, runtime, engine.catalogue, engine.pool))
        app.state.staging = staging = Staging(runtime)
        runtime.scheduler.every(TENDING_SECONDS, "imports", staging.tend)
        yield


def create_app(runtime: Runtime) -> FastAPI:
    with runtime.database.write() as connection:
        runtime.database.lock(connection, KEYS_LOCK)
        ensure_admin_key(connection, runtime.settings, runtime.audit)
    app = FastAPIOffline(
        title="Nasion",
        version="1",
        summary="Recognises people from 3D face scans.",
        lifespan=lifespan,
        static_url="/docs/assets",
        swagger_ui_parameters={"validatorUrl": None},
        redoc_url=None,
        redirect_slashes=False,
        generate_unique_id_function=lambda route: route.name,
    )
    app.state.runtime = runtime
    app.add_middleware(Observe, metrics=runtime.metrics)
    handle_problems(app)
    for router in ROUTERS:
        app.include_router(router)
    app.openapi = partial(openapi_of, app)  # type: ignore[method-assign]
    serve_console(app)
    return app
