"""Participants, ratings and scores as FHIR R4. No LOINC code could be confirmed, so the codes are local."""

from importlib.metadata import version
from typing import Any

from fastapi.responses import JSONResponse

from moodline.db.models import Assessment, Recording, get_utc_now
from moodline.infra.web.errors import ApiError
from moodline.settings import get_settings
from moodline_records.participants.schemas import ParticipantOut
from moodline_records.timeline.schemas import TimelineEntry

Resource = dict[str, Any]
CODES = {
    "hamd": "HamD-17 total",
    "ymrs": "YMRS total",
    "speech": "Emotion and mood in the speech of one call",
    "activation": "Activation, -1 to 1",
    "valence": "Valence, -1 to 1",
    "mood-score": "SDs from the person's usual calls; positive is towards mania",
    "articulation-rate": "Articulation rate, in syllables a second",
    "pause-median": "Median pause within a turn",
    "pause-sd": "SD of the pauses within a turn",
    "pause-ratio": "Fraction of the time in turns that is pauses",
    "f0-median": "Median pitch",
    "f0-range": "Pitch range from the 10th to the 90th percentile, in semitones",
    "response-latency": "Median time from the end of the other talker's turn to the reply",
    "speaking-share": "The participant's fraction of both talkers' speech",
    "manic": "A manic state",
    "depressed": "A depressed state",
}
# For each field of Prosody, its code and its UCUM unit.
PROSODY_COMPONENTS = {
    "articulation_rate": ("articulation-rate", "{syllables}/s"),
    "pause_median_s": ("pause-median", "s"),
    "pause_sd_s": ("pause-sd", "s"),
    "pause_ratio": ("pause-ratio", "1"),
    "f0_median_hz": ("f0-median", "Hz"),
    "f0_range_st": ("f0-range", "{semitones}"),
    "response_latency_s": ("response-latency", "s"),
    "speaking_share": ("speaking-share", "1"),
}
UCUM = "http://unitsofmeasure.org"
SEARCH_PARAMETERS = {
    "Patient": {"_id": "token", "identifier": "token"},
    "Observation": {"patient": "reference", "subject": "reference", "date": "date", "code": "token"},
    "RiskAssessment": {"patient": "reference", "subject": "reference", "date": "date"},
}
DISCLAIMER = (
    "From speech alone, and not clinically validated. It supports a clinician's judgement and diagnoses nothing."
)
ISSUE_CODES = {
    401: "login",
    403: "forbidden",
    404: "not-found",
    405: "not-supported",
    429: "throttled",
    503: "transient",
}


class FhirResponse(JSONResponse):
    """A JSON response with FHIR's media type."""

    media_type = "application/fhir+json"


def get_base_url() -> str:
    """Return the FHIR server's base URL."""
    return f"{get_settings().get_required('public_url').rstrip('/')}/fhir"


def _build_concept(code: str) -> Resource:
    return {
        "coding": [{"system": f"{get_base_url()}/codes", "code": code, "display": CODES[code]}],
        "text": CODES[code],
    }


def _build_resource(kind: str, id: object, is_synthetic: bool, **content: object) -> Resource:
    test_data = {"security": [{"system": "http://terminology.hl7.org/CodeSystem/v3-ActReason", "code": "HTEST"}]}
    content["meta"] = test_data if is_synthetic else None
    return {"resourceType": kind, "id": str(id)} | {name: value for name, value in content.items() if value}


def build_patient(participant: ParticipantOut) -> Resource:
    """Return the participant as a Patient."""
    values = {"participant-code": participant.code, "record-number": participant.record_number}
    identifiers = [{"system": f"{get_base_url()}/{kind}", "value": value} for kind, value in values.items() if value]
    return _build_resource(
        "Patient",
        participant.id,
        participant.synthetic,
        identifier=identifiers,
        name=participant.name and [{"text": participant.name}],
    )


def build_rating_observation(assessment: Assessment, scale: str, is_synthetic: bool) -> Resource:
    """Return one scale's total as an Observation."""
    category = {"system": "http://terminology.hl7.org/CodeSystem/observation-category", "code": "survey"}
    return _build_resource(
        "Observation",
        f"{scale}-{assessment.id}",
        is_synthetic,
        status="final" if assessment.version == 1 else "amended",
        category=[{"coding": [category]}],
        code=_build_concept(scale),
        subject={"reference": f"Patient/{assessment.participant_id}"},
        effectiveDateTime=assessment.date.isoformat(),
        issued=assessment.entered_at.isoformat(),
        valueQuantity={"value": getattr(assessment, scale), "system": UCUM, "code": "{score}"},
    )


