"""The OpenAPI document, and what "Try it out" in /docs sends.

Swagger UI invents a value for whatever has no example, such as a `retention_days` of 1, so every body gets one.
It holds only defaults and the members that are named here. The path stays blank: the user must say what is meant.
"""

from typing import Any

from fastapi import FastAPI

from nasion.app.base.problem import ProblemDetails

# By operation. Each must work on a new installation, and do no harm to one in use.
MEMBERS: dict[str, dict[str, Any]] = {
    "enroll": {"subject_id": "example"},
    "verify": {"subject_id": "example"},
    "create_gallery": {"name": "example"},
    "create_subject": {"subject_id": "example-newcomer"},
    "sync_roster": {"dry_run": True},
    "create_device": {"name": "example"},
    "create_key": {"name": "example", "role": "metrics"},
    "create_webhook": {"url": "https://receiver.invalid/events", "events": ["backup.restored"]},
}


def openapi_of(app: FastAPI) -> dict[str, Any]:
    document = FastAPI.openapi(app)
    document["components"]["schemas"]["ProblemDetails"] = ProblemDetails.model_json_schema()
    for methods in document["paths"].values():
        for operation in methods.values():
            content = operation.get("requestBody", {}).get("content", {})
            _add_example(content, MEMBERS.get(operation["operationId"], {}))
    return document


def _add_example(content: dict[str, Any], members: dict[str, Any]) -> None:
    if body := content.get("application/json"):
        body["example"] = members
    # A form is drawn field by field, whatever example the whole has. A blank field counts as left out.
    if form := content.get("multipart/form-data"):
        for name, field in form["schema"]["properties"].items():
            blank = [] if field.get("type") == "array" else ""
            field["examples"] = [members.get(name, field.get("default", blank))]
