import json
import re
import subprocess
from base64 import b64decode
from contextlib import ExitStack, contextmanager
from pathlib import Path

import pytest
import yaml

from moodline.infra.jobs.broker import WORKERS
from moodline_cli.kubernetes import build_secret_manifests
from moodline_cli.local_stack.programs import ensure_installed
from moodline_cli.services import SERVICES
from tests.deploy.stacks import ROOT
from tests.support.factories import find_free_port, wait_until

OVERLAYS = ["k8s", "k8s/overlays/managed"]


def index_by_name(objects, kind):
    return {object["metadata"]["name"]: object for object in objects if object["kind"] == kind}


def collect_pod_inputs(pod, objects, secrets):
    """Return the pod's arguments, expanded environment and mounted secret files."""
    (container,) = pod["containers"]
    environment = {}
    for source in container["envFrom"]:
        config = source.get("configMapRef")
        environment |= (
            index_by_name(objects, "ConfigMap")[config["name"]]["data"] if config else secrets["moodline-passwords"]
        )
    for variable in container["env"]:
        reference = variable.get("valueFrom", {}).get("secretKeyRef")
        if reference:
            if reference["key"] in secrets[reference["name"]] or not reference.get("optional"):
                environment[variable["name"]] = secrets[reference["name"]][reference["key"]]
        else:
            environment[variable["name"]] = re.sub(r"\$\((\w+)\)", lambda m: environment[m[1]], variable["value"])
    sources = {volume["name"]: volume["secret"]["secretName"] for volume in pod["volumes"] if "secret" in volume}
    files = {m["mountPath"]: secrets[sources[m["name"]]] for m in container["volumeMounts"] if m["name"] in sources}
    return container["args"], environment, files


def test_kubernetes_pod_inputs_match_compose(project, compose, kustomize):
    objects = kustomize("k8s")
    manifests = build_secret_manifests(project.secret_directory)["items"]
    secrets = {
        n: {k: b64decode(v).decode() for k, v in s["data"].items()}
        for n, s in index_by_name(manifests, "Secret").items()
    }
    assert (project.secret_directory / "backup.key").read_text().strip() not in str(secrets)
    pods = {
        name: manifest["spec"]
        for name, manifest in (index_by_name(objects, "Deployment") | index_by_name(objects, "Job")).items()
    }
    pods["backup"] = index_by_name(objects, "CronJob")["backup"]["spec"]["jobTemplate"]["spec"]

    def extract_settings(environment):
        setting_names = {name for name in environment if name.startswith(("MOODLINE_", "PG"))} - {
            "MOODLINE_PUBLIC_URL",
            "MOODLINE_INGEST_URL",
        }
        return {name: environment[name] for name in setting_names if environment[name] and name != "MOODLINE_BACKUPS"}

    def find_password_names(environment):
        return {name for name, value in project.passwords.items() if value in str(environment)}

    for name in (*SERVICES, "migrate", "backup"):
        arguments, environment, files = collect_pod_inputs(pods[name]["template"]["spec"], objects, secrets)
        assert " ".join(arguments) in " ".join(compose[name].get("command") or compose[name]["entrypoint"])
        assert extract_settings(environment) == extract_settings(compose[name]["environment"])
        assert find_password_names(environment) == find_password_names(compose[name]["environment"])
        mounts = {v["target"]: Path(v["source"]) for v in compose[name]["volumes"] if v["target"] != "/backups"}
        assert files == {
            mount_path: {f.name: f.read_text() for f in directory.iterdir()} for mount_path, directory in mounts.items()
        }


@pytest.mark.parametrize("overlay", OVERLAYS)
def test_services_have_probes_disruption_budget_and_default_deny_policy(kustomize, overlay):
    objects = kustomize(overlay)
    for name in SERVICES:
        (container,) = index_by_name(objects, "Deployment")[name]["spec"]["template"]["spec"]["containers"]
        assert {"livenessProbe", "readinessProbe", "resources"} <= set(container)
        assert index_by_name(objects, "PodDisruptionBudget")[name]["spec"]["selector"]["matchLabels"] == {"app": name}
    assert index_by_name(objects, "NetworkPolicy")["deny-all"]["spec"] == {
        "podSelector": {},
        "policyTypes": ["Ingress", "Egress"],
    }
    assert set(index_by_name(objects, "StatefulSet")) == ({"postgres", "redis", "store"} if overlay == "k8s" else set())


