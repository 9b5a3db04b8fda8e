"""Snapshots of what users' programs and stored data rely on.

After a deliberate change, run with UPDATE_SNAPSHOTS=1, and give any removal its upgrade step in CHANGELOG.md.
"""

import inspect
import json
import os
import re
from dataclasses import fields
from pathlib import Path

import pytest
import typer
from sqlalchemy import Enum
from sqlalchemy.dialects import postgresql

import moodline
from moodline.audio.options import FrontEnd
from moodline.audio.status import Status
from moodline.db.models import Base, Task
from moodline.domain.audit import Action
from moodline.domain.roles import Role
from moodline.emotion.model import EmotionModel, load_model
from moodline.settings import Settings
from moodline_cli.demo import synthetic
from moodline_cli.main import app
from moodline_ingest.app import create_app as create_ingest_app
from moodline_records.app import create_app as create_records_app
from tests.support.audio_fixtures import generate_wav
from tests.support.factories import make_command_runner

SNAPSHOT_DIRECTORY = Path(__file__).with_name("snapshots")
RECORDING_DIRECTORY = Path(synthetic.__file__).with_name("speech")
PROSE_KEYS = {"description", "summary", "title"}


def load_snapshot(name, actual):
    """Return the stored snapshot, after replacing it with actual if UPDATE_SNAPSHOTS is set."""
    path = SNAPSHOT_DIRECTORY / f"{name}.json"
    if os.environ.get("UPDATE_SNAPSHOTS"):
        lines = (f"{json.dumps(key)}: {json.dumps(value, sort_keys=True)}" for key, value in sorted(actual.items()))
        path.write_text("{\n" + ",\n".join(lines) + "\n}\n")
    return json.loads(path.read_text())


def check_snapshot(name, actual):
    actual = json.loads(json.dumps(actual, default=str))
    assert actual == load_snapshot(name, actual)


def describe_commands(command, path):
    described = {path: [describe_parameter(parameter) for parameter in command.params]}
    for name, subcommand in getattr(command, "commands", {}).items():
        described |= describe_commands(subcommand, f"{path} {name}")
    return described


def describe_parameter(parameter):
    names = "/".join(parameter.opts) if parameter.param_type_name == "option" else "ARGUMENT"
    default = None if names == "--state" else parameter.default  # that one is in the user's home directory
    return " ".join(str(part) for part in (names, parameter.required and "required", default, parameter.envvar) if part)


def inline_schemas(node, schemas, is_properties=False):
    """Return node without prose or class names, neither of which a client depends on."""
    if isinstance(node, list):
        return [inline_schemas(child, schemas) for child in node]
    if not isinstance(node, dict):
        return node
    if "$ref" in node:
        return inline_schemas(schemas[node["$ref"].rpartition("/")[2]], schemas)
    return {
        key: inline_schemas(value, schemas, key == "properties" and not is_properties)
        for key, value in node.items()
        if is_properties or key not in {*PROSE_KEYS, "5XX"}
    }


def list_json_keys(moodline_command, *arguments):
    return sorted(json.loads(moodline_command(*arguments, "--json").stdout.splitlines()[0]))


def test_commands_and_options_are_unchanged():
    check_snapshot("commands", describe_commands(typer.main.get_command(app), "moodline"))


def test_settings_and_their_defaults_are_unchanged():
    defaults = {
        name: "required" if field.is_required() else field.default for name, field in Settings.model_fields.items()
    }
    check_snapshot("settings", defaults)


@pytest.mark.parametrize(("name", "create_app"), [("ingest", create_ingest_app), ("records", create_records_app)])
def test_openapi_operations_are_unchanged(name, create_app):
    document = create_app().openapi()
    operations = {
        f"{path} {method}": inline_schemas(operation, document["components"]["schemas"])
        for path, methods in document["paths"].items()
        for method, operation in methods.items()
    }
    check_snapshot(f"openapi-{name}", operations)


def test_stored_enumerations_are_unchanged():
    enumerations = {"audit_actions": Action, "roles": Role, "statuses": Status, "tasks": Task}
    check_snapshot("enumerations", {name: sorted(values) for name, values in enumerations.items()})


def test_database_columns_are_unchanged():
    columns = {
        str(column): sorted(column.type.enums)
        if isinstance(column.type, Enum)
        else column.type.compile(postgresql.dialect())
        for table in Base.metadata.sorted_tables
        for column in table.columns
    }
    check_snapshot("columns", columns)


def test_documented_python_names_are_unchanged():
    functions = (moodline.analyze, load_model, EmotionModel.predict)
    names = {
        function.__qualname__: [function.__module__, *inspect.signature(function).parameters] for function in functions
    }
    names |= {
        cls.__name__: [cls.__module__, *(field.name for field in fields(cls))] for cls in (moodline.Analysis, FrontEnd)
    }
    check_snapshot("python", names)


def test_json_keys_are_unchanged(tmp_path):
    run_command = make_command_runner(tmp_path, is_isolated=True)
    (tmp_path / "call.wav").write_bytes(generate_wav())
    (tmp_path / "cohort.csv").write_text(
        "participant,recorded_at,kind,device,file,hamd,ymrs\nP,2026-03-02T10:00:00-05:00,assessment,One,call.wav,3,1"
    )
    (tmp_path / "ratings.csv").write_text("participant,date,hamd,ymrs\nP,2026-03-02,3,1")
    commands = ["analyze call.wav", "assessments check ratings.csv", "mood replay cohort.csv"]
    check_snapshot("json-keys", {command: list_json_keys(run_command, *command.split()) for command in commands})


def test_metric_names_are_unchanged():
    source_files = [path for package in moodline.__path__ for path in Path(package).rglob("*.py")]
    source = "".join(path.read_text() for path in source_files)
    names = re.findall(r'(?:Counter|Histogram|Family)\(\s*"moodline_(\w+)"|_gauge\(\s*"(\w+)"', source)
    check_snapshot("metrics", {"names": sorted(f"moodline_{first or second}" for first, second in names)})


def test_measurements_of_fixed_recordings_are_unchanged():
    actual = {}
    for name in ("john-even", "cori-high", "ljspeech-low"):
        analysis = moodline.analyze(RECORDING_DIRECTORY / f"{name}.opus")
        actual |= {f"{name} {key}": getattr(analysis, key) for key in ("duration_s", "rms", "activation", "valence")}
        actual |= {f"{name} {key}": analysis.rhythm[key] for key in ("centroid.mean", "imf1_hz_mean.mean")}
    # The model's integer arithmetic differs slightly between processors.
    assert actual == pytest.approx(load_snapshot("measurements", actual), abs=0.01)
