"""Every setting, read from MOODLINE_* environment variables. A service is given only the secrets it needs."""

import os
from difflib import get_close_matches
from functools import cache
from pathlib import Path
from typing import Annotated, Any
from urllib.parse import parse_qsl, urlsplit

from httpx import URL
from pydantic import BeforeValidator, Field, SecretStr, ValidationError
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict

from moodline.assessments.labels import LabelRule
from moodline.audio.options import DEFAULT_FRONT_END, Declipper, Detector, FrontEnd
from moodline.errors import MoodlineError
from moodline.transport_security import is_loopback, require_secure_url

PREFIX = "MOODLINE_"
COMMAND_SETTINGS = ("clinician_token", "home", "phone", "pretrained", "programs", "token")
NameList = Annotated[
    list[str],
    NoDecode,
    BeforeValidator(lambda value: value.replace(",", " ").split() if isinstance(value, str) else value),
]


class Settings(BaseSettings):
    """The settings. Each field is read from the upper-case variable of its name, after MOODLINE_."""

    model_config = SettingsConfigDict(
        env_prefix=PREFIX, env_ignore_empty=True, hide_input_in_errors=True, use_attribute_docstrings=True
    )

    database_url: SecretStr
    """The Postgres URL. Beyond loopback it needs `?sslmode=verify-full`."""
    redis_url: SecretStr
    """The Redis URL. Beyond loopback it must be `rediss://`."""
    s3_url: str | None = None
    """The object store's URL. Every service but mood needs it."""
    s3_access_key: str | None = None
    """The service's access key for the object store."""
    s3_secret_key: SecretStr | None = None
    """The service's secret key for the object store."""
    s3_bucket: str = "moodline"
    """The object store's bucket."""
    s3_region: str = "us-east-1"
    """The object store's region."""
    ca_file: Path | None = None
    """Certificates to trust for Redis, the object store, SMTP, the webhook, OpenID and the command's requests."""

    audio_key_file: Path | None = None
    """Age identities that decrypt recordings. Give it only to preprocessing, features and emotion."""
    records_key_file: Path | None = None
    """Fernet keys that encrypt names and notes, for records."""
    audit_key_file: Path | None = None
    """Secrets of 32 characters or more that authenticate the audit trail, for ingest and records."""
    backup_recipient_file: Path | None = None
    """The backup key's public half, for `backup`, and for preprocessing to start a revocation log."""
    annotation_key_file: Path | None = None
    """Age identities that decrypt annotation clips, for records."""
    annotation_recipient_file: Path | None = None
    """The annotation key's public half, for preprocessing."""
    annotation: bool = False
    """Whether preprocessing releases clips for annotation."""
    annotation_quota: int = Field(2000, ge=0)
    """The most clips that are ever released for one participant."""
    backups: Path | None = None
    """The directory of backups and the revocation log, for preprocessing, `backup` and `restore`."""
    backup_days: float = Field(35, gt=0)
    """Days for which backups are kept."""
    audio_days: float | None = Field(None, gt=0)
    """Days for which preprocessing keeps recordings. By default they are kept indefinitely."""

    public_url: str | None = None
    """The URL at which browsers reach records. Records, mood and the command use it."""
    ingest_url: str | None = None
    """The URL at which devices reach ingest, for QR codes. The default is `PUBLIC_URL` on port 8401."""
    tls_certificate_file: Path | None = None
    """The certificate with which ingest or records serves HTTPS."""
    tls_key_file: Path | None = None
    """That certificate's private key."""
    proxies: NameList = []
    """Addresses of TLS proxies. Only requests that they forward with `X-Forwarded-Proto: https` are accepted."""
    idle_minutes: float = Field(15, gt=0)
    """Minutes of inactivity after which a browser session ends."""
    session_hours: float = Field(12, gt=0)
    """Hours after which a browser session ends, even if it is active."""
    oidc_issuer: str | None = None
    """The OpenID Connect provider's issuer URL. Register `PUBLIC_URL/oidc/callback` with it."""
    oidc_client_id: str | None = None
    """The client id at the OpenID Connect provider."""
    oidc_client_secret: SecretStr | None = None
    """The client secret at the OpenID Connect provider."""

    host: str = "127.0.0.1"
    """The address on which a service listens."""
    port: int = 8000
    """The port on which ingest or records listens."""
    monitor_port: int | None = None
    """The port for probes and metrics, on `HOST`. Never publish it."""
    processes: int = Field(1, ge=1)
    """How many backlog or retried jobs a worker runs at once. One further process takes only new work."""
    sweep_s: float = Field(5, gt=0)
    """Seconds between a worker's checks for due jobs."""
    retry_s: float = Field(5, gt=0)
    """Seconds before a job's first retry. The delay doubles with each attempt."""
    job_s: float = Field(900, gt=0)
    """Seconds after which a job is terminated as hung."""
    stop_s: float = Field(20, ge=0)
    """Seconds after SIGTERM until a worker terminates its jobs and releases them."""

    declipper: Declipper = DEFAULT_FRONT_END.declipper
    """The workers' declipper. Choose it before the first call: stored calls are not measured again."""
    detector: Detector = DEFAULT_FRONT_END.detector
    """The workers' speech detector. Choose it before the first call."""
    speech_threshold: float | None = None
    """The detector's threshold, from `moodline speech tune`. The default is the detector's own."""
    keep_features: NameList = []
    """Feature sets to store for each call, encrypted, such as `log-mel-1,egemaps-v02-1`."""
    label_rule: LabelRule = LabelRule.KHORRAM_2018
    """The published rule that labels ratings, for mood and records."""

    high_hamd: int = Field(10, ge=1, le=52)
    """The HamD total at which an alert is raised."""
    high_ymrs: int = Field(10, ge=1, le=60)
    """The YMRS total at which an alert is raised."""
    no_heartbeat_days: float = Field(2, gt=0)
    """Days without contact from a device until an alert is raised."""
    no_calls_days: float = Field(8, gt=0)
    """Days without a call from a working device until an alert is raised."""
    watch_s: float = Field(600, gt=0)
    """Seconds between periodic jobs, such as the check of devices."""
    webhook_url: SecretStr | None = None
    """The HTTPS URL to which mood posts alerts."""
    webhook_secret: SecretStr | None = None
    """24 or more random bytes in Base64, which sign the webhook's requests."""
    smtp_url: str | None = None
    """The mail server for alerts: `smtp://HOST:587` for STARTTLS, or `smtps://HOST:465`."""
    smtp_user: str | None = None
    """The mail server's user name, if it needs one."""
    smtp_password: SecretStr | None = None
    """The mail server's password."""
    smtp_from: str | None = None
    """The sender's address of alert emails."""
    demo_smtp_url: str | None = None
    """The demo's Mailpit, which the local stack sets. It is used only while every account is a demo account."""
    urgent_repeat_s: float = Field(900, gt=0)
    """Seconds between repeated messages about an open urgent alert."""
    escalation_s: float = Field(900, gt=0)
    """Seconds until an open urgent alert also goes to the on-call group."""

    @property
    def front_end(self) -> FrontEnd:
        """The audio front end that the settings select."""
        return FrontEnd(self.declipper, self.detector, self.speech_threshold)

    @property
    def device_url(self) -> str:
        """The URL at which devices reach the ingest service."""
        return self.ingest_url or str(URL(self.get_required("public_url")).copy_with(port=8401)).rstrip("/")

    def get_required(self, name: str) -> Any:  # noqa: ANN401 (the type is that of the named field)
        """Return a setting that only some services have, unwrapping a secret. Raise MoodlineError if it is unset."""
        value = getattr(self, name)
        if value is None:
            raise MoodlineError(f"{PREFIX}{name.upper()} is not set, and this service needs it.")
        return value.get_secret_value() if isinstance(value, SecretStr) else value


