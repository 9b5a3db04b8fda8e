import io
import ssl
from pathlib import Path

import psycopg2
import pytest
import urllib3
from minio import Minio, S3Error
from redis import ConnectionError as RedisConnectionError

from moodline.db.engine import open_transaction
from moodline.db.models import Recording
from moodline.errors import MoodlineError
from moodline.infra.jobs import broker
from moodline.settings import get_settings
from moodline_cli.services import SERVICES
from tests.support.factories import create_client, parse_error, run_replica


def is_denied(home, service, statement):
    connection = psycopg2.connect(home.get_environment(service)["MOODLINE_DATABASE_URL"])
    try:
        connection.cursor().execute(statement)
    except psycopg2.errors.InsufficientPrivilege:
        return True
    finally:
        connection.close()
    return False


@pytest.mark.parametrize("service", ["ingest", "records"])
def test_web_service_credentials_cannot_read_recordings(home, device, service):
    environment = home.get_environment(service)
    recording_id = device.upload_audio(b"a call")
    with open_transaction() as db:
        name = db.get(Recording, recording_id).object_name
    pool = urllib3.PoolManager(ca_certs=environment["MOODLINE_CA_FILE"])
    store = Minio(
        environment["MOODLINE_S3_URL"][8:],
        environment["MOODLINE_S3_ACCESS_KEY"],
        environment["MOODLINE_S3_SECRET_KEY"],
        region="us-east-1",
        http_client=pool,
    )
    for operation in (store.get_object, store.remove_object):
        with pytest.raises(S3Error, match="AccessDenied"):
            operation("moodline", name)
    with pytest.raises(S3Error, match="AccessDenied"):
        store.put_object("moodline", "features/planted", io.BytesIO(), 0)
    assert is_denied(home, service, "SELECT sealed_identity FROM participant_keys")
    assert is_denied(home, service, "UPDATE participant_keys SET recipient = 'age1mine'")
    assert is_denied(home, service, "UPDATE recordings SET object_name = 'uploads/mine'")
    assert is_denied(home, service, "SELECT pg_read_file('/etc/hostname')")
    assert is_denied(home, service, "UPDATE clips SET end_s = 3600") and is_denied(
        home, service, "DELETE FROM clip_counts"
    )
    keys = [Path(path).read_text() for variable, path in environment.items() if variable.endswith("KEY_FILE")]
    assert (home.secret_directory / "audio/key").read_text().split()[0] not in str([environment, keys])


def test_only_records_and_mood_read_ratings_and_only_records_decrypts_names(home):
    assert [
        service_name for service_name in SERVICES if not is_denied(home, service_name, "SELECT hamd FROM assessments")
    ] == ["mood", "records"]
    assert is_denied(home, "ingest", "SELECT sealed_name FROM participants")
    assert [
        service_name for service_name in SERVICES if "MOODLINE_RECORDS_KEY_FILE" in home.get_environment(service_name)
    ] == ["records"]


@pytest.mark.parametrize(
    "statement", ["UPDATE audit_events SET outcome = ''", "DELETE FROM audit_events", "TRUNCATE audit_events"]
)
def test_no_service_can_change_the_audit_trail(home, statement):
    assert all(is_denied(home, service, statement) for service in SERVICES)


@pytest.fixture
def settings_factory(home, monkeypatch):
    def clear_caches():
        for cached_function in (get_settings, broker.get_redis):
            cached_function.cache_clear()

    def apply_settings(**changes):
        for name, value in changes.items():
            monkeypatch.setenv(f"MOODLINE_{name}", value)
        clear_caches()
        return get_settings()

    yield apply_settings
    clear_caches()


@pytest.mark.parametrize(
    ("change", "expected_message"),
    [
        ({"DATABASE_URL": "postgresql://a:0123456789abcdef@db.example/x?sslmode=require"}, "verify-full"),
        ({"DATABASE_URL": "postgresql://a:password@127.0.0.1/x"}, "weak"),
        ({"REDIS_URL": "redis://:0123456789abcdef@redis.example"}, "rediss"),
        ({"REDIS_URL": "rediss://:0123456789abcdef@redis.example?ssl_cert_reqs=none"}, "rediss"),
        ({"REDIS_URL": "redis://127.0.0.1"}, "missing"),
        ({"S3_URL": "http://store.example"}, "https"),
        ({"S3_SECRET_KEY": "minioadmin"}, "weak"),
    ],
)
def test_settings_reject_unencrypted_connection_or_weak_secret(settings_factory, change, expected_message):
    with pytest.raises(MoodlineError, match=expected_message):
        settings_factory(**change)


@pytest.mark.local
def test_servers_require_tls_and_clients_reject_untrusted_certificate(home, settings_factory):
    with pytest.raises(psycopg2.OperationalError, match="no encryption"):
        psycopg2.connect(home.get_environment()["MOODLINE_DATABASE_URL"].replace("verify-full", "disable"))
    settings_factory(CA_FILE="")
    with pytest.raises(RedisConnectionError, match="CERTIFICATE_VERIFY_FAILED"):
        broker.get_redis().ping()
    assert broker.get_celery().conf.broker_use_ssl["ssl_cert_reqs"] == ssl.CERT_REQUIRED
    assert broker.get_celery().conf.accept_content == ["json"]


def test_web_service_does_not_start_without_tls_or_with_weak_key(home, moodline, tmp_path):
    assert "MOODLINE_PROXIES" in moodline("serve", "ingest", status=1, MOODLINE_HOST="ingest.invalid").stderr
    (tmp_path / "key").write_text("secret")
    assert "weak" in moodline("serve", "ingest", status=1, MOODLINE_AUDIT_KEY_FILE="key").stderr


@pytest.mark.local
def test_https_is_served_directly_or_through_trusted_proxy(home):
    web = home.secret_directory / "web"
    with run_replica(
        home,
        "ingest",
        MOODLINE_TLS_CERTIFICATE_FILE=str(web / "public.crt"),
        MOODLINE_TLS_KEY_FILE=str(web / "private.key"),
    ) as address:
        assert (
            urllib3.PoolManager(ca_certs=str(home.ca_file)).request("GET", f"https{address[4:]}/readyz").status == 200
        )
    with run_replica(home, "records", MOODLINE_PROXIES="127.0.0.1") as address:
        assert parse_error(create_client(address).get("/sign-in"))[1] == "needs_https"
        assert create_client(address).get("/sign-in", headers={"X-Forwarded-Proto": "https"}).status_code == 200
