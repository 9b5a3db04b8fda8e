"""Parses time zone names."""

from functools import cache
from zoneinfo import ZoneInfo, available_timezones

list_time_zones = cache(available_timezones)


def parse_time_zone(name: str) -> ZoneInfo:
    """Return the IANA time zone of this exact name, or raise ValueError."""
    if name not in list_time_zones():
        raise ValueError("give an IANA time zone, such as America/Detroit")
    return ZoneInfo(name)
