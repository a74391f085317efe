"""Turns every error into a problem reply."""

import logging
from http import HTTPStatus
from typing import Any

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from nasion.app.base.problem import Problem, unavailable
from nasion.app.crypto.secret_keys import WrongSecretKey
from nasion.app.crypto.vault import Damaged
from nasion.app.db.database import OUTAGES, cause_of
from nasion.core.base.errors import InputError, PoorQuality, TooLarge

MEDIA_TYPE = "application/problem+json"

log = logging.getLogger(__name__)


def problem_reply(error: Exception) -> JSONResponse:
    problem = as_problem(error)
    body = problem.details.model_dump(mode="json", exclude_none=True)
    return JSONResponse(body, problem.details.status, problem.headers, MEDIA_TYPE)


def problems(*statuses: int) -> dict[int | str, dict[str, Any]]:
    """For a route's `responses`."""
    content = {MEDIA_TYPE: {"schema": {"$ref": "#/components/schemas/ProblemDetails"}}}
    return {status: {"description": HTTPStatus(status).phrase, "content": content} for status in statuses}


def as_problem(error: Exception) -> Problem:
    match error:
        case Problem():
            return error
        case WrongSecretKey():
            log.error("%s", error)
            return unavailable("This replica lacks the current secret key. An operator must supply it.", 5)
        case Damaged():
            return unavailable("This subject's template is damaged, and is being rebuilt. Try again shortly.")
        case PoorQuality():
            return Problem(422, error.code, str(error), reasons=list(error.reasons))
        case InputError():
            return Problem(413 if isinstance(error, TooLarge) else 422, error.code, str(error))
        case RequestValidationError():
            # Pydantic's own report repeats the input, which may be a secret.
            faults = error.errors()[:5]
            places = [".".join(map(str, fault["loc"])) for fault in faults]
            detail = " ".join(f"{place}: {fault['msg']}." for place, fault in zip(places, faults, strict=True))
            return Problem(422, "invalid_request", detail, fields=places)
        case HTTPException(status_code=404):
            return Problem(404, "not_found", "There is no such route. /docs lists them all.")
        case HTTPException(status_code=405):
            return Problem(405, "method_not_allowed", "Use a method that /docs lists here.", headers=error.headers)
        case HTTPException():
            return Problem(422, "invalid_request", error.detail)
        case ClientDisconnect():
            return Problem(422, "invalid_request", "The request ended early. Send it again.")
        case _ if isinstance(error, OUTAGES):
            log.warning("The database is unavailable: %s", cause_of(error))
            return unavailable("The database is away, busy or full. Try again shortly.", 2)
    log.error("A request failed", exc_info=error)
    return Problem(500, "internal_error", "The service failed. Its log has the cause under this X-Request-Id.")


def handle_problems(app: FastAPI) -> None:
    """Replaces FastAPI's own two handlers. All else reaches `as_problem` through the middleware."""

    async def handle(request: Request, error: Exception) -> JSONResponse:
        return problem_reply(error)

    app.add_exception_handler(HTTPException, handle)
    app.add_exception_handler(RequestValidationError, handle)
