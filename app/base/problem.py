"""An error that the API answers with, as RFC 9457 problem details."""

from collections.abc import Mapping
from http import HTTPStatus
from typing import Any

from pydantic import BaseModel, ConfigDict, Field


class ProblemDetails(BaseModel):
    model_config = ConfigDict(extra="allow")

    type: str = "about:blank"
    title: str
    status: int
    code: str = Field(description="Stable: branch on this.")
    detail: str = Field(description="What a person can do about it.")
    reasons: list[str] | None = Field(None, description="With `poor_quality`: what is wrong with the scan.")
    fields: list[str] | None = Field(None, description="With `invalid_request`: which values were refused, if known.")


class Problem(Exception):
    """Raise it anywhere under a route. `members` are added to the reply."""

    def __init__(
        self, status: int, code: str, detail: str, *, headers: Mapping[str, str] | None = None, **members: Any
    ) -> None:
        super().__init__(detail)
        self.headers = headers
        self.details = ProblemDetails(
            title=HTTPStatus(status).phrase, status=status, code=code, detail=detail, **members
        )


def unavailable(detail: str, retry_seconds: int = 1) -> Problem:
    return Problem(503, "unavailable", detail, headers={"Retry-After": str(retry_seconds)})
