"""The manifests under a real API server and operator. The tests stand in for the kubelet."""

import json
import os
import re
import shutil
from base64 import b64decode
from pathlib import Path

import psutil
import pytest
from dask.utils import parse_bytes
from distributed import Client, Security

from deploy.services import eventually, open_to_others, output, processes, start_kubernetes
from magcat.files import publish_copy
from s3_server import SECRET, environment

pytestmark = pytest.mark.deploy
MANIFESTS = Path(__file__).parents[2] / "deploy" / "kubernetes"
COMPONENT = "dask.org/component"
POD_IP = "127.0.0.1"


@pytest.fixture(scope="module")
def started(tmp_path_factory):
    folder = tmp_path_factory.mktemp("kubernetes")
    with processes(folder) as started, pytest.MonkeyPatch.context() as patch:
        start_kubernetes(started, patch)
        yield started


def get(namespace, *words):
    return json.loads(output("kubectl", "get", "-n", namespace, "-o", "json", *words))


def deploy(name, folder, recipe=None):
    """Apply a user's overlay in a namespace that admits only confined pods, and give these."""
    output("kubectl", "create", "namespace", name)
    output("kubectl", "label", "namespace", name, "pod-security.kubernetes.io/enforce=restricted")
    eventually(lambda: get(name, "serviceaccounts")["items"])
    replicas = [{"op": "replace", "path": "/spec/cluster/spec/worker/replicas", "value": 1}]
    overlay = {
        "namespace": name,
        "resources": [name],
        "images": [{"name": "magcat", "newName": "localhost/magcat", "newTag": "test"}],
        "patches": [{"target": {"kind": "DaskJob"}, "patch": json.dumps(replicas)}],
    }
    if recipe:
        merged = {"name": "magcat", "behavior": "merge", "literals": [f"RECIPE={recipe}"]}
        overlay["configMapGenerator"] = [merged]
    shutil.copytree(MANIFESTS, folder)
    (folder / "kustomization.yaml").write_text(json.dumps(overlay))
    output("kubectl", "apply", "-k", folder)
    pods = eventually(lambda: len(found := get(name, "pods")["items"]) == 3 and found, 120)
    return {pod["metadata"]["labels"][COMPONENT]: pod for pod in pods}


def selects(labels, pod):
    return labels.items() <= pod["metadata"]["labels"].items()


def variables_of(pod):
    namespace, (container,) = pod["metadata"]["namespace"], pod["spec"]["containers"]
    found = {}
    for source in container["envFrom"]:
        if "configMapRef" in source:
            found |= get(namespace, "configmap", source["configMapRef"]["name"])["data"]
        else:
            secret = get(namespace, "secret", source["secretRef"]["name"])["data"]
            found |= {name: b64decode(value).decode() for name, value in secret.items()}
    facts = {
        "status.podIP": POD_IP,
        "limits.memory": str(parse_bytes(container["resources"]["limits"]["memory"])),
    }
    for each in container["env"]:
        source = next(iter(each.get("valueFrom", {}).values()), None)
        key = source and (source.get("fieldPath") or source["resource"])
        found[each["name"]] = facts[key] if source else each["value"]
    return found


def secret_files(pod, folder):
    """A copy in `folder` of each file that a secret gives the pod, by its path in the pod."""
    mounts = {m["name"]: m["mountPath"] for m in pod["spec"]["containers"][0]["volumeMounts"]}
    files = {}
    for volume in filter(lambda each: "secret" in each, pod["spec"]["volumes"]):
        secret = get(pod["metadata"]["namespace"], "secret", volume["secret"]["secretName"])
        for name, value in secret["data"].items():
            copy = folder / f"{pod['metadata']['name']}-{name}"
            copy.write_bytes(b64decode(value))
            files[f"{mounts[volume['name']]}/{name}"] = str(copy)
    return files


def run_pod(started, pod, services):
    """`services` stands in for the cluster's DNS, and `PATH` for the image."""
    files = secret_files(pod, started.folder)
    variables = {name: services.get(value, value) for name, value in variables_of(pod).items()}
    variables |= {name: files[value] for name, value in variables.items() if value in files}
    command = pod["spec"]["containers"][0]["command"]
    words = [re.sub(r"\$\((\w+)\)", lambda found: variables[found[1]], word) for word in command]
    image = {name: os.environ[name] for name in ("PATH", "PYTHONPATH", "AWS_EC2_METADATA_DISABLED")}
    set_phase(pod, "Running")
    name = pod["metadata"]["labels"][COMPONENT]
    return started.start(name, *words, env=image | variables, cwd=started.folder)


