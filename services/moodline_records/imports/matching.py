"""Matches the identifiers in a table to the caller's participants."""

from collections import defaultdict
from functools import cached_property
from uuid import UUID
from zoneinfo import ZoneInfo

from sqlalchemy import select
from sqlalchemy.orm import Session

from moodline.db.models import Participant
from moodline.infra.crypto.field_encryption import decrypt_field
from moodline.tabular import normalize_name
from moodline_records.auth.principal import Principal


def _normalize_record_number(text: str) -> str:
    return normalize_name(text).lstrip("0")


class ParticipantDirectory:
    """The participants that a principal can see, indexed by code and record number."""

    def __init__(self, db: Session, principal: Principal) -> None:
        self.codes_by_unpadded_code: dict[str, list[str]] = defaultdict(list)
        for code in db.scalars(select(Participant.code)):
            self.codes_by_unpadded_code[code.casefold().lstrip("0")].append(code.casefold())
        visible = db.scalars(select(Participant).where(principal.visible_participants))
        self.participants_by_code = {participant.code.casefold(): participant for participant in visible}

    def find_participant(self, written_code: str) -> Participant | None:
        """Match in any case. A spreadsheet drops leading zeros, so 7 matches 007 if that is unambiguous."""
        code = written_code.casefold()
        similar = self.codes_by_unpadded_code.get(code.lstrip("0"), [])
        is_unpadded = len(similar) == 1 and code.isdecimal() and len(similar[0]) > len(code)
        return self.participants_by_code.get(similar[0] if is_unpadded else code)

    def find_zone(self, written_code: str) -> ZoneInfo | None:
        """Return the time zone of the participant with this code, or None."""
        participant = self.find_participant(written_code)
        return ZoneInfo(participant.time_zone) if participant and participant.time_zone else None

    @cached_property
    def record_numbers(self) -> dict[UUID, str]:
        """Each participant's normalized record number, by participant id."""
        return {
            participant.id: _normalize_record_number(decrypt_field(participant.sealed_record_number) or "")
            for participant in self.participants_by_code.values()
            if participant.sealed_record_number
        }

    @cached_property
    def known_record_numbers(self) -> set[str]:
        """The normalized record numbers of all visible participants."""
        return set(self.record_numbers.values())

    def describe_mismatch(self, participant: Participant, written_number: str | None) -> str | None:
        """Return why the record number on a row contradicts the participant whom its code names, or None."""
        if not written_number:
            return None
        number = _normalize_record_number(written_number)
        stored_number = self.record_numbers.get(participant.id)
        if number == stored_number:
            return None
        if number in self.known_record_numbers:
            return f"its code is {participant.code}, but its record number is another participant's."
        is_code = self.find_participant(written_number) is participant
        return f"its record number is not that of {participant.code}." if stored_number and not is_code else None
