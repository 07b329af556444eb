"""What a cluster's worker does with one portion."""

import pickle
import warnings
from dataclasses import replace

import zstandard

from oddwire.engine.spread.portions import Portion
from oddwire.errors import OddwireError, OddwireWarning
from oddwire.readers.inputs import Input
from oddwire.readers.stores import size_at

ADVICE = "each worker needs the same paths, rights and credentials as this machine"


def portable(portion: Portion) -> Portion:
    """A worker starts in another folder."""
    for source in portion.inputs:
        if source.size is None:
            raise OddwireError(f"a cluster cannot read {source.name}, which can be read only once; save it as a file")
    return portion._replace(
        inputs=[replace(one, path=one.path and one.path.absolute(), alias=one.name) for one in portion.inputs]
    )


def errand(job: bytes, task: bytes) -> list[bytes]:
    """Give each thing that the job yields, and then its warnings, or else only its error."""
    portion: Portion = pickle.loads(task)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", OddwireWarning)
        try:
            for source in portion.inputs:
                _require_same(source)
            parcels = [*map(_packed, pickle.loads(job)(portion))]
        except OddwireError as error:
            return [_packed(error)]
        except OSError as error:  # else it would pass for the loss of the scheduler
            return [_packed(OddwireError(f"a worker failed: {error}"))]
    return parcels + [_packed(one.message) for one in caught if isinstance(one.message, OddwireWarning)]


def _packed(item: object) -> bytes:
    return zstandard.compress(pickle.dumps(item), 1)


def _require_same(source: Input) -> None:
    try:
        size = source.path.stat().st_size if source.path else size_at(str(source.address))
    except OSError as error:
        raise OddwireError(f"a worker cannot see {source.path} ({error.strerror}); {ADVICE}") from None
    except OddwireError as error:
        raise OddwireError(f"on a worker, {error}; {ADVICE}") from None
    if size != source.size:
        raise OddwireError(f"{source.name} has another size on a worker: it is still growing, or is another file")
