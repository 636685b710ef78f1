"""Runs episodes in other processes, on this machine or on a Ray cluster. A worker that dies is replaced."""

import itertools
import multiprocessing
import os
import typing
from collections.abc import Callable, Iterator, Sequence
from concurrent import futures
from typing import Any

from navarena_gym.benchmark.agents.briefs import episode_seed
from navarena_gym.benchmark.agents.calling import exit_is_an_error
from navarena_gym.benchmark.loop import Finished, Numbered
from navarena_gym.benchmark.results.records import Key, Record, episode_record, key_of
from navarena_gym.benchmark.running.run import Run
from navarena_gym.core.errors import SettingError, import_extra
from navarena_gym.core.processes import exit_after
from navarena_gym.datasets.episode import Episode
from navarena_gym.kernels.threads import get_num_threads, set_num_threads


class WorkerSession:
    """What lives in a worker's process: a `Run` of its own."""

    def load(self, run_arguments: tuple[Any, ...], threads: int, device: str | None, folder: str) -> None:
        """Make the run, to use `threads` threads and the CUDA `device`, from the user's working `folder`."""
        if device is not None:
            os.environ["CUDA_VISIBLE_DEVICES"] = device
        os.environ.setdefault("OMP_NUM_THREADS", str(threads))
        os.chdir(folder)  # A Ray worker starts elsewhere, and the user's paths may be relative.
        set_num_threads(threads)
        settings, protocol, collection = run_arguments
        self._run = Run(settings, protocol, collection, in_worker=True)

    def play(self, episodes: list[Numbered]) -> Finished:
        """Start `episodes` beside those under way, and return the first of them all to end."""
        with exit_is_an_error():
            for numbered in episodes:
                self._run.loop.start(*numbered)
            return self._run.loop.next_finished()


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
        return self._executor.submit(_call_session, method, *arguments)

    def kill(self) -> None:
        self._keepalive.close()
        self._executor.shutdown(cancel_futures=True)


class RayWorker:
    """A `Worker` that is an actor of the connected Ray cluster, with `gpus` GPUs."""

    def __init__(self, gpus: float) -> None:
        self._ray = ray = import_extra("ray", "ray", "--ray-address")
        self.deaths: tuple[type[Exception], ...] = (ray.exceptions.RayActorError, ray.exceptions.OutOfMemoryError)
        actor_class = ray.remote(WorkerSession).options(num_cpus=1, num_gpus=gpus, scheduling_strategy="SPREAD")
        self._actor = actor_class.remote()

    def call(self, method: str, *arguments: Any) -> futures.Future[Any]:
        return getattr(self._actor, method).remote(*arguments).future()

    def kill(self) -> None:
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


def run_on_workers(
    run: Run, episodes: Iterator[Numbered], new_worker: Callable[[], Worker], count: int, devices: Sequence[str]
) -> Iterator[Finished]:
    """Deal `episodes` out to `count` workers, each with a copy of `run` and one of `devices`, and yield them ended.

    A worker is given episodes only once it has loaded, so one that waits for a free node holds none back. If one dies
    with several under way, each of those is played again alone, so that only the one at fault fails.
    """
    threads, run_arguments = max(1, get_num_threads() // count), (run.settings, run.stored_protocol, run.collection)
    workers: dict[int, Worker] = {}
    playing: dict[int, dict[Key, Numbered]] = {}
    pending: dict[futures.Future[Any], int] = {}
    upcoming, suspects = list(itertools.islice(episodes, 1)), list[Numbered]()

    def start(place: int) -> None:
        workers[place], playing[place] = new_worker(), {}
        device = devices[place % len(devices)] if devices else None
        pending[workers[place].call("load", run_arguments, threads, device, os.getcwd())] = place  # noqa: PTH109

    def deal(place: int) -> None:
        if suspects:  # The worker first finishes what it has.
            more = [] if playing[place] else [suspects.pop(0)]
        else:
            room = run.loop.slot_count - len(playing[place])
            upcoming.extend(itertools.islice(episodes, room))
            more, upcoming[:room] = upcoming[:room], []
        playing[place] |= {episode.key: (number, episode) for number, episode in more}
        if playing[place]:
            pending[workers[place].call("play", more)] = place

    try:
        for place in range(count if upcoming else 0):
            start(place)
        while upcoming or suspects or any(playing.values()):
            if not pending:
                raise SettingError("Every worker died while loading the agent. Try it without workers to see why.")
            future = futures.wait(pending, return_when=futures.FIRST_COMPLETED).done.pop()
            place = pending.pop(future)
            try:
                finished = future.result()
            except workers[place].deaths as death:
                workers.pop(place).kill()
                if lost := list(playing.pop(place).values()):
                    start(place)
                if len(lost) == 1:
                    yield Finished(_lost_record(run, lost[0][1], death), {})
                else:
                    suspects += lost
                continue
            if finished:
                del playing[place][key_of(finished.record)]
            deal(place)
            if finished:
                yield finished
    finally:
        for worker in workers.values():
            worker.kill()


def _lost_record(run: Run, episode: Episode, death: Exception) -> Record:
    run.env.reset(seed=episode_seed(run.settings.seed, episode), options={"episode": episode})
    cause = "perhaps for lack of memory"
    if run.settings.agent_timeout:
        cause = f"because the agent was stuck past its limit of {run.settings.agent_timeout:g} s or {cause}"
    return episode_record(run.env, f"The worker died during this episode, {cause}: {death}")
