"""The model file: a ZIP archive of one JSON document and NumPy arrays. Opening it runs nothing that it holds.

The kinds below, their fields and what those mean are the format, and files already written must keep their meaning:
a new field needs a default that does what older files did, and any other change needs a new kind.
"""

import json
import os
import zipfile
from collections.abc import Mapping
from dataclasses import fields
from typing import IO, Any

import msgspec
import numpy as np
import polars as pl

from oddwire.errors import OddwireError
from oddwire.features.dataset import Intake
from oddwire.features.encoding import Encoding, Feature
from oddwire.features.labels import Labelling
from oddwire.models import bayes, boosting, combined, forests, immune, neighbours, networks, svm, trees
from oddwire.models.auditing import Suspects
from oddwire.models.c45.tree import DecisionTree
from oddwire.models.correcting import Corrected
from oddwire.models.model import Model
from oddwire.models.samples import naming, rarity, staples, vectors, vocabulary
from oddwire.models.samples.encoding import SampleEncoding
from oddwire.readers.archives import refuse_bomb

FORMAT, VERSION, DOCUMENT = "oddwire-model", 1, "model.json"
KINDS: dict[str, Any] = {
    "table-model": Model,
    "intake": Intake,
    "suspects": Suspects,
    "labelling": Labelling,
    "encoding": Encoding,
    "feature": Feature,
    "trees": trees.Trees,
    "boosted": boosting.Boosted,
    "forest": forests.Forest,
    "network": networks.Network,
    "kernel-machine": svm.KernelMachine,
    "neighbours": neighbours.Neighbours,
    "distances": neighbours.Distances,
    "repertoire": immune.Repertoire,
    "bayesian-network": bayes.BayesianNetwork,
    "density": bayes.Density,
    "decision-tree": DecisionTree,
    "combined": combined.Combined,
    "corrected": Corrected,
    "yardstick": combined.Yardstick,
    "sample-encoding": SampleEncoding,
    "gram-rarity": rarity.Rarity,
    "gram-vocabulary": vocabulary.Vocabulary,
    "gram-neighbours": vectors.Nearest,
    "gram-linear": vectors.Linear,
    "gram-forest": vectors.Voting,
    "named": naming.Named,
    "with-staples": staples.WithStaples,
}
_NAMES = {kind: name for name, kind in KINDS.items()}


def write_model(model: Model, file: IO[bytes]) -> None:
    """The same model gives the same bytes."""
    with zipfile.ZipFile(file, "w") as archive:

        def member(name: str) -> IO[bytes]:
            entry = zipfile.ZipInfo(name)
            entry.compress_type = zipfile.ZIP_DEFLATED
            return archive.open(entry, "w")

        def plain(value: Any) -> Any:
            if isinstance(value, np.ndarray):
                with member(name := f"arrays/{len(archive.infolist())}.npy") as array:
                    np.save(array, value, allow_pickle=False)
                return {"array": name}
            if type(value) in _NAMES:
                parts = {field.name: plain(getattr(value, field.name)) for field in fields(value)}
                return {"kind": _NAMES[type(value)], "fields": parts}
            if isinstance(value, Mapping):
                return {"mapping": dict(value)}
            return [*map(plain, value)] if isinstance(value, tuple) else value

        document = json.dumps({"format": FORMAT, "version": VERSION, "model": plain(model)}, indent=1)
        with member(DOCUMENT) as text:
            text.write(document.encode())


def read_model(file: IO[bytes], name: str) -> Model:
    try:
        with zipfile.ZipFile(file) as archive:
            refuse_bomb(archive, name, file.seek(0, os.SEEK_END))
            with archive.open(DOCUMENT) as text:  # read whole, it could grow past its stated size
                document = json.loads(text.read(archive.getinfo(DOCUMENT).file_size))
            if document["format"] == FORMAT and document["version"] > VERSION:
                raise OddwireError(f"{name} is a model of version {document['version']}; upgrade Oddwire to use it")
            model: Model = _built(document["model"], archive)
        # A trial, so that parts that do not fit together fail here.
        shape = model.scorer.score(model.encoding.trial(model.exemplars)).strangeness.shape
        _check_words(model)
        np.concatenate(model.calibration)  # which takes only arrays
        if not shape[1] == len(model.classes) == len(model.calibration):
            raise ValueError("the classes differ in number")
    except OddwireError:
        raise
    except Exception:  # noqa: BLE001  each decompressor, NumPy's header and every kind have errors of their own
        raise OddwireError(f"{name} is not an Oddwire model, or is damaged") from None
    return model


def _check_words(model: Model) -> None:
    """The trial tries the numbers only."""
    features = model.encoding.features
    for names in (model.classes, *(feature.categories or () for feature in features)):
        pl.Enum(names)  # which takes only distinct words
    msgspec.convert([model.name, *model.seen_types, *(feature.name for feature in features)], list[str])
    msgspec.convert(vars(model.labelling), Labelling)


def _built(value: Any, archive: zipfile.ZipFile) -> Any:
    match value:
        case {"array": name}:
            with archive.open(name) as array:
                return np.lib.format.read_array(array, allow_pickle=False)
        case {"kind": kind, "fields": parts}:
            return KINDS[kind](**{name: _built(part, archive) for name, part in parts.items()})
        case {"mapping": mapping}:
            return mapping
        case list():
            return tuple(_built(item, archive) for item in value)
    return value
