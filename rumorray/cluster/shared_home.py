"""Workers read datasets from RUMORRAY_HOME and write results to it, so all nodes must see the same one."""

import os
from pathlib import Path

import pyarrow as pa
import ray
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from rumorray.append_only import stamp
from rumorray.errors import UserError
from rumorray.storage import Location


def require_shared(home: Location) -> None:
    here = ray.get_runtime_context().get_node_id()
    others = [node for node in ray.nodes() if node["Alive"] and node["NodeID"] != here]
    if not others:
        return
    folder, marker = Path.cwd(), home / "scratch" / f"{stamp()}.parquet"
    marker.write_parquet(pa.table({"shared": [True]}))
    try:
        # Soft, so that a node that has just left does not fail the check.
        places = [NodeAffinitySchedulingStrategy(node["NodeID"], soft=True) for node in others]
        answers = ray.get([_trouble_with.options(scheduling_strategy=place).remote(marker) for place in places])
    finally:
        marker.filesystem.delete_file(marker.path)
    # A second node on this machine has by now unpacked a submitted job's folder anew, from under this process.
    os.chdir(folder)
    for node, trouble in zip(others, answers, strict=True):
        if trouble:
            raise UserError(
                f"The node {node['NodeManagerAddress']} does not share RUMORRAY_HOME={home}: {trouble}. "
                "Set it to a bucket (s3://...) or to a folder that every node mounts."
            )


@ray.remote(num_cpus=0)
def _trouble_with(marker: Location) -> str | None:
    try:
        return None if marker.exists() else "a file written here is not there"
    except OSError as error:
        return str(error)
