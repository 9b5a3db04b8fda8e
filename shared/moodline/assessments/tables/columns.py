"""Recognises a table's columns. A field is `participant`, `date`, `note`, or a scale's total, date, status or item."""

import re
from collections.abc import Mapping, Sequence
from functools import lru_cache

from moodline.assessments.scales import HAMD, SUICIDE_ITEM, YMRS
from moodline.tabular import normalize_name

SCALES = {"hamd": HAMD, "ymrs": YMRS}
SCALE_PATTERNS = {
    "hamd": "(?:hamd|hdrs|hrsd|hamilton(?:depression)?)(?:ratingscale)?(?:17(?:items?)?)?",
    "ymrs": "(?:ymrs|youngmania(?:ratingscale)?)",
}
OTHER_MEASURE = "change|delta|diff|baseline|previous|percent|reduction|mean|average"
ITEM_LABEL = f"(?:(?!tot|sum|date|complete|item|(?<=17)score|[a-z]*(?:{OTHER_MEASURE}))[a-z]+)?"
# Bracketed text that may follow a total's name, as in "HamD (0-52)".
HARMLESS_NOTES = {
    "hamd": re.compile("(?:total|sum|raw|score|points|17(?:items?)?(?:version)?|(?:range)?0(?:to)?5[0-4]|max5[0-4])*"),
    "ymrs": re.compile("(?:total|sum|raw|score|points|11(?:items?)?|(?:range)?0(?:to)?60|max60)*"),
}
ID_SUFFIX = "(?:id|code|number|num|no|nr)"
RECORD_NUMBER = f"mrn|(?:medicalrecord|hospital|chart|nhs){ID_SUFFIX}|record(?:number|num|no|nr)"
ANY_IDENTIFIER = re.compile(
    f"(?:participant|patient|subject|subj|pt|record|study){ID_SUFFIX}|id|code|pid|{RECORD_NUMBER}"
)
MAX_NAME_LENGTH = 300
MAX_RECOGNISED_COLUMNS = 300
SUICIDE_FIELD = f"hamd_{SUICIDE_ITEM}"
VISIT = "(?:visit|assessment|interview|rating|event)"
# A field's patterns are in order of precedence: a later one is used only if no column matches an earlier one.
PATTERNS = {
    "participant": [
        "participant",
        "(?:participant|patient|subject|subj|pt)(?:id|code|number|no)|(?:record|study)id|patient|subject|pid",
        "id|code",
    ],
    "date": ["date", f"{VISIT}date|date(?:of)?{VISIT}|(?:rated|assessed)on"],
    "note": ["notes?", "comments?"],
    **{scale: [f"(?:total)?{name}(?:total|tot|sum)?(?:score)?"] for scale, name in SCALE_PATTERNS.items()},
    **{f"{scale}_date": [f"{name}{VISIT}?date|date(?:of)?{name}"] for scale, name in SCALE_PATTERNS.items()},
    **{f"{scale}_complete": [f"{name}complete"] for scale, name in SCALE_PATTERNS.items()},
}
ITEMS = {
    scale: [f"{scale}_{number}" for number in range(1, len(definition.items) + definition.extra_item_count + 1)]
    for scale, definition in SCALES.items()
}
FIELDS = (*PATTERNS, *(item for items in ITEMS.values() for item in items))
ANY_FIELD = re.compile(
    "|".join([*SCALE_PATTERNS.values(), "suicide", *(f"(?:{tier})$" for tiers in PATTERNS.values() for tier in tiers)])
)


