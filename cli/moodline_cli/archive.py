"""Imports a cohort's calls and ratings into the platform, through the routes that devices and staff use."""

import csv
import hashlib
import io
import shutil
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import UTC, date, datetime
from pathlib import Path
from typing import Any
from zoneinfo import ZoneInfo

from moodline.client.api import ApiClient
from moodline.client.device import ENROLMENT_FILE, DeviceClient
from moodline.client.outbox import SENT
from moodline.errors import MoodlineError
from moodline.files import read_json
from moodline.mood.cohort import CohortCall
from moodline.mood.history import is_plausible_start
from moodline.progress import Progress

SCOPES = ("assessment_calls", "personal_calls", "annotation", "research")


def _find_start(call: CohortCall) -> datetime:
    """Return the time by which the platform judges a call's consent: now, if its own is impossible."""
    current_time = datetime.now(UTC)
    return min(call.recorded_at, current_time) if is_plausible_start(call.recorded_at) else current_time


def _covers_call(period: dict[str, Any], call: CohortCall) -> bool:
    start = _find_start(call)
    has_begun = not period["effective_from"] or datetime.fromisoformat(period["effective_from"]) <= start
    return has_begun and (not period["withdrawn_at"] or start < datetime.fromisoformat(period["withdrawn_at"]))


