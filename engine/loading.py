"""A checked scenario from a file, a bundled name or a dict, with overrides applied."""

import difflib
import tomllib
from collections.abc import Mapping
from importlib import resources
from pathlib import Path
from typing import Any, TypeVar, get_args, get_origin

from pydantic import BaseModel, ValidationError

from outlay.errors import InputError, read_bytes
from outlay.scenarios.schema import Scenario

ScenarioSource = str | Path | Mapping[str, Any] | Scenario
Overrides = Mapping[str, Any]
Schema = TypeVar("Schema", bound=BaseModel)

# Setting one of a pair replaces the other, so that an override need not unset anything.
_PAIRS = (("annual", "share_of_recent"), ("margin", "unit_margin"))
_ALTERNATIVE = dict(_PAIRS) | {second: first for first, second in _PAIRS}


def load_scenario(source: ScenarioSource, overrides: Overrides | None = None) -> Scenario:
    """`overrides` maps dotted keys, such as "budget.annual", to values."""
    where, folder = "scenario", Path()
    if isinstance(source, str | Path):
        where, folder = str(source), Path(source).parent
        settings = _read_toml(str(source))
    else:
        settings = _unpack(source)
    for key, value in (overrides or {}).items():
        _override(settings, key, value)
    return validate(Scenario, settings, where, folder)


def parse_assignments(assignments: list[str]) -> dict[str, Any]:
    """From `key.path=value`, where the value is TOML or else plain text."""
    overrides = {}
    for assignment in assignments:
        key, equals, text = assignment.partition("=")
        if not equals:
            raise InputError(f"--set {assignment}: write it as key.path=value.")
        try:
            overrides[key.strip()] = tomllib.loads(f"value = {text}")["value"]
        except tomllib.TOMLDecodeError:
            overrides[key.strip()] = text
    return overrides


def validate(
    schema: type[Schema], settings: Overrides, where: str, folder: Path = Path()
) -> Schema:
    try:
        return schema.model_validate(settings, context={"folder": folder})
    except ValidationError as failure:
        # A misspelt key also shows up as a missing one, and the misspelling is the cause.
        error = min(failure.errors(), key=lambda error: error["type"] != "extra_forbidden")
        path = [str(part) for part in error["loc"]]
        if error["type"] == "extra_forbidden":
            known = _known_keys(schema, path[:-1])
            close = difflib.get_close_matches(path[-1], known, n=1)
            cure = f"Did you mean {close[0]}?" if close else f"Use one of: {', '.join(known)}."
            problem = f"unknown key. {cure}"
        elif error["type"] == "missing":
            problem = "this key is required. Add it."
        elif error["type"] == "value_error":
            problem = f"{error['ctx']['error']}."
        else:
            problem = f"{error['msg']}, not {error['input']!r}."
        raise InputError(": ".join(filter(None, [where, ".".join(path), problem]))) from None


def _read_toml(name: str) -> dict[str, Any]:
    bundled = {
        file.name.removesuffix(".toml"): file
        for file in resources.files("outlay.scenarios").iterdir()
        if file.name.endswith(".toml")
    }
    if Path(name).is_file():
        content = read_bytes(Path(name))
    elif name in bundled:
        content = bundled[name].read_bytes()
    else:
        names = ", ".join(sorted(bundled))
        raise InputError(f"{name}: no such scenario. Give a TOML file, or one of: {names}.")
    try:
        return tomllib.loads(content.decode("utf-8-sig"))
    except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
        raise InputError(f"{name}: {error}. A scenario is TOML, saved as UTF-8.") from None


def _unpack(value: Any) -> Any:
    """Nested dicts of our own to change, which share the caller's DataFrames."""
    if isinstance(value, Mapping | BaseModel):
        return {key: _unpack(item) for key, item in dict(value).items()}
    return value


def _override(settings: dict[str, Any], key: str, value: Any) -> None:
    *sections, name = key.split(".")
    for section in sections:
        if settings.get(section) is None:
            settings[section] = {}
        settings = settings[section]
        if not isinstance(settings, dict):
            raise InputError(f"{key}: {section} holds a value, not further keys.")
    settings.pop(_ALTERNATIVE.get(name, name), None)
    settings[name] = _unpack(value)


def _known_keys(schema: Any, path: list[str]) -> list[str]:
    for part in path:
        if get_origin(schema) is dict:
            schema = get_args(schema)[1]
        else:
            schema = schema.model_fields[part].annotation
            if get_origin(schema) is not dict and get_args(schema):
                schema = get_args(schema)[0]
    return list(schema.model_fields)
