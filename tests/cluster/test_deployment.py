"""The deployment files are valid, and the commands in them parse. None of them is run."""

import configparser
import json
import re
import shlex
import subprocess
from collections import defaultdict
from pathlib import Path

import jsonschema
import kubernetes_validate
import pytest
import ray
import typer
import yaml
from ray.autoscaler._private.auth_token import AUTH_TOKEN_REMOTE_PATH
from ray.autoscaler._private.command_runner import DockerCommandRunner
from ray.scripts.scripts import cli as ray_cli

from rumorray.cli import app
from rumorray.experiment.job import load_job, shipped_jobs
from rumorray.models.registry import find_spec

ROOT = Path(__file__).parents[2]
INFRA, KUBERAY_SCHEMAS = ROOT / "infra", ROOT.parent / "shared" / "schemas"


def read(file):
    return yaml.safe_load(file.read_text())


def assert_parses(words, own_jobs=()):
    """A command of Ray or of rumorray, through its own parser."""
    if words[0] == "timeout":
        words = words[2:]
    if words[:2] == ["python", "-m"]:
        words = words[2:]
    parser = {"ray": ray_cli, "rumorray": typer.main.get_command(app)}[Path(words[0]).name]
    arguments = words[1:]
    while hasattr(parser, "commands"):
        parser, arguments = parser.commands[arguments[0]], arguments[1:]
    given = parser.make_context(parser.name, list(arguments)).params
    assert Path(given.get("job") or "demo").stem in {*shipped_jobs(), *own_jobs}
    if given.get("entrypoint"):
        assert_parses(list(given["entrypoint"]))


def dockerfile():
    """The arguments of each kind of instruction."""
    steps = defaultdict(list)
    text = (INFRA / "Dockerfile").read_text().replace("\\\n", "")
    for kind, argument in re.findall(r"^([A-Z]+) (.*)", text, re.MULTILINE):
        steps[kind].append(argument)
    return steps


def closed(schema):
    """Kubernetes drops keys that a schema does not name, so a misspelt one must fail here."""
    if isinstance(schema, dict):
        schema = {key: closed(value) for key, value in schema.items()}
        if isinstance(schema.get("properties"), dict) and schema.get("type") == "object":
            schema.setdefault("additionalProperties", False)
    return schema


def test_the_autoscalers_file():
    config = read(ROOT / "cluster.yaml")
    jsonschema.validate(config, json.loads((Path(ray.__file__).parent / "autoscaler/ray-schema.json").read_text()))
    types = config["available_node_types"]
    workers = [node for name, node in types.items() if name != config["head_node_type"]]
    assert len(workers) == len(types) - 1
    assert [node["min_workers"] for node in workers] == [0, 0, 0]
    assert sum(node["max_workers"] for node in workers) <= config["max_workers"]
    assert config["provider"]["use_internal_ips"]
    assert all(node["node_config"]["SecurityGroupIds"] for node in types.values())
    for line in config["head_start_ray_commands"] + config["worker_start_ray_commands"]:
        assert_parses(shlex.split(line))


class DockerHost:
    """Takes the place of SSH for Ray's launcher: a machine with GPUs that has pulled the Dockerfile's image."""

    ssh_user, cluster_name = "ubuntu", "rumorray"

    def __init__(self):
        self.commands, self.variables = [], [each for step in dockerfile()["ENV"] for each in shlex.split(step)]

    def run(self, command, **options):
        self.commands.append(command)
        answers = {
            "command -v docker": "/usr/bin/docker",
            ".Config.Env": json.dumps(self.variables),
            ".Runtimes": "map[nvidia:{nvidia-container-runtime}]",
            "meminfo": "MemAvailable: 32000000 kB",
        }
        return next((answer for question, answer in answers.items() if question in command), "").encode()


@pytest.mark.parametrize("as_head", [True, False])
def test_the_container_that_rays_launcher_starts_has_the_token_and_the_gpus(as_head, monkeypatch):
    host = DockerHost()
    monkeypatch.setattr("ray.autoscaler._private.command_runner.SSHCommandRunner", lambda **options: host)
    launcher = DockerCommandRunner(read(ROOT / "cluster.yaml")["docker"])
    launcher.run_init(as_head=as_head, file_mounts={AUTH_TOKEN_REMOTE_PATH: "token"}, sync_run_yet=True)
    [words] = [shlex.split(command) for command in host.commands if command.startswith("docker run")]

    [user] = dockerfile()["USER"]
    assert words[words.index("-v") + 1].endswith(f":/home/{user}/.ray/auth_token")
    assert f"useradd --create-home --uid 1000 {user}" in dockerfile()["RUN"][-1]
    variables = {*host.variables, *(word.removeprefix("--env=") for word in words)}
    assert as_head or {"NVIDIA_VISIBLE_DEVICES=all", "NVIDIA_DRIVER_CAPABILITIES=compute,utility"} <= variables
    assert "--runtime=nvidia" in words