@dataclass
class ArchiveImporter:
    """Imports calls as a coordinator, and their ratings as a clinician."""

    coordinator: ApiClient
    clinician: ApiClient | None
    directory: Path
    """Holds each temporary device until its calls are sent, so that an interrupted import keeps one baseline."""
    consent: Sequence[str]
    """The scopes to grant to participants who have to be created."""
    ingest_url: str | None = None
    synthetic: bool = False
    consent_from: date | None = None
    """When they agreed to `consent`. By default, a new participant's consent covers their first call."""
    keep_enrolled: bool = False
    """Whether the devices stay enrolled afterwards."""
    paths: dict[str, str] = field(default_factory=dict)
    zones: dict[str, ZoneInfo | None] = field(default_factory=dict)

    def send_calls(self, calls: Sequence[CohortCall], progress: Progress) -> int:
        """Import calls, and return how many were new. Consent is checked before any call is sent."""
        unknown = set(self.consent) - set(SCOPES)
        if unknown:
            raise MoodlineError(f"{min(unknown)} is not a scope of consent: choose from {', '.join(SCOPES)}.")
        if not self.clinician and any(call.rating for call in calls):
            raise MoodlineError("The table has ratings, which only a clinician may enter. Give --clinician-token.")
        self._register_participants(calls)
        self._enter_ratings(calls)
        recordings_by_code = (
            (code, self.coordinator.iterate_items(f"{path}/recordings")) for code, path in self.paths.items()
        )
        existing_calls = {
            (code, datetime.fromisoformat(recording["started_at"]))
            for code, recordings in recordings_by_code
            for recording in recordings
        }
        calls_by_device = defaultdict(list)
        sent_count = 0
        for call in sorted(calls, key=lambda call: call.recorded_at):
            if (call.participant, call.recorded_at) not in existing_calls:
                calls_by_device[call.participant, call.device].append(call)
        for (code, device), device_calls in calls_by_device.items():
            client = self._get_device(self.paths[code], device)
            for call in device_calls:
                client.queue_recording(call.path, call.kind, call.recorded_at)
                for entry, state in client.send_queued():
                    if state != SENT:
                        raise MoodlineError(
                            f"{entry.source} was not accepted. {entry.message} Run this again to resume."
                        )
                sent_count += 1
                progress("Sending calls", sent_count, sum(map(len, calls_by_device.values())))
            self._finish_device(self.paths[code], client)
        return sent_count

    def _register_participants(self, calls: Sequence[CohortCall]) -> None:
        participants_by_code = {
            participant["code"].casefold(): participant
            for participant in self.coordinator.iterate_items("/v1/participants")
        }
        calls_by_code = defaultdict(list)
        for call in calls:
            calls_by_code[call.participant].append(call)
        for code, participant_calls in calls_by_code.items():
            self._check_consent(participant_calls, participants_by_code.get(code.casefold()))
        team = [self.clinician.request_json("GET", "/v1/me")["name"]] if self.clinician else []
        for code, participant_calls in calls_by_code.items():
            participant = participants_by_code.get(code.casefold())
            effective_from = self.consent_from
            scopes = self.consent
            if participant is None:
                body = {"code": code, "care_team": team, "synthetic": self.synthetic}
                participant = self.coordinator.request_json("POST", "/v1/participants", body)
                effective_from = effective_from or min(map(_find_start, participant_calls))
            else:
                scopes = self._list_scopes_to_redate(participant)
            self.paths[code] = f"/v1/participants/{participant['id']}"
            self.zones[code] = ZoneInfo(participant["time_zone"]) if participant["time_zone"] else None
            for scope in scopes:
                body = {"effective_from": effective_from and effective_from.isoformat()}
                self.coordinator.request_json("PUT", f"{self.paths[code]}/consents/{scope}", body)

    def _list_periods(self, participant: dict[str, Any]) -> list[dict[str, Any]]:
        return list(self.coordinator.iterate_items(f"/v1/participants/{participant['id']}/consents"))

    def _list_scopes_to_redate(self, participant: dict[str, Any]) -> list[str]:
        """An import never renews a consent, nor extends one over a period in which it was withdrawn."""
        if not self.consent_from:
            return []
        periods = self._list_periods(participant)
        withdrawn_scopes = {period["scope"] for period in periods if period["withdrawn_at"]}
        return sorted({period["scope"] for period in periods}.intersection(self.consent) - withdrawn_scopes)

    def _check_consent(self, calls: Sequence[CohortCall], participant: dict[str, Any] | None) -> None:
        """Raise MoodlineError if consent would not cover one of a participant's calls."""
        periods = self._list_periods(participant) if participant else []
        current_scopes = (
            {period["scope"] for period in periods if not period["withdrawn_at"]} if participant else self.consent
        )
        dated_scopes = self._list_scopes_to_redate(participant) if participant else self.consent
        for call in calls:
            scope = f"{call.kind}_calls"
            if scope not in current_scopes:
                advice = (
                    "Record it first." if participant else f"They are new: if they consented, give --consent {scope}."
                )
                raise MoodlineError(f"{call.participant} has no consent on record for {scope}. {advice}")
            if scope in dated_scopes:
                is_covered = not self.consent_from or self.consent_from <= _find_start(call).date()
            else:
                is_covered = any(_covers_call(period, call) for period in periods if period["scope"] == scope)
            if not is_covered:
                raise MoodlineError(
                    f"{call.name} was recorded when the consent of {call.participant} to {scope} was not in effect. "
                    f"If they had agreed by then, give --consent {scope} --consent-from DATE."
                )

    def _enter_ratings(self, calls: Sequence[CohortCall]) -> None:
        """Import each participant's ratings as a table, so that they count as history and page nobody."""
        rows_by_code = defaultdict(list)
        for call in calls:
            rating = call.rating
            if rating:
                day = call.recorded_at.astimezone(self.zones[call.participant] or call.recorded_at.tzinfo).date()
                rows_by_code[call.participant].append([call.participant, day, rating.hamd, rating.ymrs])
        for code, rows in rows_by_code.items():
            assert self.clinician
            table = io.StringIO()
            csv.writer(table).writerows([["participant", "date", "hamd", "ymrs"], *rows])
            try:
                self.clinician.request_json("POST", "/v1/assessment-imports", content=table.getvalue())
            except MoodlineError as error:
                raise MoodlineError(f"The ratings of {code} were rejected. {error}") from None

    def _get_device(self, participant_path: str, device: str) -> DeviceClient:
        directory = self.directory / hashlib.sha256(f"{participant_path} {device}".encode()).hexdigest()[:16]
        if (directory / ENROLMENT_FILE).exists():
            client = DeviceClient(directory)
            if self.ingest_url:
                client.set_url(self.ingest_url)
            return client
        # The device of an earlier import, if there was one, so that its baseline continues.
        devices = self.coordinator.iterate_items(f"{participant_path}/devices", order="descending")
        revoked_ids = (
            row["id"] for row in devices if row["revoked_at"] and row["model"].casefold() == device.casefold()
        )
        issued = self.coordinator.request_json(
            "POST", f"{participant_path}/enrolment-codes", {"device_id": next(revoked_ids, None)}
        )
        return DeviceClient.enrol_device(directory, self.ingest_url or issued["ingest_url"], issued["code"], device)

    def _finish_device(self, participant_path: str, client: DeviceClient) -> None:
        if self.keep_enrolled:
            client.send_heartbeat()
            return
        device_id = read_json(client.outbox.directory / ENROLMENT_FILE)["device_id"]
        self.coordinator.request_json(
            "DELETE", f"{participant_path}/devices/{device_id}"
        )  # or it would raise `no_heartbeat`
        shutil.rmtree(client.outbox.directory)
