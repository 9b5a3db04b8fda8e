"""Converts between an assessment and its form's fields, which keep the typed text even if it is invalid."""

from typing import Any

from pydantic import ValidationError

from moodline.assessments.tables.columns import ITEMS, SCALES, SUICIDE_FIELD
from moodline.infra.web.errors import ApiError, build_validation_error
from moodline_records.assessments.schemas import AssessmentCreate, AssessmentOut

Fields = dict[str, str]
LABELS = {"date": "Date", "note": "Note", "suicide_item": "HamD suicide item"} | {
    name: f"{scale.name} total" for name, scale in SCALES.items()
}
LABELS |= {
    item: f"{SCALES[name].name} item {parse_number}"
    for name in SCALES
    for parse_number, item in enumerate(ITEMS[name], 1)
}


def build_form_fields(assessment: AssessmentOut | None) -> Fields:
    """Return the fields that display assessment, or empty fields for None."""
    values: dict[str, Any] = assessment.model_dump() if assessment else {}
    if values.get("hamd_items") or values.get("suicide_item") == "not recorded":
        values["suicide_item"] = None
    for name in SCALES:
        items = values.get(f"{name}_items")
        if items:
            # The total is computed from the items.
            values |= {name: None} | dict(zip(ITEMS[name], items, strict=False))
    return {name: "" if values.get(name) is None else str(values[name]) for name in LABELS}


def parse_form(fields: Fields) -> AssessmentCreate:
    """Return the assessment in fields. Raise ApiError 422, naming the field, if it is invalid."""

    def parse_number(name: str) -> int | None:
        if fields[name] and not (fields[name].isdecimal() and len(fields[name]) < 4):
            raise ApiError(422, "invalid", f"{LABELS[name]} must be a whole number, or blank.")
        return int(fields[name]) if fields[name] else None

    values: dict[str, Any] = {"date": fields["date"], "note": fields["note"] or None}
    for name, scale in SCALES.items():
        items = [parse_number(item) for item in ITEMS[name]]
        count = len(scale.items)
        items = items if any(fields[item] for item in ITEMS[name][count:]) else items[:count]
        values |= {name: parse_number(name), f"{name}_items": items if any(map(fields.get, ITEMS[name])) else None}
    values["suicide_item"] = parse_number("suicide_item")
    typed_items = [item for item in ITEMS["hamd"] if fields[item]]
    if typed_items == [SUICIDE_FIELD] and values["hamd"] is not None and values["suicide_item"] is None:
        values |= {"hamd_items": None, "suicide_item": parse_number(SUICIDE_FIELD)}
    try:
        return AssessmentCreate(**values)
    except ValidationError as error:
        raise ApiError(422, "invalid", str(build_validation_error(error.errors())).removeprefix("body: ")) from None


def merge_edits(base: Fields, saved: Fields, submitted: Fields) -> tuple[Fields, list[str]]:
    """Merge two concurrent edits of base. Return the fields, and a description of each saved change.

    Where both edits changed a field, the submitted value is kept.
    """
    fields = dict(submitted)
    changes = []
    for name in (name for name in LABELS if base[name] != saved[name] != submitted[name]):
        description = f"{LABELS[name]}: they entered {saved[name] or 'nothing'}"
        if submitted[name] == base[name]:
            fields[name] = saved[name]
            changes.append(f"{description}, which is filled in below.")
        elif name == "note":
            fields[name] = f"{saved[name]}\n{submitted[name]}".strip()
            changes.append("Note: theirs now stands above yours.")
        else:
            changes.append(f"{description}, and you {submitted[name] or 'nothing'}. Yours is below.")
    return fields, changes
