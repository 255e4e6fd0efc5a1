"""Reads the text files that people write into validated dataclasses."""

import dataclasses
import json
import re
import tomllib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from types import UnionType
from typing import Any, Literal, TypeVar, get_args, get_origin

import cattrs
from cattrs.errors import BaseValidationError, ForbiddenExtraKeysError

from rvvtune.generator.errors import UserError, unknown

T = TypeVar("T")
MAX_FILE_BYTES = 1 << 20
MAX_DEPTH = 32
_MAX_INTEGER = 1 << 64
_TOO_DEEP = f"nested more than {MAX_DEPTH} deep"
_TOO_LONG = "a whole number has more than 64 bits"
# tomllib takes time and memory in the square of a dotted key's parts.
_KEY_PART = r"""[ \t]*+(?:[\w-]++|"(?:[^"\\\n]|\\.)*+"|'[^'\n]*+')[ \t]*+"""
_DEEP_KEY = re.compile(rf"(?:^|[\[{{,])(?:{_KEY_PART}\.){{{MAX_DEPTH}}}", re.MULTILINE)
_KINDS = {int: "a whole number", float: "a number", str: "a string", bool: "true or false"}


@contextmanager
def blaming(place: object) -> Iterator[None]:
    """Prefixes a mistake's message with where it was made."""
    try:
        yield
    except UserError as error:
        raise UserError(f"{place}: {error}") from None


def read_text(path: Path, limit: int = MAX_FILE_BYTES) -> str:
    if not path.is_file():
        raise UserError(f"{path}: no such file")
    if path.stat().st_size > limit:
        raise UserError(f"{path}: larger than the limit of {limit >> 20} MiB")
    try:
        text = path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise UserError(f"{path}: not UTF-8 text; save it as UTF-8") from None
    if "\0" in text:
        raise UserError(f"{path}: not text, for it holds a NUL; save it as UTF-8")
    return text


def read_toml(path: Path) -> dict[str, Any]:
    text = read_text(path)
    if _DEEP_KEY.search(text):
        raise UserError(f"{path}: {_TOO_DEEP}")
    try:
        return _decoded(path, text, tomllib.loads)
    except tomllib.TOMLDecodeError as error:
        # Quoting the line shows what the eye misses, such as a no-break space.
        place = re.search(r"at line (\d+)", str(error))
        line = text.split("\n")[int(place[1]) - 1] if place else ""
        raise UserError(
            f"{path}: not TOML: {error}" + (f": {line[:80]!r}" if line else "")
        ) from None


def read_json(path: Path, limit: int = MAX_FILE_BYTES) -> dict[str, Any]:
    try:
        return _decoded(path, read_text(path, limit), json.loads)
    except json.JSONDecodeError as error:
        raise UserError(f"{path}: not JSON: {error}; restore it, or delete it") from None


def toml_value(value: object) -> str:
    """JSON is TOML too, but for one character."""
    return json.dumps(value, ensure_ascii=False).replace("\x7f", "\\u007f")


def _decoded(path: Path, text: str, decode: Callable[[str], object]) -> dict[str, Any]:
    with blaming(path):
        try:
            document = decode(text)
        except RecursionError:
            raise UserError(_TOO_DEEP) from None
        except (tomllib.TOMLDecodeError, json.JSONDecodeError):
            raise
        except ValueError:  # Python's own limit on digits
            raise UserError(_TOO_LONG) from None
        if not isinstance(document, dict):
            raise UserError("not a JSON object; restore it, or delete it")
        _require_plain(document)
        return document


def _require_plain(document: object) -> None:
    """Refuses what Python could not later print, walk, or pass to the system."""
    level = [document]
    for _ in range(MAX_DEPTH):
        inner: list[object] = []
        for value in level:
            if isinstance(value, str):
                if "\0" in value:
                    raise UserError(f"{value[:80]!r} holds a NUL character; take it out")
            elif isinstance(value, int):
                if abs(value) >= _MAX_INTEGER:
                    raise UserError(_TOO_LONG)
            elif isinstance(value, list):
                inner += value
            elif isinstance(value, dict):
                inner += (*value, *value.values())
        level = inner
    if level:
        raise UserError(_TOO_DEEP)