def require_strong_secret(description: str, secret: str | None, min_length: int = 16) -> None:
    """Raise MoodlineError, naming description, unless secret has min_length characters and 8 distinct ones."""
    if secret is None or len(secret) < min_length or len(set(secret)) < 8:
        raise MoodlineError(f"{description} is missing or weak. It needs {min_length} or more random characters.")


def _validate_settings(settings: Settings) -> Settings:
    """Return settings, or raise MoodlineError for a weak secret or a remote server without verified TLS."""
    database, redis = (urlsplit(settings.get_required(name)) for name in ("database_url", "redis_url"))
    options = dict(parse_qsl(database.query))
    is_local = is_loopback(database.hostname or "") and not {"host", "hostaddr"} & set(options)
    if not is_local and options.get("sslmode") != "verify-full":
        raise MoodlineError("MOODLINE_DATABASE_URL needs ?sslmode=verify-full, unless Postgres is on loopback.")
    if (redis.scheme != "rediss" or "ssl_" in redis.query) and not is_loopback(redis.hostname or ""):
        raise MoodlineError("MOODLINE_REDIS_URL must be rediss:// with no ssl_ options, unless Redis is on loopback.")
    require_strong_secret("The password in MOODLINE_DATABASE_URL", database.password)
    require_strong_secret("The password in MOODLINE_REDIS_URL", redis.password)
    if settings.s3_url:
        require_secure_url(settings.s3_url, "MOODLINE_S3_URL")
        require_strong_secret("MOODLINE_S3_SECRET_KEY", settings.get_required("s3_secret_key"))
    if settings.oidc_issuer:
        require_secure_url(settings.oidc_issuer, "MOODLINE_OIDC_ISSUER")
        require_strong_secret("MOODLINE_OIDC_CLIENT_SECRET", settings.get_required("oidc_client_secret"))
    return settings


@cache
def get_settings() -> Settings:
    """Return the process's settings. Raise MoodlineError if one is invalid or misspelt."""
    known_names = {PREFIX + name.upper() for name in (*Settings.model_fields, *COMMAND_SETTINGS)}
    for name in (name for name in os.environ if name.startswith(PREFIX) and name not in known_names):
        # A misspelt setting is an error, because ignoring a misspelt webhook would page nobody.
        close_matches = get_close_matches(
            name.removeprefix(PREFIX), [known_name.removeprefix(PREFIX) for known_name in known_names], 1, 0.8
        )
        if close_matches:
            raise MoodlineError(f"There is no setting {name}. Did you mean {PREFIX}{close_matches[0]}?")
    try:
        return _validate_settings(Settings())
    except ValidationError as error:
        problems = (f"{PREFIX}{str(problem['loc'][0]).upper()}: {problem['msg']}" for problem in error.errors())
        raise MoodlineError(". ".join(problems) + ".") from None
