"""A scenario as TOML with comments, in which users' text stays text."""

import re
import textwrap
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

import tomli_w

Key = tuple[str, ...]
WIDTH = 98


@dataclass
class Document:
    settings: dict[str, Any] = field(default_factory=dict)
    suggestions: dict[str, Any] = field(default_factory=dict)  # written as comments
    comments: dict[Key, list[str]] = field(default_factory=dict)

    def set(self, key: Key, value: Any, comment: str = "") -> None:
        put(self.settings, key, value)
        self.note(key, comment)

    def suggest(self, key: Key, value: Any, comment: str = "") -> None:
        """For the user to fill in. It is left out if the key is set."""
        put(self.suggestions, key, value)
        self.note(key, comment)

    def note(self, key: Key, comment: str) -> None:
        if comment:
            self.comments.setdefault(key, []).append(comment)

    def text(self) -> str:
        return "\n".join(self._section((), self.settings, self.suggestions)) + "\n"

    def _section(
        self, path: Key, settings: Mapping[str, Any] | None, suggestions: Mapping[str, Any]
    ) -> Iterator[str]:
        """With no settings at all, its heading is a comment too."""
        stated = settings or {}
        entries = {
            **stated,
            **{name: item for name, item in suggestions.items() if name not in stated},
        }
        values = {name: value for name, value in entries.items() if not _is_section(value)}
        if path and values:
            yield ""
        yield from self._comment(path)
        if path and values:
            yield f"{'# ' * (settings is None)}[{'.'.join(map(_key, path))}]"
        for name in values:
            yield from self._comment((*path, name))
            yield f"{'# ' * (name not in stated)}{_key(name)} = {_value(values[name])}"
        for name in (name for name in entries if name not in values):
            yield from self._section((*path, name), stated.get(name), suggestions.get(name, {}))

    def _comment(self, key: Key) -> Iterator[str]:
        for comment in self.comments.get(key, []):
            shown = "".join(letter if letter.isprintable() else " " for letter in comment)
            yield from (f"# {line}" for line in textwrap.wrap(shown, WIDTH))


def put(settings: dict[str, Any], key: Key, value: Any) -> None:
    for name in key[:-1]:
        if not isinstance(settings.get(name), dict):
            settings[name] = {}
        settings = settings[name]
    settings[key[-1]] = value


def _is_section(value: Any) -> bool:
    """A sheet of a workbook stays on its line."""
    return isinstance(value, Mapping) and not isinstance(value.get("file"), str)


def _key(name: str) -> str:
    return name if re.fullmatch(r"[A-Za-z0-9_-]+", name) else _value(name)


def _value(value: Any) -> str:
    """On one line, so that a comment cannot run on into a setting."""
    if value is ...:  # no example, which could be left in by mistake
        return "..."
    if isinstance(value, str):
        quoted = tomli_w.dumps({"value": value}).removeprefix("value = ").removesuffix("\n")
        return "".join(
            letter if letter.isprintable() else f"\\U{ord(letter):08x}" for letter in quoted
        )
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(_value, value))}]"
    if isinstance(value, Mapping):
        return (
            "{ " + ", ".join(f"{_key(key)} = {_value(item)}" for key, item in value.items()) + " }"
        )
    return tomli_w.dumps({"value": value}).removeprefix("value = ").strip()