def test_keda_scaled_objects_cover_workers_and_use_documented_fields(kustomize, tmp_path):
    (tmp_path / "repository").symlink_to(ROOT)
    kustomization = {"resources": ["repository/k8s"], "components": ["repository/k8s/components/keda"]}
    (tmp_path / "kustomization.yaml").write_text(yaml.dump(kustomization))
    objects = kustomize(tmp_path)
    scaled_objects = index_by_name(objects, "ScaledObject")
    assert set(scaled_objects) == set(WORKERS)
    for name, manifest in scaled_objects.items():
        assert (
            "replicas" not in index_by_name(objects, "Deployment")[manifest["spec"]["scaleTargetRef"]["name"]]["spec"]
        )
        assert set(manifest["spec"]) == {"scaleTargetRef", "minReplicaCount", "maxReplicaCount", "triggers"}
        (trigger,) = manifest["spec"]["triggers"]
        assert (trigger["type"], set(trigger["metadata"])) == ("prometheus", {"serverAddress", "query", "threshold"})
        assert f'moodline_queue_depth{{queue="{name}"}}' in trigger["metadata"]["query"]


@contextmanager
def run_in_background(*command):
    with subprocess.Popen(command) as process:
        try:
            yield
        finally:
            process.kill()


@pytest.fixture
def kubectl(project, tmp_path):
    """Yield a function that runs kubectl against a local kube-apiserver with no nodes."""
    programs = ensure_installed(("kubernetes-server", "kubernetes-client", "etcd"))
    web = project.secret_directory / "web"
    etcd = f"http://127.0.0.1:{find_free_port()}"
    peer_url = f"http://127.0.0.1:{find_free_port()}"
    port = find_free_port()
    (tmp_path / "tokens").write_text("tests,tests,1,system:masters\n")
    server = {
        "etcd-servers": etcd,
        "bind-address": "127.0.0.1",
        "advertise-address": "127.0.0.1",
        "endpoint-reconciler-type": "none",
        "secure-port": port,
        "tls-cert-file": web / "public.crt",
        "tls-private-key-file": web / "private.key",
        "token-auth-file": tmp_path / "tokens",
        "service-account-issuer": "tests",
        "service-account-key-file": web / "public.crt",
        "service-account-signing-key-file": web / "private.key",
        "service-cluster-ip-range": "10.0.0.0/24",
    }
    connection_options = [
        f"--server=https://127.0.0.1:{port}",
        "--token=tests",
        f"--certificate-authority={project.ca_file}",
    ]

    def run_kubectl(*arguments, stdin_text=None):
        command = [programs / "kubectl", *connection_options, "--warnings-as-errors", *arguments]
        return subprocess.run(command, input=stdin_text, env={"HOME": tmp_path}, capture_output=True, text=True)

    with ExitStack() as stack:
        urls = [f"--listen-client-urls={etcd}", f"--advertise-client-urls={etcd}", f"--listen-peer-urls={peer_url}"]
        stack.enter_context(run_in_background(programs / "etcd", f"--data-dir={tmp_path / 'etcd'}", *urls))
        stack.enter_context(run_in_background(programs / "kube-apiserver", *(f"--{k}={v}" for k, v in server.items())))
        wait_until(lambda: run_kubectl("get", "--raw", "/readyz").returncode == 0)
        yield run_kubectl


@pytest.mark.slow
@pytest.mark.parametrize("overlay", OVERLAYS)
def test_api_server_accepts_manifests_under_restricted_pod_security(project, kubectl, overlay):
    apply_result = kubectl("apply", "--kustomize", ROOT / overlay)
    assert (apply_result.returncode, apply_result.stderr) == (0, "")
    secrets = json.dumps(build_secret_manifests(project.secret_directory))
    assert kubectl("apply", "--server-side", "-f", "-", stdin_text=secrets).returncode == 0
    assert set(SERVICES) <= set(kubectl("-n", "moodline", "get", "deployments").stdout.split())
    unrestricted_result = kubectl("-n", "moodline", "create", "deployment", "careless", "--image=moodline")
    assert unrestricted_result.returncode and "restricted" in unrestricted_result.stderr