def set_phase(pod, phase):
    where = "-n", pod["metadata"]["namespace"], "pod", pod["metadata"]["name"]
    patch = json.dumps({"status": {"phase": phase}})
    output("kubectl", "patch", *where, "--subresource=status", "--patch", patch)


def test_the_pods_of_the_base_make_a_catalog_on_s3(started, undisturbed, minio, bucket, tmp_path):
    for file in filter(Path.is_file, undisturbed.given.rglob("*")):
        publish_copy(file, bucket / file.relative_to(undisturbed.given))
    pods = deploy("base", tmp_path / "overlay", bucket / "recipe.toml")
    keys = [f"--from-literal={name}={value}" for name, value in environment(minio.port).items()]
    output("kubectl", "create", "secret", "generic", "-n", "base", "magcat-s3", *keys)
    key, certificate = tmp_path / "tls.key", tmp_path / "tls.crt"
    request = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=magcat"
    output(*request.split(), "-keyout", key, "-out", certificate)
    pair = f"--key={key}", f"--cert={certificate}"
    output("kubectl", "create", "secret", "tls", "-n", "base", "magcat-tls", *pair)

    (service,) = get("base", "services")["items"]
    (port,) = service["spec"]["ports"]
    assert [n for n, pod in pods.items() if selects(service["spec"]["selector"], pod)] == [
        "scheduler"
    ]
    served = {p["name"]: p for p in pods["scheduler"]["spec"]["containers"][0]["ports"]}
    name = f"tls://{service['metadata']['name']}:{port['port']}"
    services = {name: f"tls://{POD_IP}:{served[port['targetPort']]['containerPort']}"}
    running = {name: run_pod(started, pod, services) for name, pod in pods.items()}
    assert running["job-runner"].wait(600) == 0, started.log("job-runner")
    assert not open_to_others()
    scheduler = psutil.Process(running["scheduler"].pid).net_connections()
    assert [each.laddr.port for each in scheduler if each.status == "LISTEN"] == [8786]
    stranger = Security.temporary()
    stranger.tls_ca_file = str(certificate)
    with pytest.raises(OSError):
        Client(services[name], security=stranger, timeout=1, set_as_default=False)
    undisturbed.check(bucket / "catalog")
    assert len(list(bucket.glob("runs/*.json"))) == 1
    assert "Starting Worker plugin magcat-" in started.log("worker")
    assert SECRET not in json.dumps(pods) + "".join(map(started.log, pods))
    assert SECRET not in variables_of(pods["scheduler"]).values()

    set_phase(pods["job-runner"], "Succeeded")
    eventually(lambda: get("base", "daskjob", "magcat")["status"]["jobStatus"] == "Successful")
    eventually(lambda: not get("base", "daskclusters")["items"])


def test_the_pods_are_confined_closed_to_others_and_share_the_volume(started, tmp_path):
    pods = deploy("volume", tmp_path / "overlay")
    (policy,) = (each["spec"] for each in get("volume", "networkpolicies")["items"])
    ((allowed,),) = (rule["from"] for rule in policy["ingress"])
    assert allowed == {"podSelector": policy["podSelector"]}
    assert not selects(policy["podSelector"]["matchLabels"], {"metadata": {"labels": {}}})
    (claim,) = get("volume", "persistentvolumeclaims")["items"]
    recipe = Path(get("volume", "configmap", "magcat")["data"]["RECIPE"])
    for name, pod in pods.items():
        (container,) = pod["spec"]["containers"]
        assert selects(policy["podSelector"]["matchLabels"], pod)
        assert container["image"] == "localhost/magcat:test"
        assert container["resources"]["limits"].keys() == {"cpu", "memory"}
        if name != "scheduler":
            mounts = {Path(each["mountPath"]): each["name"] for each in container["volumeMounts"]}
            (volume,) = (v for v in pod["spec"]["volumes"] if v["name"] == mounts[recipe.parent])
            assert volume["persistentVolumeClaim"]["claimName"] == claim["metadata"]["name"]
