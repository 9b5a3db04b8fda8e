"""Resolves each date cell of a table to a day."""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import date, time, timedelta, tzinfo
from typing import Self

from moodline.assessments.scales import ScaleError, check_day
from moodline.tabular.dates import DateOrder, find_possible_orders, parse_date_readings, parse_instant


@dataclass(frozen=True)
class DayParser:
    """Parses dates under the orders of day, month and year that are consistent with a whole table."""

    orders: set[DateOrder]
    may_be_swapped: bool
    """Excel converts the dates that fit its own order, swapping day and month, and leaves the others as text."""

    @classmethod
    def from_texts(cls, texts: Collection[str], order: DateOrder | None, *, is_workbook: bool) -> Self:
        """Return the parser for a table whose distinct date cells are texts."""
        if order:
            return cls({order}, may_be_swapped=False)
        orders = find_possible_orders(texts)
        excel_days = [
            day for text in texts if is_workbook and "T00:00" in text for day in parse_date_readings(text).values()
        ]
        return cls(orders, bool(excel_days) and len(orders) == 1 and all(day.day <= 12 for day in excel_days))

    def parse_day(self, text: str, zone: tzinfo | None, *, is_utc: bool = False) -> date:
        """Return the participant's date, for one who lives in zone. Raise ScaleError if text is wrong or ambiguous."""
        written_day = self._parse_written_day(text)
        instant = parse_instant(text, written_day, is_utc=is_utc)
        if instant is None or (zone is None and instant.utcoffset() != timedelta()):
            return check_day(written_day)
        if zone is None:
            raise ScaleError(
                f"the time {text!r} is in UTC, and the participant's time zone is not known. "
                "Set their time zone, or write the local date."
            )
        local_day = instant.astimezone(zone).date() if 1990 <= written_day.year < 9999 else written_day
        if local_day != written_day and instant.time() == time():
            raise ScaleError(
                f"{text!r} could be a plain date, or a time on {local_day} for them. Write the local date."
            )
        return check_day(local_day)

    def _parse_written_day(self, text: str) -> date:
        days_by_order = parse_date_readings(text)
        if not days_by_order:
            raise ScaleError(f"the date {text[:100]!r} is not a day. Write it as YYYY-MM-DD.")
        days = {days_by_order[order] for order in self.orders if order in days_by_order}
        if len(days_by_order) == len(DateOrder) and len(set(days_by_order.values())) == 1:
            days = set(days_by_order.values())
        if not days:
            raise ScaleError(f"the date {text!r} is in another order than other rows, or than the one given.")
        if len(days) > 1:
            alternatives = " or ".join(f"{day.day} {day:%B %Y}" for day in sorted(days))
            raise ScaleError(f"the date {text!r} could be {alternatives}. Say which comes first, or write YYYY-MM-DD.")
        (day,) = days
        if self.may_be_swapped and "T00:00" in text and day.day != day.month:
            raise ScaleError(f"Excel may have swapped the day and month of {day}: it left other dates as text.")
        return day
