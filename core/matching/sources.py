"""Which scans a model has seen, so that an evaluation can tell when it is tested on them."""

from collections.abc import Iterable

from nasion.core.calibration.calibration import Record


class Sources(Record):
    """SHA-256 hashes of scan files, with those of every model that this one derives from."""

    trained: tuple[str, ...] = ()
    calibrated: tuple[str, ...] = ()
    complete: bool = True  # false if it is, or derives from, a file that kept no record

    def and_also(self, trained: Iterable[str] = (), calibrated: Iterable[str] = ()) -> "Sources":
        return Sources(
            trained=tuple(sorted({*self.trained, *trained})),
            calibrated=tuple(sorted({*self.calibrated, *calibrated})),
            complete=self.complete,
        )


NO_FILES = Sources()  # the shipped models saw only simulated people, whose scans were never files
UNKNOWN = Sources(complete=False)
