"""The words in which headers and cells say who may be contacted."""

import re
from typing import Literal

import pandas as pd

from outlay.reading import cells
from outlay.reading.headers import plain, says
from outlay.reading.table import Column, Mask

# These match headers with their spaces taken out.
_WAY = r"contacts?|calls?|e?mail(ing)?s?|post|phone|sms|text|visits?|market(ing)?|solicit\w*|fax"
_FILLER = (
    rf"({_WAY}|has|is|person|customer|buyer|flag|flg|date|time|at|on|why|reason|status|state|of|"
    r"from|to|for|by|all|bulk|direct|list|materials|hs|c)"
)
REFUSES = (
    rf"(donot|dont|never|no|stop|excludefrom)(allow|send|bulk|postal)?({_WAY}|disturb)|dn[cd]|"
    r"opt(ed|s)?outs?|unsub(scribed?|scribes|scription)?|suppress(ed|ion)?|(black|block)list(ed)?|"
    r"deceased|werbe(sperre|verbot|widerspruch)|abgemeldet"
)
PERMITS = (
    rf"opt(ed)?ins?|consent(ed|s)?|(accepts?|allows?|okto|can|may|send)({_WAY})|contactable|"
    rf"({_WAY})(permission|allowed|permitted|ok)|permissionto({_WAY})|einwilligung"
)
# Whole words. The first speak of contact whatever the cells hold, and the second over flags.
_SURELY = r"opt(ed|s)? ?(outs?|ins?)|\w*optout|unsub\w*|consent\w*|dnc|suppress\w*|erasure"
_PERHAPS = r"subscri\w+|newsletter|marketing|mailing|privacy|gdpr|tps|robinson|blocked"
_NO_WISH = r"url|link|token|sent|source|count|rate"
# Within any cell, as in a status, a tag or a note.
REFUSAL = (
    r"(.*[^a-z])?((do.?not|don.?t|never).?(call|contact|e.?mail|mail|market|solicit|phone)|dnc|"
    r"opt(ed)?.?out|unsubscribed?)([^a-z].*)?|no.?(contact|marketing)|non.?marketing.*"
)
_NEGATED = r".*\b(not|no|never).?(opt|unsub|dnc).*"
_REFUSED = r"do not (allow|send)|not.subscribed|withdrawn|revoked|denied|refused|declined"
_GIVEN = r"subscribed|(\w+ )?opt(ed)?.?in|granted|given|allow(ed)?|send"

Sense = Literal["refuses", "permits"]


def sense_of(header: str) -> Sense | None:
    """What a yes under this header means, if every word of it is understood."""
    senses: dict[Sense, str] = {"refuses": REFUSES, "permits": PERMITS}
    for sense, words in senses.items():
        if len(name := plain(header)) < 50 and re.fullmatch(
            rf"{_FILLER}{{0,3}}({words}){_FILLER}{{0,3}}", name
        ):
            return sense
    return None


def speaks_of_contact(header: str, values: Column) -> bool:
    if says(header, _NO_WISH):
        return False
    if not (sense_of(header) or says(header, f"{_SURELY}|{_PERHAPS}")):
        return False
    labels = cells.fold(cells.as_text(values.head(cells.SAMPLE_ROWS)).unique())
    flags = bool(labels.isin([*cells.YES, *cells.NO]).all())
    if says(header, "^no") and (pd.to_numeric(labels, errors="coerce") > 1).any():
        return False  # a count, as in "No. contacts"
    return flags or bool(sense_of(header)) or says(header, _SURELY)


def refusals(values: Column) -> Mask:
    found = cells.matches(values, f"(?s){REFUSAL}")
    return found & ~cells.matches(values, _NEGATED) if found.any() else found


def meanings_of(header: str, labels: Column) -> Column:
    """For each folded label "bars", "allows", or "" where it could mean either."""
    meanings = pd.Series("", labels.index)
    if sense := sense_of(header):
        meanings[labels.isin(cells.YES)] = "bars" if sense == "refuses" else "allows"
        meanings[labels.isin(cells.NO)] = "allows" if sense == "refuses" else "bars"
        meanings[cells.matches(labels, _GIVEN)] = "allows"
        meanings[cells.matches(labels, _REFUSED)] = "bars"
    if sense != "refuses":  # an empty cell gives no consent, and refuses none
        unsaid = labels.isin([*cells.UNKNOWN, "none"])
        meanings[unsaid] = "allows" if unsaid.all() else ""
    meanings[refusals(labels)] = "bars"
    return meanings
