"""Every use of Ray's private names, which may change in any release of Ray. Importing this does not import torch."""

import logging
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import Any
from unittest.mock import patch

import ray
from ray._private import services
from ray._private.utils import get_num_cpus
from ray.autoscaler.v2.utils import is_autoscaler_v2
from ray.core.generated.autoscaler_pb2 import GetClusterStatusReply  # type: ignore[attr-defined]
from ray.experimental import internal_kv
from ray.util.placement_group import PlacementGroup

ON_HEAD_NODE = {"node:__internal_head__": 0.001}  # as a task's or actor's `resources`


def detected_cpus() -> int:
    """What `ray.init` would count."""
    return int(get_num_cpus(override_docker_cpu_warning=True))


@contextmanager
def own_sigterm_handler() -> Iterator[None]:
    """Keep `ray.init` from replacing the caller's, in Python and with a stack dump in C++."""
    with (
        patch("ray._private.utils.set_sigterm_handler"),
        patch("ray._private.ray_constants.RAY_DISABLE_FAILURE_SIGNAL_HANDLER", True),
    ):
        yield


@contextmanager
def bare_head(prestarted_workers: int) -> Iterator[None]:
    """Have `ray.init` start no autoscaler, metrics or dashboard. Even a hidden one asks cloud metadata services."""
    start = services.start_ray_process

    def start_process(command: list[str], kind: str, *arguments: Any, **options: Any) -> Any:
        if kind == "raylet":  # the last of a flag counts
            command = [*command, f"--num_prestart_python_workers={prestarted_workers}"]
        return start(command, kind, *arguments, **options)

    with (
        patch.object(services, "start_ray_process", start_process),
        patch("ray._private.node.Node.start_api_server"),
        patch("ray._private.node.Node.start_monitor"),
        patch("ray._private.utils.get_dashboard_dependency_error", return_value=ImportError()),  # a minimal agent
    ):
        yield


def plain_trial_workers() -> AbstractContextManager[object]:
    """Tune gives its workers a variable for Lightning, and so could use none of those that were started ahead."""
    return patch.dict("ray.tune.execution.class_cache.DEFAULT_ENV_VARS", clear=True)


def has_autoscaler() -> bool:
    """Of the second version, which `ray up` and KubeRay start. The first also watches clusters that cannot grow."""
    return bool(is_autoscaler_v2(fetch_from_server=True))


def are_infeasible(requests: list[PlacementGroup]) -> bool:
    """Whether the autoscaler has found that no nodes that it may start would hold any of them."""
    status = GetClusterStatusReply.FromString(internal_kv.internal_kv_get_gcs_client().get_cluster_status())
    refused = status.autoscaling_state.infeasible_gang_resource_requests
    return {request.id.hex() for request in requests} <= {each.details.partition(":")[0] for each in refused}


def put_note(key: str, number: int) -> None:
    """In Ray's own table, which outlives a worker and costs far less than a report to Tune or a file."""
    internal_kv._internal_kv_put(key, str(number))


def take_note(key: str) -> int:
    """0 if there is none."""
    number = int(internal_kv._internal_kv_get(key) or 0)
    internal_kv._internal_kv_del(key)
    return number


def fit_torch_trainer(train_loop: Callable[[], Any], on_start: Callable[[Any], None], **configs: Any) -> Any:
    """Run Ray Train's TorchTrainer quietly, and give what the loop returned on the first worker.

    `on_start` is called in the controller, with a handle to it for `abort`.
    """
    from ray.train.v2._internal.callbacks.placement_group_callback import PlacementGroupCleanerCallback
    from ray.train.v2._internal.execution.callback import ControllerCallback
    from ray.train.v2.torch.torch_trainer import TorchTrainer

    class Watcher(ControllerCallback):
        def __reduce__(self) -> tuple[Any, ...]:
            return arrive, ()

        def after_controller_start(self, train_run_context: Any) -> None:
            on_start(ray.get_runtime_context().current_actor)

    def arrive() -> Watcher:
        logging.disable(logging.ERROR)  # in the controller's process, which logs before it calls any callback
        return Watcher()

    class QuietTorchTrainer(TorchTrainer):
        def _create_default_callbacks(self) -> list[Any]:
            # The cleaner needs a dashboard, and searches the machine for any Ray that has one.
            callbacks = super()._create_default_callbacks()
            return [Watcher(), *(each for each in callbacks if not isinstance(each, PlacementGroupCleanerCallback))]

    result: Any = QuietTorchTrainer(train_loop, **configs).fit()
    return result.return_value


def abort(controller: Any) -> None:
    """It first releases its workers, unless it is busy waiting for them."""
    ray.wait([controller.abort.remote()], timeout=5)
    ray.kill(controller)


def is_startup_timeout(error: Exception) -> bool:
    from ray.train.v2._internal.exceptions import WorkerGroupStartupTimeoutError

    return isinstance(getattr(error, "controller_failure", None), WorkerGroupStartupTimeoutError)


def is_lost_worker(error: BaseException) -> bool:
    """The survivors may be heard first, as they find its connection closed."""
    from ray.train.v2._internal.exceptions import WorkerHealthCheckFailedError

    failures = getattr(error, "worker_failures", {}).values()
    return any(isinstance(each, WorkerHealthCheckFailedError | ConnectionError) for each in failures)
