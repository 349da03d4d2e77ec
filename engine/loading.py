"""A checked scenario from a file, a bundled name or a dict, with overrides applied."""

import difflib
import tomllib
from collections.abc import Mapping
from contextlib import suppress
from importlib import resources
from importlib.resources.abc import Traversable
from pathlib import Path
from types import UnionType
from typing import Annotated, Any, TypeVar, Union, get_args, get_origin

from pydantic import BaseModel, TypeAdapter, ValidationError

from outlay.errors import InputError, read_bytes
from outlay.scenarios.constraints import CustomerList, OptOutLists
from outlay.scenarios.data import AllColumns, TableSource
from outlay.scenarios.schema import BUDGETS, DISCOUNT_RATES, MARGINS, Scenario

ScenarioSource = str | Path | Mapping[str, Any] | Scenario
Overrides = Mapping[str, Any]
Schema = TypeVar("Schema", bound=BaseModel)

# Setting one of a set replaces the others, so that an override need not unset anything.
_ALTERNATIVES = (MARGINS, DISCOUNT_RATES, BUDGETS, ("assumed_lift", "experiment"))
# The keys, in each section, that name files.
_SOURCES: dict[tuple[str, str], Any] = {
    **{("data", role): TableSource for role in AllColumns.model_fields},
    **{("constraints", role): CustomerList for role in ("must_contact", "overrides")},
    ("constraints", "do_not_contact"): OptOutLists,
}
# A limit for each group, or a choice of customers, is one value and is replaced whole.
_WHOLE = ("where", "min", "max")


def load_scenario(source: ScenarioSource, overrides: Overrides | None = None) -> Scenario:
    """`overrides` maps dotted keys, such as "budget.annual", to values."""
    where, folder = "scenario", Path()
    if isinstance(source, str | Path):
        where, folder = str(source), Path(source).parent
        settings = _read_toml(str(source), Path())
    else:
        settings = unpack(source)
    settings = _extended(settings, folder, [where])
    for key, value in (overrides or {}).items():
        _override(settings, key, value)
    return validate(Scenario, settings, where, folder)


def _extended(settings: dict[str, Any], folder: Path, chain: list[str]) -> dict[str, Any]:
    """On top of the scenario that it extends. Paths end up relative to `folder`."""
    if (name := settings.pop("extends", None)) is None:
        return settings
    if not isinstance(name, str | Path):
        raise InputError(f'{chain[-1]}: extends: name one scenario, as in extends = "base.toml".')
    path = folder / name
    if str(path.resolve()) in chain:
        raise InputError(f"{chain[0]}: extends: {name} ends up extending itself. Remove one link.")
    base = _extended(_read_toml(str(name), folder), path.parent, [*chain, str(path.resolve())])
    for (section, key), kind in _SOURCES.items():
        own, stated = base.get(section), settings.get(section)
        if not isinstance(own, dict) or key not in own:
            continue
        with suppress(ValidationError):  # it is reported with the rest
            beside = {"folder": Path(name).parent}
            own[key] = unpack(TypeAdapter(kind).validate_python(own[key], context=beside))
        if isinstance(stated, dict) and key in stated:
            inherited = own.pop(key)
            if kind is OptOutLists:  # whoever opted out of the base has opted out of this too
                stated[key] = [*_as_entries(inherited), *_as_entries(stated[key])]
    _merge(base, settings)
    return base


def _as_entries(source: Any) -> list[Any]:
    if isinstance(source, list | tuple):
        return list(source)
    return [] if source is None else [{"file": source} if isinstance(source, str) else source]


def _merge(base: dict[str, Any], changes: dict[str, Any]) -> None:
    for key in changes:
        _make_way(base, key)
    for key, value in changes.items():
        if isinstance(value, dict) and isinstance(base.get(key), dict) and key not in _WHOLE:
            _merge(base[key], value)
        else:
            base[key] = value


def _make_way(settings: dict[str, Any], key: str) -> None:
    for keys in _ALTERNATIVES:
        for other in set(keys) - {key} if key in keys else ():
            settings.pop(other, None)
    if key == "experiment":
        settings.pop("assumed_at", None)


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


def parse_variations(variations: list[str]) -> dict[str, list[Any]]:
    """From `key.path=first,second`."""
    grid = {}
    for variation in variations:
        key, equals, text = variation.partition("=")
        if not equals or not text.strip():
            raise InputError(f"--vary {variation}: write it as key.path=first,second.")
        values = parse_assignments([f"values=[{text}]"])["values"]
        if not isinstance(values, list):
            values = [parse_assignments([f"one={one.strip()}"])["one"] for one in text.split(",")]
        grid[key.strip()] = values
    return grid


def validate(
    schema: type[Schema], settings: Overrides, where: str, folder: Path = Path()
) -> Schema:
    try:
        return schema.model_validate(settings, context={"folder": folder})
    except ValidationError as failure:
        # A misspelt key also shows up as a missing one, and the misspelling is the cause.
        error = min(failure.errors(), key=lambda error: error["type"] != "extra_forbidden")
        path, known = _follow(schema, error["loc"])
        if error["type"] == "extra_forbidden":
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


def bundled_scenarios() -> dict[str, Traversable]:
    return {
        file.name.removesuffix(".toml"): file
        for file in resources.files("outlay.scenarios").iterdir()
        if file.name.endswith(".toml")
    }


def _read_toml(name: str, folder: Path) -> dict[str, Any]:
    bundled = bundled_scenarios()
    if (folder / name).is_file():
        content = read_bytes(folder / name)
    elif name in bundled:
        content = bundled[name].read_bytes()
    else:
        names = ", ".join(sorted(bundled))
        raise InputError(f"{name}: no such scenario. Give a TOML file, or one of: {names}.")
    try:
        return tomllib.loads(content.decode("utf-8-sig"))
    except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
        raise InputError(f"{name}: {error}. A scenario is TOML, saved as UTF-8.") from None


def unpack(value: Any) -> Any:
    """Nested dicts of our own to change, which share the caller's DataFrames."""
    if isinstance(value, Mapping | BaseModel):
        return {key: unpack(item) for key, item in dict(value).items()}
    if isinstance(value, list):
        return [unpack(item) for item in value]
    return value


def _override(settings: dict[str, Any], key: str, value: Any) -> None:
    *sections, name = key.split(".")
    for section in sections:
        if settings.get(section) is None:
            settings[section] = {}
        settings = settings[section]
        if not isinstance(settings, dict):
            raise InputError(f"{key}: {section} holds a value, not further keys.")
    _make_way(settings, name)
    settings[name] = unpack(value)


def _follow(schema: Any, location: tuple[int | str, ...]) -> tuple[list[str], list[str]]:
    """An error's keys, without the names of a union's members; and the last section's keys."""
    path, known = [], []
    for part in map(str, location):
        while get_origin(schema) is Annotated:
            schema = get_args(schema)[0]
        if get_origin(schema) in (Union, UnionType):
            members = [member for member in get_args(schema) if member is not type(None)]
            if len(members) > 1:
                schema = next((one for one in members if getattr(one, "__name__", 0) == part), None)
                continue
            schema = members[0]
        path.append(part)
        if get_origin(schema) is dict:
            schema = get_args(schema)[1]
        else:
            fields = getattr(schema, "model_fields", {})
            known, schema = list(fields), fields[part].annotation if part in fields else None
    return path, known
