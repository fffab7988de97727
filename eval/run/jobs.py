"""A bounded pool of jobs, as processes here or on Slurm. A job that dies is started again, alone."""

import logging
import multiprocessing
import os
import pickle
import shutil
import subprocess
import time
import traceback
from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from multiprocessing.connection import Connection
from typing import Any

from zs6d_bop.cache import cache_folder
from zs6d_bop.errors import InputError

from .settings import Cluster

ATTEMPTS = 3
SLURM_WORKERS = 16
SLURM_POLL_SECONDS = 5
SQUEUE_ATTEMPTS = 18  # in a row: long enough for a controller to restart
SQUEUE_SECONDS = 60

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Ending:
    value: Any = None
    error: Exception | None = None
    lost: str | None = None  # how the job went without an answer


def worker_count(cluster: Cluster, device: str) -> int:
    return cluster.workers or (SLURM_WORKERS if cluster.launcher == "slurm" else max(len(_gpus(device)), 1))


def run_jobs(
    jobs: Sequence[Callable[[], Any]], cluster: Cluster, device: str, tick: Callable[[int], None]
) -> list[Any]:
    """The jobs' values, in order. `tick` is told again and again how many are done."""
    slurm = _Slurm(cluster) if cluster.launcher == "slurm" else None
    gpus, workers = [] if slurm else _gpus(device), worker_count(cluster, device)
    waiting = deque((number, 1) for number in range(len(jobs)))
    running: dict[int, tuple[int, int, _Process | _SlurmJob]] = {}  # by slot
    values: dict[int, Any] = {}
    try:
        while waiting or running:
            for slot in range(workers):
                if waiting and slot not in running:
                    number, attempt = waiting.popleft()
                    packed, gpu = pickle.dumps(jobs[number]), gpus[slot % len(gpus)] if gpus else None
                    handle = _SlurmJob(packed, slurm) if slurm else _Process(packed, gpu)
                    running[slot] = number, attempt, handle
            time.sleep(SLURM_POLL_SECONDS if slurm else 0.1)
            if slurm:
                slurm.read_queue()
            for slot, (number, attempt, handle) in list(running.items()):
                if (ending := handle.poll()) is None:
                    continue
                del running[slot]
                if ending.error:
                    raise ending.error
                if not ending.lost:
                    values[number] = ending.value
                elif attempt < ATTEMPTS:
                    log.warning("Job %d of %d was lost (%s) and is started again.", number + 1, len(jobs), ending.lost)
                    waiting.append((number, attempt + 1))
                else:
                    raise InputError(f"a job was lost {ATTEMPTS} times ({ending.lost}); does it lack memory or time?")
            tick(len(values))
    finally:
        for _, _, handle in running.values():
            handle.stop()
    return [values[number] for number in range(len(jobs))]


def _gpus(device: str) -> list[str]:
    """As CUDA_VISIBLE_DEVICES would name them."""
    from zs6d_bop.networks.runtime import usable_gpus

    numbers = [] if device == "cpu" else usable_gpus()
    visible = os.environ.get("CUDA_VISIBLE_DEVICES")
    return [visible.split(",")[number].strip() if visible else str(number) for number in numbers]


def _work(packed: bytes) -> Ending:
    from ..progress import console

    console.quiet = True
    try:
        return Ending(pickle.loads(packed)())
    except Exception as error:
        if _is_time_out(error):
            return Ending(lost="it reached its time limit, cluster.minutes")
        if isinstance(error, InputError | OSError):
            return Ending(error=error)
        # A fault in the code: another attempt would end the same way.
        return Ending(error=RuntimeError(f"a job failed:\n{traceback.format_exc()}"))


def _is_time_out(error: BaseException | None) -> bool:
    """submitit raises it from a signal handler, wherever the job is, so it may arrive wrapped in another error."""
    from submitit.core.utils import UncompletedJobError

    while error is not None and not isinstance(error, UncompletedJobError):
        error = error.__cause__ or error.__context__
    return error is not None


def _work_and_answer(packed: bytes, gpu: str | None, pipe: Connection) -> None:
    # Before torch is imported. Workers keep all threads, since CNOS's sums round by their number, but do not spin.
    os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")
    if gpu is not None:
        os.environ["CUDA_VISIBLE_DEVICES"] = gpu
    pipe.send(_work(packed))


class _Process:
    def __init__(self, packed: bytes, gpu: str | None) -> None:
        context = multiprocessing.get_context("spawn")
        self._pipe, theirs = context.Pipe(duplex=False)
        self._process = context.Process(target=_work_and_answer, args=(packed, gpu, theirs))
        self._process.start()
        theirs.close()

    def poll(self) -> Ending | None:
        try:
            if not self._pipe.poll():
                return None
            ending = self._pipe.recv()
        except EOFError, OSError:
            ending = None
        self._process.join()
        return ending or Ending(lost=f"exit code {self._process.exitcode}")

    def stop(self) -> None:
        self._process.kill()
        self._process.join()


class _Slurm:
    """submitit asks sacct about jobs, which knows nothing where accounting is off; squeue always knows."""

    def __init__(self, cluster: Cluster) -> None:
        import submitit

        if not all(map(shutil.which, ("sbatch", "srun", "squeue"))):
            raise InputError("cluster.launcher=slurm needs sbatch, srun and squeue on PATH; run it on a login node")
        self.executor = submitit.SlurmExecutor(cache_folder() / "slurm" / "%j", max_num_timeout=0)
        optional = {"partition": cluster.partition, "account": cluster.account, "gpus_per_node": cluster.gpus}
        self.executor.update_parameters(
            job_name="zs6d",
            time=cluster.minutes,
            cpus_per_task=cluster.cpus,
            mem=f"{cluster.memory_gb}G",
            **{name: value for name, value in optional.items() if value},
        )
        self.queued: list[str] | None = None  # job ids; None while squeue fails
        self._failures = 0

    def read_queue(self) -> None:
        command = ["squeue", "--me", "--noheader", "--format=%i"]
        try:
            listed = subprocess.run(command, capture_output=True, text=True, check=True, timeout=SQUEUE_SECONDS)
        except (subprocess.SubprocessError, OSError) as error:
            self.queued, self._failures = None, self._failures + 1
            if self._failures == SQUEUE_ATTEMPTS:
                said = error.stderr if isinstance(error, subprocess.CalledProcessError) else ""
                raise InputError(
                    f"squeue failed {SQUEUE_ATTEMPTS} times in a row ({' '.join(str(said or error).split())}); "
                    "repeat the command once it works, as finished images are kept"
                ) from error
        else:
            self.queued, self._failures = listed.stdout.split(), 0


class _SlurmJob:
    def __init__(self, packed: bytes, slurm: _Slurm) -> None:
        from submitit.core.utils import FailedJobError

        self._slurm = slurm
        try:
            self._job = slurm.executor.submit(_work, packed)
        except FailedJobError as error:
            raise InputError(f"Slurm refused the job: {' '.join(str(error).split())}") from error

    def poll(self) -> Ending | None:
        if self._job.paths.result_pickle.exists():
            if self._job.exception() is None:
                return self._job.result()
        elif self._slurm.queued is None or self._job.job_id in self._slurm.queued:
            return None
        return Ending(lost=f"see {self._job.paths.stderr}")

    def stop(self) -> None:
        self._job.cancel(check=False)