def find_candidate_columns(header: Sequence[str], choices: Mapping[str, str]) -> dict[str, list[str]]:
    """Return the columns that could hold each field. `choices` sets a field's column, or omits it."""
    candidates = {
        field: [name for name in header if normalize_name(name) == normalize_name(column) != ""]
        for field, column in choices.items()
    }
    chosen_names = {name for names in candidates.values() for name in names}
    unassigned = [(name, _normalize_name(name)) for name in header if name not in chosen_names]
    unassigned = [(name, key) for name, key in unassigned if ANY_FIELD.match(key)][:MAX_RECOGNISED_COLUMNS]

    def find_matches(pattern: str) -> list[str]:
        matches = re.compile(pattern).fullmatch
        return [name for name, key in unassigned if matches(key)]

    for scale, items in ITEMS.items() if unassigned else ():
        item_columns = {
            item: find_matches(f"{SCALE_PATTERNS[scale]}(?:item|q|i)?0?{number}{ITEM_LABEL}")
            for number, item in enumerate(items, 1)
        }
        if not (
            item_columns[items[0]] or candidates.get(items[0])
        ):  # Without item 1, HAMD-17 is the total and not item 17.
            item_columns = {item: names for item, names in item_columns.items() if item == SUICIDE_FIELD}
        if SUICIDE_FIELD in item_columns:
            item_columns[SUICIDE_FIELD] += find_matches(
                f"{SCALE_PATTERNS[scale]}(?:item)?suicid{ITEM_LABEL}|suicideitem"
            )
        candidates = item_columns | candidates
        item_names = {name for names in item_columns.values() for name in names}
        unassigned = [(name, key) for name, key in unassigned if name not in item_names]
    for field, patterns in PATTERNS.items():
        candidates.setdefault(field, next(filter(None, map(find_matches, patterns)), []))
    return {field: names for field, names in candidates.items() if names}


@lru_cache(maxsize=16384)
def _normalize_name(name: str) -> str:
    """Return name's key, without what stands in brackets unless that could make it another measure."""

    def replace_bracket(match: re.Match[str]) -> str:
        prefix = normalize_name(name[: match.start()])
        scale = next(
            (scale for scale, pattern in SCALE_PATTERNS.items() if re.fullmatch(PATTERNS[scale][0], prefix)), None
        )
        if scale:
            notes = map(normalize_name, re.split("[,;]", match[1]))
            return "" if all(map(HARMLESS_NOTES[scale].fullmatch, notes)) else match[0]
        return match[0] if re.search(f"{OTHER_MEASURE}|birth|dob", normalize_name(match[1])) else ""

    return normalize_name(re.sub(r"[(\[](.*?)[)\]]", replace_bracket, name)) if len(name) <= MAX_NAME_LENGTH else ""


def find_unresolved_columns(
    header: Sequence[str], candidates: Mapping[str, list[str]], choices: Mapping[str, str]
) -> dict[str, str]:
    """Return, for each field that has no column, a column that may hold it and would otherwise be dropped."""
    unused = [name for name in header if not any(name in names for names in candidates.values())]
    patterns = {
        scale: f"^{SCALE_PATTERNS[scale]}"
        for scale in SCALES
        if scale not in candidates and ITEMS[scale][0] not in candidates
    }
    patterns |= {} if SUICIDE_FIELD in candidates else {SUICIDE_FIELD: "suicid"}
    return {
        field: name
        for field, pattern in patterns.items()
        for name in reversed(unused)
        if field not in choices and re.search(pattern, normalize_name(name))
    }


def find_identifier_columns(header: Sequence[str], participant_column: str) -> list[str]:
    """Return the other columns that could identify the participant, unless participant_column plainly does."""
    if re.fullmatch(f"participant{ID_SUFFIX}?", normalize_name(participant_column)):
        return []
    return [name for name in header if name != participant_column and ANY_IDENTIFIER.fullmatch(normalize_name(name))]


def find_record_number_column(header: Sequence[str]) -> str | None:
    """Return the column that holds the clinic's own record number, if there is one."""
    return next((name for name in header if re.fullmatch(RECORD_NUMBER, normalize_name(name))), None)


def list_scales(fields: Mapping[str, object]) -> list[str]:
    """Return the scales whose total or items are among fields."""
    return [scale for scale in SCALES if any(name in fields for name in (scale, *ITEMS[scale]))]


def find_missing_columns(header: Sequence[str], choices: Mapping[str, str]) -> list[str]:
    """Return the required fields and the chosen columns that header lacks."""
    candidates = find_candidate_columns(header, choices)
    scales = list_scales(candidates)
    is_present = {
        "participant": "participant" in candidates,
        "date": "date" in candidates or (bool(scales) and all(f"{scale}_date" in candidates for scale in scales)),
        "hamd or ymrs": bool(scales),
    }
    return [column for field, column in choices.items() if column and field not in candidates] + [
        field for field in is_present if not is_present[field] and not choices.get(field)
    ]