def fold_keys(table: dict[str, Any]) -> dict[str, Any]:
    """Makes keys match in any letter case, and with dashes for underscores."""
    folded: dict[str, Any] = {}
    for key, value in table.items():
        name = key.lower().replace("-", "_")
        if name in folded:
            raise UserError(f"{name} is given twice")
        folded[name] = fold_keys(value) if isinstance(value, dict) else value
    return folded


def check_format(document: dict[str, Any], newest: int) -> None:
    found = document.get("format")
    if found is None:
        raise UserError(f"format is missing; add `format = {newest}`")
    if type(found) is not int or found < 1:
        raise UserError(f"format is {found!r}; it must be a whole number, such as {newest}")
    if found > newest:
        raise UserError(f"format is {found!r}, but this rvvtune reads {newest}; upgrade rvvtune")


def drop_optional_format(document: dict[str, Any], newest: int) -> None:
    check_format({"format": document.pop("format", newest)}, newest)


def structure(document: object, shape: type[T]) -> T:
    try:
        return _converter.structure(document, shape)
    except BaseValidationError as errors:
        raise _first_mistake(errors, []) from None


def unstructure(value: object) -> Any:
    return _converter.unstructure(value)


def _first_mistake(error: BaseException, path: list[str]) -> UserError:
    for note in getattr(error, "__notes__", ()):
        key = getattr(note, "name", getattr(note, "index", None))
        path = [*path, key] if isinstance(key, str) else path
    if isinstance(error, BaseValidationError):
        # A misspelt key also goes missing, and the spelling is the cause.
        causes = sorted(error.exceptions, key=lambda e: not isinstance(e, ForbiddenExtraKeysError))
        return _first_mistake(causes[0], path)
    place = ".".join(path)
    if isinstance(error, ForbiddenExtraKeysError):
        keys = [field.name for field in dataclasses.fields(error.cl)]
        mistake = unknown("key", min(error.extra_fields), keys)
        return UserError(f"{place}: {mistake}" if place else str(mistake))
    if isinstance(error, KeyError):
        return UserError(f"{place} is missing")
    if isinstance(error, UserError):
        return UserError(f"{place} {error}")
    return UserError(f"{place or 'the file'} must be a table")


def _exactly(value: object, kind: Any) -> object:
    """cattrs would coerce "3" to 3 and 3 to "3", which hides mistakes."""
    kinds = get_args(kind) or (kind,)
    if type(value) in kinds:
        return value
    if type(value) is int and float in kinds:
        return float(value)
    wanted = " or ".join(_KINDS[each] for each in kinds if each in _KINDS)
    raise UserError(f"is {value!r}; it must be {wanted}")


def _one_of(value: object, kind: Any) -> object:
    if (name := str(value).lower()) not in get_args(kind):
        raise UserError(f"is {value!r}; it must be one of {', '.join(get_args(kind))}")
    return name


def _tuple(value: object, kind: Any) -> tuple[object, ...]:
    """One value stands for a list of it, as one flag does for a repeated one."""
    items = value if isinstance(value, list | tuple) else [value]
    return tuple(_converter.structure(item, get_args(kind)[0]) for item in items)


def _is_a(origin: object) -> Callable[[object], bool]:
    return lambda kind: get_origin(kind) is origin


def _is_plain(kind: Any) -> bool:
    kinds = get_args(kind) if isinstance(kind, UnionType) else (kind,)
    return all(each in (*_KINDS, type(None)) for each in kinds)


_converter = cattrs.Converter(forbid_extra_keys=True, omit_if_default=True)
for _kind in _KINDS:
    _converter.register_structure_hook(_kind, _exactly)
_converter.register_structure_hook_func(_is_plain, _exactly)
_converter.register_structure_hook_func(_is_a(Literal), _one_of)
_converter.register_structure_hook_func(_is_a(tuple), _tuple)
