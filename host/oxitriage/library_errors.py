"""Converts the errors of the packages under the host into the host's own."""

from collections.abc import Iterator
from contextlib import contextmanager

from oxitriage.errors import BadInput, Fault, OxitriageError


@contextmanager
def converting_library_errors() -> Iterator[None]:
    try:
        yield
    except (OxitriageError, OSError, ImportError):
        raise
    except Exception as error:
        # Imported only after a failure, so that a command loads no library that it does not use.
        from oxitriage_models import ModelError
        from oxitriage_signal import SignalError
        from oxitriage_workers.errors import NoCluster, WorkersLost

        if isinstance(error, ModelError | SignalError | NoCluster):
            raise BadInput(str(error)) from error
        if isinstance(error, WorkersLost):
            raise Fault(str(error)) from error
        raise
