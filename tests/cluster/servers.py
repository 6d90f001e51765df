"""Real servers on loopback for tests and benchmarks: S3, and a Ray cluster of several nodes."""

import json
import logging
import os
import signal
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil
import requests
from moto.server import ThreadedMotoServer

RAY = str(Path(sys.executable).with_name("ray"))
# By its module, since Ray's wheel lacks the defaults that the name `fake_multinode` reads.
FAKE_PROVIDER = "ray.autoscaler._private.fake_multi_node.node_provider.FakeMultiNodeProvider"
FAKE_HEAD_NODE_ID = "f" * 51 + "00000"
HEAD = "127.0.0.2"
S3_CREDENTIALS = {"AWS_ACCESS_KEY_ID": "test", "AWS_SECRET_ACCESS_KEY": "test", "AWS_EC2_METADATA_DISABLED": "true"}


def wait_for(condition, seconds=240):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.1)


class S3:
    """Its objects live in this process, so they outlast a stop and a start."""

    def __init__(self, bucket):
        logging.getLogger("werkzeug").setLevel(logging.ERROR)
        self.port = 0
        self.start()
        requests.put(f"http://127.0.0.1:{self.port}/{bucket}", timeout=30).raise_for_status()
        self.variables = S3_CREDENTIALS | {
            "AWS_ENDPOINT_URL": f"http://127.0.0.1:{self.port}",
            "AWS_REGION": "us-east-1",
            "RUMORRAY_HOME": f"s3://{bucket}/home",
        }

    def start(self):
        self.server = ThreadedMotoServer("127.0.0.1", self.port, verbose=False)
        self.server.start()
        self.port = self.server.get_host_and_port()[1]

    def stop(self):
        self.server.stop()


def network_is_closed():
    """Nodes listen on every interface, so they are started only where loopback is the one that is up."""
    return [name for name, interface in psutil.net_if_stats().items() if interface.isup] == ["lo"]


class Cluster:
    """Nodes of one CPU each. The first is the head."""

    address, jobs_address = f"{HEAD}:6379", "http://127.0.0.1:8265"

    def __init__(self, logs):
        self.logs, self.nodes = logs, []

    def add_node(self, prefix=(), **variables):
        number = len(self.nodes)
        role = ["--address", self.address] if number else ["--head", "--disable-usage-stats"]
        own = ["--node-ip-address", f"127.0.0.{2 + number}", "--num-cpus", "1", "--object-store-memory", "200000000"]
        own += ["--dashboard-agent-listen-port", str(52365 + number)]
        own += ["--min-worker-port", str(20000 + 1000 * number), "--max-worker-port", str(20999 + 1000 * number)]
        self.start([*role, *own], {"RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "1"} | variables, prefix)
        wait_for(lambda: _listens(52365 + number, f"127.0.0.{2 + number}"))

    def start(self, options, variables, prefix=()):
        log = Path(self.logs, f"node-{len(self.nodes)}")
        variables = os.environ | {"PYTHONUNBUFFERED": "1"} | variables
        variables["PATH"] = f"{Path(RAY).parent}{os.pathsep}{variables['PATH']}"
        with log.open("w") as output:
            line = [*prefix, RAY, "start", *options, "--block"]
            self.nodes.append(psutil.Popen(line, stdout=output, stderr=output, env=variables, cwd=self.logs))
        wait_for(lambda: "Ray runtime started" in log.read_text() or self.nodes[-1].poll() is not None)
        assert self.nodes[-1].poll() is None, log.read_text()

    def remove_node(self):
        """Without warning, as a spot instance goes."""
        node = self.nodes.pop()
        for process in [*node.children(recursive=True), node]:
            with suppress(psutil.NoSuchProcess):
                process.send_signal(signal.SIGKILL)
        node.wait()

    def submit(self, *arguments, folder, options=(), **variables):
        line = [RAY, "job", "submit", "--address", self.jobs_address, *options, "--working-dir", ".", "--"]
        line += ["python", "-m", "rumorray", *map(str, arguments)]
        variables = os.environ | variables
        return subprocess.run(line, cwd=folder, env=variables, capture_output=True, text=True, check=False)


@contextmanager
def cluster():
    assert network_is_closed(), "Run this in a network namespace of its own."
    with tempfile.TemporaryDirectory() as logs:
        nodes = Cluster(logs)
        try:
            yield nodes
        finally:
            while nodes.nodes:
                nodes.remove_node()


@contextmanager
def autoscaling_cluster(**node_types):
    """Ray's own autoscaler, whose fake provider starts each node on this machine. Gives the head's address."""
    assert network_is_closed(), "Run this in a network namespace of its own."
    types = {"ray.head.default": ({"CPU": 0}, 0)} | node_types
    switches = ("launch_multiple", "use_node_id_as_ip", "disable_node_updaters", "disable_launch_config_check")
    commands = ("initialization", "setup", "head_setup", "worker_setup", "head_start_ray", "worker_start_ray")
    config = {f"{name}_commands": [] for name in commands} | {
        "cluster_name": "test",
        "idle_timeout_minutes": 10,
        "cluster_synced_files": [],
        "file_mounts": {},
        "max_workers": sum(most for _, most in types.values()),
        "provider": {"type": "external", "module": FAKE_PROVIDER} | dict.fromkeys(switches, True),
        "head_node_type": "ray.head.default",
        "available_node_types": {
            name: {"resources": resources | {"object_store_memory": 10**8}, "node_config": {}, "max_workers": most}
            for name, (resources, most) in types.items()
        },
    }
    variables = {"RAY_FAKE_CLUSTER": "1", "RAY_enable_autoscaler_v2": "1", "AUTOSCALER_UPDATE_INTERVAL_S": "1"}
    variables |= {"RAY_enable_worker_prestart": "0", "RAY_prestart_worker_first_driver": "0"}  # one for each CPU
    variables |= dict.fromkeys(("RAY_CLOUD_INSTANCE_ID", "RAY_OVERRIDE_NODE_ID_FOR_TESTING"), FAKE_HEAD_NODE_ID)
    with cluster() as nodes:
        (file := Path(nodes.logs, "cluster.yaml")).write_text(json.dumps(config))
        nodes.start(["--head", "--num-cpus=0", "--include-dashboard=false", f"--autoscaling-config={file}"], variables)
        yield "127.0.0.1:6379"


def _listens(port, host):
    with socket.socket() as probe:
        return probe.connect_ex((host, port)) == 0