def _build_call_fields(recording: Recording, call: TimelineEntry) -> Resource:
    return {
        "status": "entered-in-error" if recording.excluded else "final",
        "subject": {"reference": f"Patient/{recording.participant_id}"},
        "method": {"text": f"Moodline emotion model {call.model_version}, pipeline {call.pipeline_version}"},
    }


def build_speech_observation(recording: Recording, call: TimelineEntry, is_synthetic: bool) -> Resource:
    """Return a call's activation, valence, mood score and measured prosody as an Observation."""
    values = {"activation": call.activation, "valence": call.valence, "mood-score": call.score}
    values = values if call.is_counted else dict.fromkeys(values)
    absent_reason = {"dataAbsentReason": {"text": call.message or call.reason}}
    components = [
        {"code": _build_concept(code)}
        | (absent_reason if value is None else {"valueQuantity": {"value": round(value, 4)}})
        for code, value in values.items()
    ]
    for name, (code, unit) in PROSODY_COMPONENTS.items():
        value = getattr(call.prosody, name, None)
        if call.is_counted and value is not None:
            quantity = {"value": round(value, 4), "system": UCUM, "code": unit}
            components.append({"code": _build_concept(code), "valueQuantity": quantity})
    return _build_resource(
        "Observation",
        f"speech-{recording.id}",
        is_synthetic,
        **_build_call_fields(recording, call),
        code=_build_concept("speech"),
        effectiveDateTime=recording.get_local_start(None).isoformat(),
        component=components,
        note=[{"text": DISCLAIMER}],
    )


def build_risk_assessment(recording: Recording, call: TimelineEntry, is_synthetic: bool) -> Resource:
    """Return a call as a RiskAssessment, with predictions only from a validated mood model."""
    predictions = [
        {
            "outcome": _build_concept(task),
            "probabilityDecimal": round(100 * probability.value, 1),
            "rationale": (
                f"In per cent. The 90 % interval is {100 * probability.low:.0f} to {100 * probability.high:.0f}."
            ),
        }
        for task, probability in (call.probabilities or {}).items()
    ]
    score_note = f"The mood score is {call.score:+.1f} SD from the person's usual calls; positive is towards mania."
    return _build_resource(
        "RiskAssessment",
        f"risk-{recording.id}",
        is_synthetic,
        **_build_call_fields(recording, call),
        occurrenceDateTime=recording.get_local_start(None).isoformat(),
        basis=[{"reference": f"Observation/speech-{recording.id}"}],
        prediction=predictions,
        note=[{"text": score_note}, {"text": DISCLAIMER}],
    )


def build_bundle(resources: list[Resource], links: dict[str, str | None]) -> Resource:
    """Return a searchset Bundle. links maps each relation to its URL, or to None."""
    entries = [
        {
            "fullUrl": f"{get_base_url()}/{resource['resourceType']}/{resource['id']}",
            "resource": resource,
            "search": {"mode": "match"},
        }
        for resource in resources
    ]
    link = [{"relation": relation, "url": url} for relation, url in links.items() if url]
    return {"resourceType": "Bundle", "type": "searchset", "link": link} | ({"entry": entries} if entries else {})


def build_capability_statement() -> Resource:
    """Return the server's CapabilityStatement."""
    resources = [
        {
            "type": kind,
            "interaction": [{"code": "read"}, {"code": "search-type"}],
            "searchParam": [{"name": name, "type": type} for name, type in parameters.items()],
        }
        for kind, parameters in SEARCH_PARAMETERS.items()
    ]
    return {
        "resourceType": "CapabilityStatement",
        "status": "active",
        "date": get_utc_now().date().isoformat(),
        "kind": "instance",
        "software": {"name": "Moodline", "version": version("moodline")},
        "implementation": {"description": "Read-only", "url": get_base_url()},
        "fhirVersion": "4.0.1",
        "format": ["json"],
        "rest": [{"mode": "server", "security": {"description": "A clinician's bearer token."}, "resource": resources}],
    }


def build_operation_outcome(error: ApiError) -> FhirResponse:
    """Return error as an OperationOutcome response."""
    code = ISSUE_CODES.get(error.status, "exception" if error.status >= 500 else "invalid")
    issue = {"severity": "error", "code": code, "diagnostics": str(error)}
    status = 400 if error.status == 422 else error.status
    return FhirResponse({"resourceType": "OperationOutcome", "issue": [issue]}, status, error.headers)
