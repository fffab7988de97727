"""Carrying out runs: in this process, or as jobs that meet in the cache."""

from collections.abc import Callable, Sequence
from functools import partial

from ..progress import progress
from .config import Config, read_config
from .evaluate import Outcome, evaluate
from .experiment import Experiment
from .jobs import run_jobs, worker_count


def prepared(config: Config) -> Experiment:
    experiment = Experiment(config)
    experiment.settings.scorer.check(experiment.dataset, experiment.settings.task)
    experiment.prepare()
    return experiment


def checked(config: Config) -> Experiment:
    """A login node has no GPU, but it can find every other fault, and it can fetch the weights."""
    local = config.settings().cluster.launcher == "local"
    return prepared(config if local else read_config([*config.overrides, "device=cpu"]))


def carry_out(
    configs: Sequence[Config], experiments: list[Experiment], starting: Callable[[int], None] = lambda number: None
) -> list[Outcome]:
    """Takes the `checked` experiments out of their list. All runs use the first one's `cluster`."""
    settings = configs[0].settings()
    cluster, device = settings.cluster, settings.device
    workers = worker_count(cluster, device)
    shards = cluster.shards or -(-workers // len(configs))
    local = cluster.launcher == "local"
    if shards > 1:
        _fill_cache(configs, experiments, shards)
    if not local or (workers > 1 and shards == 1):
        with progress("Runs", len(configs)) as update:
            return run_jobs([partial(_evaluate, config.overrides) for config in configs], cluster, device, update)
    outcomes: list[Outcome] = []
    while experiments:
        starting(len(outcomes))
        outcomes.append(evaluate(experiments.pop(0)))  # which frees its templates
    return outcomes


def _fill_cache(configs: Sequence[Config], experiments: Sequence[Experiment], shards: int) -> None:
    settings = configs[0].settings()
    local = settings.cluster.launcher == "local"  # on Slurm the keys are those of other hardware, unknown here
    jobs, entries = [], set()
    for config, experiment in zip(configs, experiments):
        for shard in range(min(shards, len(experiment.groups))):
            waiting = experiment.waiting(experiment.groups[shard::shards]) if local else []
            entries |= {experiment.runner.entry(experiment.jobs[group]) for group in waiting}
            if waiting or not local:
                jobs.append(partial(_work_on_shard, config.overrides, shard, shards))
    with progress("Images" if local else "Shards", len(entries) if local else len(jobs)) as update:

        def tick(done: int) -> None:
            update(sum(entry.is_file() for entry in entries) if local else done)

        run_jobs(jobs, settings.cluster, settings.device, tick)


def _work_on_shard(overrides: list[str], shard: int, shards: int) -> None:
    experiment = prepared(read_config(overrides))
    waiting = experiment.waiting(experiment.groups[shard::shards])
    objects = experiment.objects_in(waiting)
    first = shard * len(objects) // shards  # shards start on different objects, or all would wait for one
    experiment.onboard(objects[first:] + objects[:first])
    for _ in experiment.each_result(waiting):
        pass  # they meet in the cache


def _evaluate(overrides: list[str]) -> Outcome:
    return evaluate(prepared(read_config(overrides)))
