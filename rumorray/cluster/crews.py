"""Running the fits of a job whose models ask for several `workers`."""

from collections import defaultdict
from collections.abc import Callable
from functools import partial
from multiprocessing.pool import ThreadPool

from rumorray.cluster import capacity
from rumorray.cluster.distributed import Crew, require_network, training_cluster
from rumorray.experiment.fits import Fit, key_of
from rumorray.experiment.packs import shape_of
from rumorray.experiment.worker import FoldResult, rows_of, run_fold_of
from rumorray.models.registry import model_class
from rumorray.store.results import Store
from rumorray.training.context import Context


def run_on_crews(fits: list[Fit], store: Store, job: str, run_id: str, advance: Callable[[int], None]) -> None:
    """As many at once as the cluster holds, each coordinated by a thread of this process."""

    def run(crew: Crew, fit: Fit) -> None:
        context = Context(fit.seed, home=store.home, inputs=fit.setup.inputs)

        def run_fold(number: int) -> FoldResult:
            return crew.run(partial(run_fold_of, fit, number), context, key_of(fit.setup.version, fit.seed, number))

        store.append(rows_of(fit, run_fold, job, run_id))

    for implementation in {fit.setup.implementation for fit in fits}:
        require_network(model_class(implementation))
    with training_cluster() as cluster:
        wishes: defaultdict[tuple[int, int, bool], list[Fit]] = defaultdict(list)
        for fit in fits:
            gpu = fit.device == "gpu" or shape_of(fit, cluster).gpus > 0
            wishes[fit.setup.workers, fit.resources.cpus, gpu].append(fit)
        crews = [Crew(workers, capacity.worker_shape(workers, cpus, gpu)) for workers, cpus, gpu in wishes]
        for crew, group in zip(crews, wishes.values(), strict=True):
            # Unlike an executor, this pool does not make Ctrl-C wait for its threads.
            with ThreadPool(max(capacity.room_for(crew.shape) // crew.workers, 1)) as pool:
                for _ in pool.imap_unordered(partial(run, crew), group):
                    advance(1)
