"""Shares a door's burst among the workers that are idle, so that the person waits for fewer frames."""

from collections.abc import Callable
from functools import partial
from itertools import chain, pairwise
from typing import TypeVar

from nasion.app.workers import tasks
from nasion.app.workers.lanes import Lane, current_lane
from nasion.app.workers.pool import Pool
from nasion.app.workers.tasks import Burst, ModelFile

Made = TypeVar("Made")


def run_on_burst(pool: Pool, task: Callable[[ModelFile, Burst], Made], file: ModelFile, burst: Burst) -> Made:
    """The task's result or refusal is the same however many workers share the frames: one still judges them all."""
    frames = len(burst.frames)
    if frames > 1 and current_lane.get() is Lane.DOOR and (shares := min(frames, pool.idle)) > 1:
        bounds = pairwise(frames * share // shares for share in range(shares + 1))
        looks = [partial(tasks.look, file, burst._replace(frames=burst.frames[first:end])) for first, end in bounds]
        burst = burst._replace(frames=list(chain.from_iterable(pool.run_together(looks, file))))
    return pool.run(partial(task, file, burst), file)
