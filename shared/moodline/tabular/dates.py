"""Parses dates as people write them. The order of day and month is determined for a whole table."""

import re
from collections.abc import Iterable
from contextlib import suppress
from datetime import date, datetime, time, timedelta, timezone
from enum import StrEnum
from functools import lru_cache

MONTHS = "january february march april may june july august september october november december".split()  # noqa: SIM905
TIME = r"[t\s,]\s*\d{1,2}:\d\d.*$"
FILLER = r"\b(mon|tue|wed|thu|fri|sat|sun)[a-z]*|\bof\b|(?<=\d)(st|nd|rd|th)\b"
CLOCK_TIME = re.compile(
    r"(?P<hour>\d{1,2}):(?P<minute>\d\d)(?::\d\d(?:[.,]\d+)?)?\s*(?:(?P<half>[ap])\.?m\.?)?\s*"
    r"(?P<utc>z\b|\(?(?:utc|gmt)\)?)?\s*(?:(?P<sign>[+-])(?P<offset_hours>[01]?\d):?(?P<offset_minutes>[0-5]\d)?)?"
)
EXCEL_EPOCH = date(1899, 12, 30)
MAX_DATE_LENGTH = 100


class DateOrder(StrEnum):
    """The order of the parts of a date."""

    DAY_FIRST = "dmy"
    MONTH_FIRST = "mdy"
    YEAR_FIRST = "ymd"


@lru_cache(maxsize=16384)
def parse_date_readings(text: str) -> dict[DateOrder, date]:
    """Return the date that text denotes under each order in which it is valid."""
    if len(text) > MAX_DATE_LENGTH:
        return {}
    text = re.sub(FILLER, " ", re.sub(TIME, "", text.lower())).strip()
    serial = re.fullmatch(r"(\d{5})([.,]\d+)?", text)
    if serial:
        return dict.fromkeys(DateOrder, EXCEL_EPOCH + timedelta(int(serial[1])))
    parts = [text[:4], text[4:6], text[6:]] if re.fullmatch(r"\d{8}", text) else re.findall(r"\d+|[^\W\d_]+", text)
    if len(parts) != 3:
        return {}
    if len(parts[0]) == 4 and parts[0].isdecimal():
        evident_order = DateOrder.YEAR_FIRST
    elif not (parts[0] + parts[1]).isdecimal():
        evident_order = DateOrder.DAY_FIRST if parts[0].isdecimal() else DateOrder.MONTH_FIRST
    else:
        orders = list(DateOrder) if "-" in text and len(parts[2]) == 2 else [DateOrder.DAY_FIRST, DateOrder.MONTH_FIRST]
        days = {order: _build_date(parts, order) for order in orders}
        return {order: day for order, day in days.items() if day}
    day = _build_date(parts, evident_order)
    return dict.fromkeys(DateOrder, day) if day else {}


def _build_date(parts: list[str], order: DateOrder) -> date | None:
    day, month, year = (parts[order.index(letter)] for letter in "dmy")
    month_numbers = [number for number, name in enumerate(MONTHS, 1) if len(month) >= 3 and name.startswith(month)]
    with suppress(ValueError, OverflowError):
        century = {2: 2000 if int(year) < 69 else 1900, 4: 0}.get(len(year))
        return (
            None
            if century is None
            else date(century + int(year), month_numbers[0] if month_numbers else int(month), int(day))
        )
    return None


def parse_instant(text: str, day: date, *, is_utc: bool = False) -> datetime | None:
    """Return the moment on day that text states with a UTC offset, or None if it has no time or no offset."""
    match = CLOCK_TIME.search(text.lower())
    if not match or not (match["utc"] or match["sign"] or is_utc):
        return None
    hour = int(match["hour"]) % 12 + 12 * (match["half"] == "p") if match["half"] else int(match["hour"])
    offset = timedelta(hours=int(match["offset_hours"] or 0), minutes=int(match["offset_minutes"] or 0))
    zone = timezone(-offset if match["sign"] == "-" else offset)
    return datetime.combine(day, time(), zone) + timedelta(hours=hour, minutes=int(match["minute"]))


def find_possible_orders(texts: Iterable[str]) -> set[DateOrder]:
    """Return the orders under which every parsable text is a date; empty if they conflict."""
    return set(DateOrder).intersection(*filter(None, map(parse_date_readings, set(texts))))