def test_each_kind_of_cluster_has_a_node_for_the_job_on_several_gpus():
    models = load_job("gpus").grids[0].models
    for entry in models:
        find_spec(entry.name).resolve("", entry.settings, entry.label)
    workers = max(entry.workers for entry in models)
    types = read(ROOT / "cluster.yaml")["available_node_types"].values()
    assert workers in [node["resources"].get("GPU") for node in types]
    for name in ("raycluster", "rayjob"):
        assert f'nvidia.com/gpu: "{workers}"' in (INFRA / "kubernetes" / f"{name}.yaml").read_text()
    assert f"#SBATCH --gpus-per-node={workers}\n" in (INFRA / "slurm" / "gpus.sbatch").read_text()


@pytest.mark.parametrize("kind", ["raycluster", "rayjob"])
def test_kuberay_manifests(kind):
    manifest = read(INFRA / "kubernetes" / f"{kind}.yaml")
    cluster = manifest["spec"].get("rayClusterSpec", manifest["spec"])
    assert f"ray=={cluster['rayVersion']}\n" in (ROOT / "constraints.txt").read_text()
    assert cluster["authOptions"]["mode"] == "token"
    assert cluster["autoscalerOptions"]["version"] == "v2"
    if kind == "rayjob":
        assert_parses(shlex.split(manifest["spec"]["entrypoint"]))
    if not KUBERAY_SCHEMAS.is_dir():
        pytest.skip("KubeRay's schemas are not here")
    definition = yaml.load((KUBERAY_SCHEMAS / f"ray.io_{kind}s.yaml").read_text(), yaml.CSafeLoader)
    [version] = [each for each in definition["spec"]["versions"] if each["name"] == "v1"]
    jsonschema.Draft4Validator(closed(version["schema"]["openAPIV3Schema"])).validate(manifest)


def test_the_cron_job():
    manifest = read(INFRA / "kubernetes" / "nightly.yaml")
    kubernetes_validate.validate(manifest, "1.34", strict=True)
    assert manifest["spec"]["concurrencyPolicy"] == "Forbid"
    [container] = manifest["spec"]["jobTemplate"]["spec"]["template"]["spec"]["containers"]
    assert_parses(container["command"])
    [token] = [variable for variable in container["env"] if variable["name"] == "RAY_AUTH_TOKEN"]
    cluster = read(INFRA / "kubernetes" / "raycluster.yaml")
    assert token["valueFrom"]["secretKeyRef"]["name"] == cluster["spec"]["authOptions"]["secretName"]


def test_the_systemd_units():
    units = configparser.ConfigParser(interpolation=None, strict=False)
    units.read(sorted((INFRA / "systemd").glob("*-nightly.*")))
    assert_parses(shlex.split(units["Service"]["ExecStart"]))
    assert units["Timer"]["OnCalendar"]


@pytest.mark.parametrize("script", sorted((INFRA / "slurm").iterdir()), ids=lambda script: script.name)
def test_slurm_scripts(script):
    subprocess.run(["bash", "-n", script], check=True)
    text = re.sub(r"\$\w+", "1", script.read_text().replace('"$@"', "paper"))
    commands = re.findall(r"(?:^ *|: +)((?:ray|rumorray) [^&\n]+)", text, re.MULTILINE)
    assert len(commands) >= 2
    for line in commands:
        assert_parses(shlex.split(line))


def test_every_file_names_this_versions_image():
    version = re.search(r'^version = "(.+)"', (ROOT / "pyproject.toml").read_text(), re.MULTILINE)[1]
    files = [ROOT / "cluster.yaml", INFRA / "Dockerfile", *(INFRA / "kubernetes").iterdir()]
    assert all(set(re.findall(r"rumorray:(\d[\d.]*)", file.read_text())) == {version} for file in files)
