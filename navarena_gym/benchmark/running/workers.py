"""Runs episodes in other processes, on this machine or on a Ray cluster. A worker that dies is replaced."""

import itertools
import multiprocessing
import os
from collections.abc import Callable, Iterator, Sequence
from concurrent import futures
from typing import Any, Protocol

from navarena_gym.benchmark.results.records import Record, episode_record
from navarena_gym.benchmark.running.run import Run, RunSettings
from navarena_gym.core.errors import SettingError, import_extra
from navarena_gym.core.processes import exit_after
from navarena_gym.datasets.episode import Episode
from navarena_gym.kernels.threads import get_num_threads, set_num_threads

Finished = tuple[Record, dict[str, float]]  # With the seconds that it took.


class _Player:
    """Lives in a worker."""

    def load(self, settings: RunSettings, threads: int, device: str | None, folder: str) -> None:
        if device is not None:
            os.environ["CUDA_VISIBLE_DEVICES"] = device
        os.environ.setdefault("OMP_NUM_THREADS", str(threads))
        os.chdir(folder)  # A Ray worker starts elsewhere, and the user's paths may be relative.
        set_num_threads(threads)
        self._runner = Run(settings).runner

    def play(self, episodes: list[Episode]) -> list[Finished]:
        return [(record, take_seconds(self._runner.seconds)) for record in self._runner.run_all(episodes)]


def take_seconds(clock: dict[str, float]) -> dict[str, float]:
    seconds = dict(clock)
    clock.update(dict.fromkeys(clock, 0.0))
    return seconds


class Worker(Protocol):
    deaths: tuple[type[Exception], ...]

    def call(self, method: str, *arguments: Any) -> futures.Future[Any]: ...
    def kill(self) -> None: ...


_PLAYER = _Player()


def _call_player(method: str, *arguments: Any) -> Any:
    return getattr(_PLAYER, method)(*arguments)


class ProcessWorker:
    deaths: tuple[type[Exception], ...] = (futures.BrokenExecutor,)

    def __init__(self) -> None:
        context = multiprocessing.get_context("spawn")  # A forked process cannot use CUDA.
        far_end, self._leash = context.Pipe(duplex=False)
        self._executor = futures.ProcessPoolExecutor(1, context, exit_after, (far_end.recv_bytes,))

    def call(self, method: str, *arguments: Any) -> futures.Future[Any]:
        return self._executor.submit(_call_player, method, *arguments)

    def kill(self) -> None:
        self._leash.close()
        self._executor.shutdown(cancel_futures=True)


class RayWorker:
    def __init__(self, gpus: float) -> None:
        self._ray = ray = import_extra("ray", "ray", "--ray-address")
        self.deaths: tuple[type[Exception], ...] = (ray.exceptions.RayActorError, ray.exceptions.OutOfMemoryError)
        self._actor = ray.remote(_Player).options(num_cpus=1, num_gpus=gpus, scheduling_strategy="SPREAD").remote()

    def call(self, method: str, *arguments: Any) -> futures.Future[Any]:
        return getattr(self._actor, method).remote(*arguments).future()

    def kill(self) -> None:
        self._ray.kill(self._actor)


def connect_to_ray(address: str, gpus: float) -> int:
    """Returns how many workers the cluster has room for."""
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


def run_on_workers(
    run: Run, episodes: Iterator[Episode], new_worker: Callable[[], Worker], count: int, devices: Sequence[str]
) -> Iterator[Finished]:
    """A worker is given episodes only once it has loaded, so one that waits for a free node holds none back."""
    threads = max(1, get_num_threads() // count)
    workers: dict[int, Worker] = {}
    pending: dict[futures.Future[Any], tuple[int, list[Episode]]] = {}

    def start(place: int) -> None:
        workers[place], device = new_worker(), devices[place % len(devices)] if devices else None
        pending[workers[place].call("load", run.settings, threads, device, os.getcwd())] = place, []  # noqa: PTH109

    try:
        upcoming = list(itertools.islice(episodes, run.batch_size))
        for place in range(count if upcoming else 0):
            start(place)
        while upcoming or any(given for _, given in pending.values()):
            if not pending:
                raise SettingError("Every worker died while loading the agent. Try it without workers to see why.")
            future = futures.wait(pending, return_when=futures.FIRST_COMPLETED).done.pop()
            place, given = pending.pop(future)
            try:
                finished = future.result() or []
            except workers[place].deaths as death:
                workers.pop(place).kill()
                if given:
                    start(place)
                yield from ((_lost(run, episode, death), {}) for episode in given)
                continue
            if upcoming:
                pending[workers[place].call("play", upcoming)] = place, upcoming
                upcoming = list(itertools.islice(episodes, run.batch_size))
            yield from finished
    finally:
        for worker in workers.values():
            worker.kill()


def _lost(run: Run, episode: Episode, death: Exception) -> Record:
    run.env.reset(options={"episode": episode})
    return episode_record(run.env, f"The worker died during this episode, perhaps for lack of memory: {death}")
