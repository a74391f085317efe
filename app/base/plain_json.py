"""JSON that is strict and shallow, and that either database can hold."""

from pydantic_core import from_json

from nasion.core.base.errors import InputError

MAX_JSON_DEPTH = 16


def require_plain_json(body: bytes | bytearray) -> None:
    try:
        value = from_json(body, allow_inf_nan=False)
    except ValueError as error:
        raise InputError(f"The body is not valid JSON: {error}.") from None
    _check_value(value, MAX_JSON_DEPTH)


def _check_value(value: object, depth_left: int) -> None:
    if isinstance(value, str) and "\0" in value:
        raise InputError("The body holds a NUL character. Remove it.")
    if isinstance(value, float) and abs(value) == float("inf"):
        raise InputError("The body holds a number that is too large.")
    if isinstance(value, dict | list):
        if depth_left == 0:
            raise InputError(f"JSON may be nested at most {MAX_JSON_DEPTH} deep.")
        for part in [*value, *value.values()] if isinstance(value, dict) else value:
            _check_value(part, depth_left - 1)
