"""If-Match, so that a write which was based on an older reading overwrites nobody's change."""

import hashlib
from collections.abc import Iterable
from typing import Annotated, ClassVar, Self

from fastapi import Header, Response
from pydantic import BaseModel, computed_field

from nasion.app.base.problem import Problem

IfMatch = Annotated[
    str | None, Header(alias="If-Match", description="An `etag` that you read. If it has changed since, you get 412.")
]


class Tagged(BaseModel):
    """Its tag covers only what can be edited, so that a busy door makes nobody's form stale."""

    editable: ClassVar[Iterable[str]]

    @computed_field(description="For `If-Match`.")  # type: ignore[prop-decorator]
    @property
    def etag(self) -> str:
        # The time of creation tells it from a deleted namesake.
        members = self.model_dump_json(include={"created_at", *self.editable})
        return f'"{hashlib.sha256(members.encode()).hexdigest()[:32]}"'

    def tagging(self, response: Response) -> Self:
        response.headers["ETag"] = self.etag
        return self

    def require_match(self, if_match: str | None) -> None:
        # The header may list several tags, and a proxy that compresses adds to them.
        if if_match not in (None, "*") and self.etag.strip('"') not in str(if_match):
            raise Problem(412, "stale_write", "Someone has changed this since you read it. Read it again.")
