"""Jinja filters that format dates, times and numbers."""

from datetime import date, datetime

from moodline.db.models import get_utc_now

DASH = "\N{EN DASH}"


def format_date(value: date) -> str:
    """Return a date such as "3 Mar 2026"."""
    return f"{value.day} {value:%b %Y}"


def format_time(value: datetime) -> str:
    """Return a time such as "3 Mar 2026, 14:30 UTC"."""
    return f"{format_date(value)}, {value:%H:%M %Z}"


def format_age(value: datetime) -> str:
    """Return "Today", "Yesterday", or the number of days ago."""
    days = (get_utc_now().astimezone(value.tzinfo).date() - value.date()).days
    return "Today" if days <= 0 else "Yesterday" if days == 1 else f"{days} days ago"


def format_optional(value: object) -> object:
    """Return value, or a dash for None."""
    return DASH if value is None else value


def format_decimal(value: object, decimal_places: int = 2, sign: str = "") -> str:
    """Return a number with a typographic minus sign, or a dash for anything else."""
    return (
        f"{value:{sign}z.{decimal_places}f}".replace("-", "\N{MINUS SIGN}") if isinstance(value, int | float) else DASH
    )


def format_signed(value: float | None, decimal_places: int = 1) -> str:
    """Return a number with its sign, even if it is positive."""
    return format_decimal(value, decimal_places, "+")


def format_percent(fraction: float | None, decimal_places: int = 0) -> str:
    """Return a fraction as a percentage, or a dash for None."""
    return DASH if fraction is None else f"{100 * fraction:.{decimal_places}f} %"


def format_sentence(clauses: list[str]) -> str:
    """Return clauses as one sentence. Jinja's `capitalize` would lower the case of units such as Hz."""
    text = "; ".join(clauses)
    return text[:1].upper() + text[1:]


FILTERS = {
    "sentence": format_sentence,
    "day": format_date,
    "minute": format_time,
    "ago": format_age,
    "or_dash": format_optional,
    "decimals": format_decimal,
    "signed": format_signed,
    "percent": format_percent,
}
