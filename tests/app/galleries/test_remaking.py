import threading
from functools import partial
from types import SimpleNamespace

from nasion.app.galleries.remaking import run_ahead


def test_every_worker_is_at_the_next_batch_while_one_is_stored_and_no_more_is_read():
    together, read = {batch: threading.Barrier(3 if batch == "b" else 2, timeout=30) for batch in "abc"}, []

    def job(batch, number):
        together[batch].wait()
        return {number: batch}

    def jobs_of(batch):
        read.append(batch)
        return [partial(job, batch, number) for number in range(2)]

    finished = run_ahead(SimpleNamespace(size=2), "abc", jobs_of)
    assert next(finished) == ("a", {0: "a", 1: "a"})
    together["b"].wait()
    assert read == ["a", "b"]
    assert [batch for batch, _ in finished] == ["b", "c"]
