"""The command line: a thin front over the Python API."""

import gc
import io
import logging
import os
import signal
import sys
import traceback
import warnings

from oddwire.cli.app import app
from oddwire.cli.notes import NoteHandler, note
from oddwire.errors import OddwireError, OddwireWarning

COULD_NOT = 2


def main() -> None:
    # Importing Numba and Polars makes many objects and no garbage.
    gc.set_threshold(500_000)
    # Nothing here uses BLAS, whose threads would spin on start-up.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Unwind as for Ctrl-C, so that no half-written file stays.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    if hasattr(signal, "SIGPIPE"):  # end as other tools do when `head` has had enough
        signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    sys.stdout, sys.stderr = (stream or io.StringIO() for stream in (sys.stdout, sys.stderr))  # None when closed
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    log = logging.getLogger("oddwire")
    log.addHandler(NoteHandler())
    log.setLevel(logging.INFO)
    warnings.simplefilter("always", OddwireWarning)
    warnings.showwarning = lambda message, *_, **__: note(f"warning: {message}")
    try:
        app(prog_name="oddwire")
    except OddwireError as error:
        note(f"error: {error}")
        sys.exit(COULD_NOT)
    except OSError as error:  # the library reports its own files, so this is standard output
        note(f"error: {error.strerror or error}")
        sys.exit(COULD_NOT)
    except Exception:  # noqa: BLE001  Python's own status, 1, would read as --fail-on
        traceback.print_exc()
        sys.exit(COULD_NOT)
    finally:
        gc.freeze()  # spares a last collection over everything imported
