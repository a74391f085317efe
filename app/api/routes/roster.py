"""A staff list, uploaded as a sheet."""

from typing import Annotated

from fastapi import Request, Response
from pydantic import Field, SkipValidation, WithJsonSchema

from nasion.app.api.dependencies import Running
from nasion.app.api.guard import Enroller, api_router
from nasion.app.api.problem_replies import problems
from nasion.app.recognition.engine import Engine
from nasion.app.recognition.forms import MultipartForm
from nasion.app.recognition.uploads import Files
from nasion.app.roster.reading import MAX_ROWS
from nasion.app.roster.report import RosterReport
from nasion.app.roster.syncing import SyncOptions, sync
from nasion.app.workers.lanes import Lane
from nasion.app.workers.tasks import Upload
from nasion.core.base.errors import InputError
from nasion.core.sheets.roster import MAX_ROSTER_BYTES

router = api_router("Subjects")
SHEET = Files(("sheet",), MAX_ROSTER_BYTES + (1 << 16), "of a sheet. Split it, or leave out columns.")


class RosterForm(MultipartForm, SyncOptions):
    sheet: Annotated[SkipValidation[list[Upload]], WithJsonSchema({"type": "string", "format": "binary"})] = Field(
        description=f"CSV or XLSX, of at most {MAX_ROWS:,} rows and {MAX_ROSTER_BYTES >> 20} MB.", repr=False
    )


@router.post(
    "/galleries/{gallery}/roster",
    response_model=RosterReport,
    responses=problems(409),
    openapi_extra=RosterForm.openapi(),
)
async def sync_roster(request: Request, caller: Enroller, engine: Running, gallery: str) -> Response:
    """Makes and changes subjects as a sheet says: all of them, or none.

    Its columns are `subject` and any of `display_name`, `credentials`, `valid_from`, `valid_until`, `active`, `groups`,
    `consent` and `path`. An empty cell clears a name, card, date or group, and an absent column leaves it alone.
    A 422 `wrong_rows` has their `count`, and the first hundred as `rows` of `line` and `detail`.
    """

    def work(engine: Engine, form: RosterForm) -> str:
        if len(form.sheet) > 1:
            raise InputError("Send one file in `sheet`.")
        return sync(engine.runtime, engine.pool, caller, gallery, form.sheet[0].data, form).model_dump_json()

    engine.admission.require_room(Lane.BULK)
    async with engine.uploads.receive(request, decides=False, files=SHEET) as upload:
        return Response(await engine.run(Lane.BULK, work, RosterForm.read(upload)), media_type="application/json")
