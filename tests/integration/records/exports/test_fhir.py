from fhir.resources.R4B import get_fhir_model_class  # no R4 package; these resources are identical in R4B

from moodline.db.models import Recording, get_utc_now
from moodline_records.fhir import resources
from moodline_records.timeline.schemas import TimelineEntry
from tests.support.factories import create_client, create_staff


def validate_resource(resource):
    get_fhir_model_class(resource["resourceType"]).model_validate(resource)
    return resource


def read_resource(client, path, status=200):
    response = client.get(path)
    assert (response.status_code, response.headers["content-type"]) == (status, "application/fhir+json")
    return validate_resource(response.json())


def search_resources(client, query):
    results = []
    url = f"/fhir/{query}"
    while url:
        bundle = read_resource(client, url)
        results += [entry["resource"] for entry in bundle.get("entry", ())]
        url = next((link["url"] for link in bundle["link"] if link["relation"] == "next"), None)
    return results


def test_fhir_resources_are_valid_and_readable_by_id(home, exported_participant):
    assert read_resource(create_client(home.get_url("records")), "/fhir/metadata")["fhirVersion"] == "4.0.1"
    client = exported_participant.clinician
    results = {kind: search_resources(client, f"{kind}?_count=3") for kind in resources.SEARCH_PARAMETERS}
    assert [len(matches) for matches in results.values()] == [1, 8, 2]
    for kind, matches in results.items():
        assert [read_resource(client, f"/fhir/{kind}/{resource['id']}") for resource in matches] == matches
    assert [observation["valueQuantity"]["value"] for observation in results["Observation"][5:]] == [17, 0, 0]
    assert read_resource(client, f"/fhir/{results['RiskAssessment'][0]['basis'][0]['reference']}")["component"][2][
        "valueQuantity"
    ]

    unassigned_clinician = create_staff(home, "clinician")
    assert search_resources(unassigned_clinician, f"Observation?patient={exported_participant.id}") == []
    read_resource(unassigned_clinician, f"/fhir/Observation/{results['Observation'][0]['id']}", 404)


def test_speech_observation_has_the_prosody_of_the_timeline(exported_participant):
    entry = exported_participant.get_timeline()[0]
    observation = read_resource(exported_participant.clinician, f"/fhir/Observation/speech-{entry['recording_id']}")
    quantities = {part["code"]["coding"][0]["code"]: part.get("valueQuantity") for part in observation["component"]}

    assert quantities["articulation-rate"]["value"] == round(entry["prosody"]["articulation_rate"], 4)
    assert quantities["f0-median"]["code"] == "Hz"
    assert "response-latency" not in quantities
    assert tuple(resources.PROSODY_COMPONENTS) == tuple(entry["prosody"])


def test_observation_search_filters_by_patient_date_and_code(exported_participant):
    for query, expected_count in {
        "date=2026-03-02": 1,
        "date=2026-03": 5,
        "date=gt2026-03-04&date=lt2026-04-10": 3,
        "date=le2026-03-02T22:30:00-05:00": 2,
        "date=2026&code=hamd,ymrs&_sort=-date": 3,
        "date=2025": 0,
        "subject=Patient/nobody": 0,
    }.items():
        assert (
            len(
                search_resources(
                    exported_participant.clinician,
                    f"Observation?patient=Patient/{exported_participant.id}&_count=2&{query}",
                )
            )
            == expected_count
        )
    for query in ("date=soon", "date=9999", "patinet=x", "_cursor=x", "_count=many"):
        assert (
            read_resource(exported_participant.clinician, f"/fhir/Observation?{query}", 400)["resourceType"]
            == "OperationOutcome"
        )


def test_mood_probabilities_map_to_risk_assessment_predictions(exported_participant):
    entry = TimelineEntry(
        **exported_participant.get_timeline()[-1]
        | {"probabilities": {"manic": {"value": 0.4, "low": 0.2, "high": 0.7, "moved": []}}}
    )
    recording = Recording(
        id=entry.recording_id, participant_id=exported_participant.id, started_at=get_utc_now(), utc_offset_s=0
    )
    assert (
        validate_resource(resources.build_risk_assessment(recording, entry, True))["prediction"][0][
            "probabilityDecimal"
        ]
        == 40
    )
