"""A pool of worker processes, so that a scan which crashes, hangs or exhausts its reader costs only its own request."""

import logging
import signal
import threading
import time
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import suppress
from contextvars import copy_context
from typing import TypeVar

from nasion.app.base.problem import Problem, unavailable
from nasion.app.workers.lanes import Lane, current_lane
from nasion.app.workers.tasks import ModelReplaced
from nasion.app.workers.worker import LOOK_SECONDS, WarmUp, Worker, WorkerLost
from nasion.core.base.errors import TooLarge, UnreadableScan

log = logging.getLogger(__name__)
Result = TypeVar("Result")

WAIT_SECONDS = 10  # a later decision would open the door for whoever stands there by then
RETRY_SECONDS = 5
ATTEMPTS = 2


def no_worker_free() -> Problem:
    return unavailable("No scan worker is free. Try again shortly.")


class Pool:
    def __init__(self, size: int, memory_bytes: int, deadline_seconds: float) -> None:
        self.size, self._memory_bytes, self._deadline_seconds = size, memory_bytes, deadline_seconds
        self._lock = threading.Lock()
        self._closed = threading.Event()
        self._warm_ups: list[WarmUp] = []
        self.workers = {Worker(memory_bytes) for _ in range(size)}
        self._cold = list(self.workers)
        # Last in, first out: the worker that ran last has the model in its processor's cache.
        self._idle: list[Worker] = []
        self._busy: dict[Worker, Lane] = {}
        self._waiting: list[tuple[Lane, Future[Worker]]] = []

    @property
    def live(self) -> int:
        """How many are warm, whether idle or at work."""
        with self._lock:
            return len(self._idle) + len(self._busy)

    @property
    def idle(self) -> int:
        with self._lock:
            return len(self._idle)

    def start(self, warm_ups: Iterable[WarmUp]) -> None:
        """Return once every worker is warm, or the pool is closed."""
        self._warm_ups = list(warm_ups)
        cold, self._cold = self._cold, []
        if cold:
            threading.Thread(target=self._watch, name="worker watchdog", daemon=True).start()
        for thread in [self._bring_up_in_background(worker) for worker in cold]:
            thread.join()

    def run(self, call: Callable[[], Result], warm_up: WarmUp | None = None) -> Result:
        """Make a picklable call in a worker, and wait for its error or its result, which `replies` must know."""
        for _ in range(ATTEMPTS):
            worker = self._take(current_lane.get())
            try:
                if warm_up:
                    worker.warm_up(warm_up)
                return worker.run(call, self._deadline_seconds)
            except ModelReplaced:
                raise unavailable("The model's file is being replaced. Try again shortly.") from None
            except WorkerLost:
                if worker.frozen:  # which is no fault of the scan
                    continue
                if worker.process.returncode == -signal.SIGALRM:
                    raise TooLarge(
                        f"This scan took more than {self._deadline_seconds:g} seconds. Send one with fewer points."
                    ) from None
                raise UnreadableScan(
                    "This scan crashed its reader or used too much memory. Export it again, as binary PLY if you can."
                ) from None
            finally:
                self._give_back(worker)
        raise unavailable("The scan workers are not responding, and are being replaced. Try again shortly.")

    def run_together(self, calls: Sequence[Callable[[], Result]], warm_up: WarmUp | None = None) -> list[Result]:
        """`run` each at the same time, and wait for all. Of several errors, that of the earliest call is raised."""
        with ThreadPoolExecutor(len(calls)) as threads:
            others = [threads.submit(copy_context().run, self.run, call, warm_up) for call in calls[1:]]
            return [self.run(calls[0], warm_up), *(other.result() for other in others)]

    def close(self) -> None:
        with self._lock:
            self._closed.set()
            idle, self._idle = self._idle, []
            while self._waiting:
                self._waiting.pop()[1].set_exception(no_worker_free())
        for worker in self.workers:
            worker.process.kill()
            worker.process.wait()
        for worker in idle:
            worker.stop()

    def _take(self, lane: Lane) -> Worker:
        turn: Future[Worker] = Future()
        with self._lock:
            if self._closed.is_set():
                raise no_worker_free()
            self._waiting.append((lane, turn))
            self._hand_out()
        wait([turn], WAIT_SECONDS)
        with self._lock:
            if not turn.done():
                self._waiting.remove((lane, turn))
                raise no_worker_free()
        return turn.result()

    def _hand_out(self) -> None:
        """Under the lock. Gives idle workers to doors, and then to the others in their order of arrival."""
        for worker in [each for each in self._idle if each.frozen or each.process.poll() is not None]:
            self._idle.remove(worker)
            self._replace(worker)
        while self._idle:
            free_of_bulk = len(self._idle) + sum(lane is not Lane.BULK for lane in self._busy.values())
            bulk_may_start = free_of_bulk > 1 or self.size == 1
            allowed = [(lane, turn) for lane, turn in self._waiting if lane is not Lane.BULK or bulk_may_start]
            if not allowed:
                return
            lane, turn = min(allowed, key=lambda waiter: waiter[0] is not Lane.DOOR)
            self._waiting.remove((lane, turn))
            self._busy[worker := self._idle.pop()] = lane
            turn.set_result(worker)

    def _give_back(self, worker: Worker) -> None:
        with self._lock:
            self._busy.pop(worker, None)
            self._idle.append(worker)
            self._hand_out()

    def _watch(self) -> None:
        """Also with no requests: a replica that is not ready gets none that would find its workers gone."""
        while not self._closed.wait(LOOK_SECONDS):
            with self._lock:
                workers = list(self.workers)
            for worker in workers:
                worker.kill_if_frozen()
            with self._lock:
                self._hand_out()

    def _replace(self, worker: Worker) -> None:
        if not self._closed.is_set():
            fate = "froze" if worker.frozen else f"ended with status {worker.process.returncode}"
            log.warning("A scan worker %s and is being replaced", fate)
        self._bring_up_in_background(worker)

    def _bring_up_in_background(self, worker: Worker) -> threading.Thread:
        thread = threading.Thread(target=self._bring_up, args=[worker], name="worker start", daemon=True)
        thread.start()
        return thread

    def _bring_up(self, worker: Worker) -> None:
        """Warms a worker, or one in its place if it has ended, and puts it to work."""
        while True:
            try:
                if worker.frozen or worker.process.poll() is not None:
                    worker.stop()
                    with self._lock:
                        if self._closed.is_set():
                            return
                        self.workers.discard(worker)
                        self.workers.add(worker := Worker(self._memory_bytes))
                for call in self._warm_ups:
                    with suppress(ModelReplaced):  # the new one is warmed on first use
                        worker.warm_up(call)
                return self._give_back(worker)
            except Exception:
                worker.stop()
                if not self._closed.is_set():
                    log.exception("A scan worker failed to start")
                    time.sleep(RETRY_SECONDS)
