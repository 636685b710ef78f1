"""Runs episodes in other processes, on this machine or on a Ray cluster. A worker that dies is replaced."""

import itertools
import multiprocessing
import os
import typing
from collections.abc import Callable, Iterator, Sequence
from concurrent import futures
from typing import Any, NamedTuple

from navarena_gym.benchmark.agents.briefs import episode_seed
from navarena_gym.benchmark.agents.guards import exit_is_an_error
from navarena_gym.benchmark.results.records import Record, episode_record
from navarena_gym.benchmark.running.run import Finished, Run, RunSettings
from navarena_gym.core.errors import SettingError, import_extra
from navarena_gym.core.processes import exit_after
from navarena_gym.core.protocols import Protocol
from navarena_gym.datasets.episode import Episode
from navarena_gym.kernels.threads import get_num_threads, set_num_threads


class WorkerSession:
    """What lives in a worker's process: a `Run` of its own."""

    def load(
        self, settings: RunSettings, protocol: Protocol | None, threads: int, device: str | None, folder: str
    ) -> None:
        """Make the agent and the environment.

        Args:
            settings: What to run.
            protocol: The stored protocol of a resumed run.
            threads: How many threads this worker may use.
            device: Its CUDA device, or None to leave the choice as it is.
            folder: The user's working folder.
        """
        if device is not None:
            os.environ["CUDA_VISIBLE_DEVICES"] = device
        os.environ.setdefault("OMP_NUM_THREADS", str(threads))
        os.chdir(folder)  # A Ray worker starts elsewhere, and the user's paths may be relative.
        set_num_threads(threads)
        self._run = Run(settings, protocol, in_worker=True)

    def play(self, episodes: list[Episode]) -> list[Finished]:
        """Play `episodes`, and return them in the order in which they ended."""
        with exit_is_an_error():
            return list(self._run.play(episodes))


class Worker(typing.Protocol):
    """The main process's handle on a `WorkerSession`.

    Attributes:
        deaths: The errors by which a call's future says that the worker has died.
    """

    deaths: tuple[type[Exception], ...]

    def call(self, method: str, *arguments: Any) -> futures.Future[Any]:
        """Start the session's `method` with `arguments`, and return its future."""

    def kill(self) -> None:
        """End the worker, whatever it is doing."""


_SESSION = WorkerSession()


def _call_session(method: str, *arguments: Any) -> Any:
    return getattr(_SESSION, method)(*arguments)


class ProcessWorker:
    """A `Worker` in a process of this machine, which ends when the main process does."""

    deaths: tuple[type[Exception], ...] = (futures.BrokenExecutor,)

    def __init__(self) -> None:
        context = multiprocessing.get_context("spawn")  # A forked process cannot use CUDA.
        far_end, self._keepalive = context.Pipe(duplex=False)
        self._executor = futures.ProcessPoolExecutor(1, context, exit_after, (far_end.recv_bytes,))

    def call(self, method: str, *arguments: Any) -> futures.Future[Any]:
        """Start the session's `method` with `arguments`, and return its future."""
        return self._executor.submit(_call_session, method, *arguments)

    def kill(self) -> None:
        """End the process."""
        self._keepalive.close()
        self._executor.shutdown(cancel_futures=True)


class RayWorker:
    """A `Worker` that is an actor of the connected Ray cluster.

    Args:
        gpus: How many GPUs to reserve for it.
    """

    def __init__(self, gpus: float) -> None:
        self._ray = ray = import_extra("ray", "ray", "--ray-address")
        self.deaths: tuple[type[Exception], ...] = (ray.exceptions.RayActorError, ray.exceptions.OutOfMemoryError)
        actor_class = ray.remote(WorkerSession).options(num_cpus=1, num_gpus=gpus, scheduling_strategy="SPREAD")
        self._actor = actor_class.remote()

    def call(self, method: str, *arguments: Any) -> futures.Future[Any]:
        """Start the session's `method` with `arguments`, and return its future."""
        return getattr(self._actor, method).remote(*arguments).future()

    def kill(self) -> None:
        """End the actor."""
        self._ray.kill(self._actor)


def connect_to_ray(address: str, gpus: float) -> int:
    """Connect to the Ray cluster at `address`, and return how many workers with `gpus` GPUs it has room for."""
    ray = import_extra("ray", "ray", "--ray-address")
    try:
        ray.init(address, ignore_reinit_error=True, logging_level="error")
    except ConnectionError as error:
        raise SettingError(f"No Ray cluster answers at {address}: {error}") from error
    resources = ray.cluster_resources()
    room = int(min(resources.get("CPU", 0), resources.get("GPU", 0) / gpus if gpus else float("inf")))
    if not room:
        raise SettingError(f"The Ray cluster has no room for a worker with one CPU and {gpus:g} GPUs")
    return room


class _Job(NamedTuple):
    place: int  # Which worker has it.
    episodes: list[Episode]  # Empty while the worker is loading.


def run_on_workers(
    run: Run, episodes: Iterator[Episode], new_worker: Callable[[], Worker], count: int, devices: Sequence[str]
) -> Iterator[Finished]:
    """Deal episodes out to workers, and yield each as it ends.

    A worker is given episodes only once it has loaded, so one that waits for a free node holds none back.

    Args:
        run: The run, of which each worker makes a copy.
        episodes: The episodes to play.
        new_worker: Starts a worker.
        count: How many workers to keep.
        devices: CUDA devices to deal out to them.
    """
    threads = max(1, get_num_threads() // count)
    workers: dict[int, Worker] = {}
    pending: dict[futures.Future[Any], _Job] = {}

    def start(place: int) -> None:
        workers[place], device = new_worker(), devices[place % len(devices)] if devices else None
        loading = workers[place].call("load", run.settings, run.stored_protocol, threads, device, os.getcwd())  # noqa: PTH109
        pending[loading] = _Job(place, [])

    try:
        upcoming = list(itertools.islice(episodes, run.batch_size))
        for place in range(count if upcoming else 0):
            start(place)
        while upcoming or any(job.episodes for job in pending.values()):
            if not pending:
                raise SettingError("Every worker died while loading the agent. Try it without workers to see why.")
            future = futures.wait(pending, return_when=futures.FIRST_COMPLETED).done.pop()
            job = pending.pop(future)
            try:
                finished = future.result() or []
            except workers[job.place].deaths as death:
                workers.pop(job.place).kill()
                if job.episodes:
                    start(job.place)
                yield from (Finished(_lost_record(run, episode, death), {}) for episode in job.episodes)
                continue
            if upcoming:
                pending[workers[job.place].call("play", upcoming)] = _Job(job.place, upcoming)
                upcoming = list(itertools.islice(episodes, run.batch_size))
            yield from finished
    finally:
        for worker in workers.values():
            worker.kill()


def _lost_record(run: Run, episode: Episode, death: Exception) -> Record:
    run.env.reset(seed=episode_seed(run.settings.seed, episode), options={"episode": episode})
    cause = "perhaps for lack of memory"
    if run.settings.agent_timeout:
        cause = f"because the agent was stuck past its limit of {run.settings.agent_timeout:g} s or {cause}"
    return episode_record(run.env, f"The worker died during this episode, {cause}: {death}")
