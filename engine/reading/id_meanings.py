"""Every customer whom a written id could mean, for where none of them may be missed."""

from dataclasses import dataclass
from functools import cached_property

import pandas as pd
import pyarrow
import pyarrow.compute

from outlay.reading import cells
from outlay.reading.ids import Ids, bare_keys
from outlay.reading.table import Column

# These patterns are Arrow's, which knows Unicode's classes.
UNSEEN = r"[\p{C}\p{Z}\p{M}'\"`\x{2018}\x{2019}\x{201c}\x{201d}\x{3164}\x{fe0f}]|^="
# Invisible characters of UTF-8, in a file that is otherwise Windows-1252.
MISREAD = "\u00ef\u00bb\u00bf|\u00e2\u20ac.|\u00c2\u00a0"
PUNCTUATION = r"[^\pL\pN]"
MONTH = r"\b(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
DATE = rf"(?i)\d+ {MONTH},? \d+|{MONTH} \d\d?,? \d{{4}}|\b\d\d?:\d\d(:\d\d)?|\b\d\d?/\d\d?/\d+"
COUNT = r"page \d+( of \d+)?|\d+ (records|rows|customers)|(total|count):? \d+"
BETWEEN_IDS = r"[\n;,|\t/]"


def _without(ids: Column, pattern: str, instead: str = "") -> Column:
    found = pyarrow.compute.replace_substring_regex(pyarrow.array(ids), pattern, instead)
    return pd.Series(found, ids.index, str)


def _plain(ids: Column) -> Column:
    """In any case and form of Unicode, without accents, spaces, quotes or leading zeros."""
    labels, ids = ids.index, ids.reset_index(drop=True)
    unusual = _without(ids[ids.str.contains(r"[^ -~]")], MISREAD)
    ids[unusual.index] = unusual.str.normalize("NFKD").str.casefold()
    keys = bare_keys(_without(ids, UNSEEN))
    return keys.where(keys != "", ids).set_axis(labels)


def _rough(plain: Column) -> Column:
    """Without punctuation too, and once more without the zeros that follow any."""
    parts = _without(_without(plain, r"\.0+$"), rf"({PUNCTUATION})0+(\d)", r"\1\2")
    keys = pd.concat([bare_keys(_without(own, PUNCTUATION)) for own in (plain, parts)])
    return keys[keys != ""]


@dataclass(frozen=True)
class Meanings:
    """Results are ids as the purchase log spells them, under the labels of what was written."""

    ids: Ids
    uses_map: bool | None = None  # where the scenario says which system the ids are in

    @cached_property
    def _spellings(self) -> pd.DataFrame:
        """Each customer's own id and other ids, and what is often left of a long one."""
        known, aliases = self.ids.known, self.ids.aliases
        own = pd.DataFrame({"key": _plain(known), "customer": known, "mapped": False})
        other = pd.DataFrame({"alias": aliases.index, "key": _plain(aliases).array})
        other = other.merge(own).assign(key=lambda rows: _plain(rows["alias"]), mapped=True)
        every = pd.concat([own, other[own.columns]], ignore_index=True)
        long = every[every["key"].str.fullmatch(r"\d{16,}")]
        cut = long["key"].str[:15] + long["key"].str[15:].str.replace(r"\d", "0", regex=True)
        # Some systems give the same id with three check letters, or without them.
        checked = every[every["key"].str.fullmatch(r"\d[a-z\d]{11,14}[a-z0-5]{2}[a-z]")]
        shortened = [long.assign(key=cut), checked.assign(key=checked["key"].str[:-3])]
        return pd.concat([every, *shortened], ignore_index=True)

    @cached_property
    def _rough_spellings(self) -> pd.DataFrame:
        keys = _rough(self._spellings["key"])
        return self._spellings.loc[keys.index].assign(key=keys.array)

    def _look_up(self, keys: Column, spellings: pd.DataFrame) -> Column:
        found = keys.to_frame("key").reset_index(names="label").merge(spellings)
        if self.uses_map is not None:
            stated = found["mapped"] == self.uses_map
            found = found[stated | ~stated.groupby(found["label"]).transform("any")]
        return found.drop_duplicates(["label", "customer"]).set_index("label")["customer"]

    def plainly(self, written: Column) -> Column:
        return self._look_up(_plain(written), self._spellings)

    def of(self, written: Column, among_words: bool = True) -> Column:
        """A cell that is plainly nobody's id may be one with other punctuation, or hold several."""
        found = self.plainly(written)
        if (rest := written[~cells.among(written.index, found.index)]).empty:
            return found
        rest = rest.str.replace(f"{DATE}|{COUNT}", " ", regex=True)
        pieces = cells.as_text(
            rest[rest.str.contains(BETWEEN_IDS)].str.split(BETWEEN_IDS).explode()
        )
        parts = [rest, pieces]
        if among_words:
            spaced = rest[rest.str.contains(r"[\s(:]")]
            parts.append(cells.as_text(spaced.str.split(r"[\s():;,|/]+").explode()))
        parts.append(rest[rest.str.fullmatch(r"[a-zA-Z\d]{18}")].str[:-3])
        keys = _plain(pd.concat(parts))
        others = self._look_up(_rough(keys[keys != ""]), self._rough_spellings)
        return pd.concat([found, others])

    def without_prefix(self, written: Column) -> Column:
        """Of bare numbers, where ids are letters and a number."""
        spellings = self._rough_spellings
        spellings = spellings[spellings["key"].str.fullmatch(r"[a-z]+\d+")]
        bare = spellings.assign(key=spellings["key"].str.replace(r"^[a-z]+", "", regex=True))
        return self._look_up(_plain(written[written.str.isdecimal()]), bare)
