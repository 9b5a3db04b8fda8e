"""Launches Postgres, Redis, MinIO and Mailpit on loopback, and checks that they respond."""

import json
import os
import pwd
import shutil
import ssl
import subprocess
import tempfile
from pathlib import Path
from typing import Any

import httpx
import psycopg2
import redis

from moodline.errors import MoodlineError
from moodline.files import write_atomically
from moodline_cli.local_stack.home import LOOPBACK, Home
from moodline_cli.local_stack.processes import Launch
from moodline_cli.local_stack.programs import MAILPIT, ensure_installed

MINIMAL_ENVIRONMENT = {"LC_ALL": "C", "PATH": os.defpath}


def _prepare_data_directory(directory: Path) -> tuple[str, dict[str, Any]]:
    """Return the path by which Postgres reaches directory, and the Popen options that it needs."""
    if os.geteuid() != 0:
        return str(directory), {"cwd": directory}
    # Postgres does not run as root. With this working directory, the user nobody needs no access to its parents.
    nobody = pwd.getpwnam("nobody")
    os.chown(directory, nobody.pw_uid, nobody.pw_gid)
    return "/proc/self/cwd", {"cwd": directory, "user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}


def _create_database(home: Home) -> None:
    shutil.rmtree(home.path / "postgres.new", ignore_errors=True)
    directory = home.get_directory("postgres.new")
    path, options = _prepare_data_directory(directory)
    arguments = [
        "-D",
        path,
        "-U",
        "moodline",
        "-A",
        "scram-sha-256",
        "--pwfile=/dev/stdin",
        "-E",
        "UTF8",
        "--no-locale",
    ]
    with tempfile.TemporaryFile(dir=home.path) as password:
        password.write(home.passwords["OWNER_DATABASE_PASSWORD"].encode())
        password.seek(0)
        os.fchown(password.fileno(), options.get("user", -1), -1)
        command = [str(ensure_installed() / "initdb"), *arguments]
        result = subprocess.run(
            command, stdin=password, env=MINIMAL_ENVIRONMENT, capture_output=True, text=True, **options
        )
    if result.returncode:
        raise MoodlineError(f"Postgres could not create its data directory: {result.stderr.strip()}")
    directory.rename(home.path / "postgres")


def build_postgres_launch(home: Home, port: int) -> Launch:
    """Return the launch of Postgres, creating its data directory the first time."""
    if not (home.path / "postgres").exists():
        _create_database(home)
    path, options = _prepare_data_directory(home.path / "postgres")
    files = {name: (home.secret_directory / "postgres" / name).read_bytes() for name in ("public.crt", "private.key")}
    for name, content in (files | {"pg_hba.conf": f"hostssl all all {LOOPBACK}/32 scram-sha-256\n".encode()}).items():
        with write_atomically(home.path / "postgres" / name) as file:
            file.write(content)
            os.fchown(file.fileno(), options.get("user", -1), -1)
    config = {
        "ssl": "on",
        "ssl_cert_file": "public.crt",
        "ssl_key_file": "private.key",
        "listen_addresses": LOOPBACK,
        "port": port,
        "unix_socket_directories": "",
        "max_connections": 200,
        # A failed statement and its detail would quote people's data.
        "log_min_error_statement": "panic",
        "log_error_verbosity": "terse",
    }
    flags = [f"--{name}={value}" for name, value in config.items()]
    return Launch([ensure_installed() / "postgres", "-D", path, *flags], MINIMAL_ENVIRONMENT, options)


def build_redis_launch(home: Home, port: int) -> Launch:
    """Return the launch of Redis, after writing its configuration."""
    directory = home.get_directory("redis")
    lines = {
        "bind": LOOPBACK,
        "port": 0,
        "tls-port": port,
        "tls-cert-file": home.secret_directory / "redis/public.crt",
        "tls-key-file": home.secret_directory / "redis/private.key",
        "tls-auth-clients": "no",
        "requirepass": home.passwords["REDIS_PASSWORD"],
        "save": "",  # it holds nothing that cannot be lost
    }
    with write_atomically(directory / "redis.conf") as config:
        config.write(
            "".join(f"{name} {json.dumps(str(value), ensure_ascii=False)}\n" for name, value in lines.items()).encode()
        )
    return Launch(
        [ensure_installed() / "redis-server", directory / "redis.conf"], MINIMAL_ENVIRONMENT, {"cwd": directory}
    )


def build_minio_launch(home: Home, port: int) -> Launch:
    """Return the launch of MinIO."""
    environment = {
        **MINIMAL_ENVIRONMENT,
        "HOME": str(home.get_directory("run")),
        "MINIO_ROOT_USER": "moodline",
        "MINIO_ROOT_PASSWORD": home.passwords["OWNER_STORE_SECRET"],
        "MINIO_BROWSER": "off",
        "MINIO_UPDATE": "off",
    }
    command = [
        "server",
        "--quiet",
        "--certs-dir",
        str(home.secret_directory / "store"),
        "--address",
        f"{LOOPBACK}:{port}",
        str(home.get_directory("minio")),
    ]
    return Launch([ensure_installed() / "minio", *command], environment)


def build_mailpit_launch(home: Home, port: int) -> Launch:
    """Return the launch of Mailpit, the demo's mail server."""
    options = {
        "listen": f"{LOOPBACK}:{port}",
        "smtp": f"{LOOPBACK}:{home.ports['mailpit-smtp']}",
        "database": home.get_directory("mailpit") / "mailpit.db",
    }
    flags = [
        *(f"--{name}={value}" for name, value in options.items()),
        "--disable-version-check",
        "--smtp-disable-rdns",
    ]
    return Launch([ensure_installed(MAILPIT) / "mailpit", *flags], MINIMAL_ENVIRONMENT)


SERVERS = {
    "postgres": build_postgres_launch,
    "redis": build_redis_launch,
    "minio": build_minio_launch,
    "mailpit": build_mailpit_launch,
}
READINESS_PATHS = {"minio": "/minio/health/cluster", "mailpit": "/readyz"}


def list_servers(home: Home) -> list[str]:
    """Return the names of the servers that home runs."""
    return [name for name in SERVERS if name != "mailpit" or home.has_mailpit]


def is_responding(home: Home, name: str) -> bool:
    """Return whether a server or a service is ready."""
    settings = home.get_environment()
    try:
        if name == "postgres":
            psycopg2.connect(settings["MOODLINE_DATABASE_URL"], connect_timeout=2).close()
            return True
        if name == "redis":
            url = settings["MOODLINE_REDIS_URL"]
            with redis.Redis.from_url(url, socket_timeout=2, ssl_ca_certs=home.ca_file) as client:
                return bool(client.ping())
        url = (
            home.get_url(name) + READINESS_PATHS[name]
            if name in SERVERS
            else f"{home.get_url(f'{name}-monitor')}/readyz"
        )
        return httpx.get(url, trust_env=False, verify=ssl.create_default_context(cafile=home.ca_file)).is_success
    except psycopg2.OperationalError, redis.RedisError, httpx.HTTPError:
        return False
