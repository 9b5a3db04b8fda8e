"""The two published rules that turn HamD and YMRS totals into a mood."""

from enum import StrEnum


class LabelRule(StrEnum):
    """A published set of thresholds."""

    GIDEON_2016 = "2016"
    KHORRAM_2018 = "2018"


class Label(StrEnum):
    """A mood state. `excluded` is between the thresholds of the others."""

    EUTHYMIC = "euthymic"
    MANIC = "manic"
    DEPRESSED = "depressed"
    MIXED = "mixed"
    EXCLUDED = "excluded"


def compute_mood_label(hamd: int | None, ymrs: int | None, rule: LabelRule = LabelRule.KHORRAM_2018) -> Label | None:
    """Return the label of a pair of totals under rule, or None if either total is missing."""
    if hamd is None or ymrs is None:
        return None
    if rule is LabelRule.GIDEON_2016:
        if 6 <= hamd <= 10 or 6 <= ymrs <= 10:
            return Label.EXCLUDED
        if hamd > 10:
            return Label.MIXED if ymrs > 10 else Label.DEPRESSED
        return Label.MANIC if ymrs > 10 else Label.EUTHYMIC
    if hamd <= 6 and ymrs <= 6:
        return Label.EUTHYMIC
    if (hamd >= 10) == (ymrs >= 10):
        return Label.EXCLUDED
    return Label.DEPRESSED if hamd >= 10 else Label.MANIC
