"""Applies a model to the flows of a scan. It stands in the ordered stage, as KDD's windows look back in time."""

from collections import Counter
from collections.abc import Iterable, Iterator

import polars as pl

from oddwire.api.model_alarms import JUDGED, alarm_detector
from oddwire.api.model_inputs import load_model
from oddwire.api.stream_scan import StreamStage
from oddwire.errors import OddwireError
from oddwire.features.flows import ByStart, with_duration
from oddwire.features.kdd import with_kdd_columns
from oddwire.models.model import Model
from oddwire.models.samples.encoding import SampleEncoding
from oddwire.readers.inputs import PathLike
from oddwire.readers.labelled.published import KDD, key
from oddwire.records.tables import FLOWS, Batch
from oddwire.records.wording import listed

FLOW_COLUMNS = {*FLOWS, "duration"}


class ModelStage:
    """Pass a reader's batches through `batches`, and add `detectors` to the detectors."""

    payload_bytes = 0

    def __init__(self, model: Model, false_alarm_rate: float | None) -> None:
        self._model = model
        self._rate = self._model.rate(false_alarm_rate)
        names = self._model.encoding.names
        self._on_kdd = not set(map(key, names)) <= FLOW_COLUMNS
        if self._on_kdd and (foreign := [name for name in names if key(name) not in KDD]):
            foreign = [name for name in foreign if key(name) not in FLOW_COLUMNS] or foreign
            raise OddwireError(
                f"the model was not trained on flows or KDD's columns: it needs {listed(foreign, len(foreign))}"
            )
        self.needs_all_flows = self._on_kdd
        self.detectors = [alarm_detector(self._model, self._rate)]

    def batches(self, batches: Iterable[Batch]) -> Iterator[Batch]:
        """Yield the same batches, and the table of judged flows."""
        with ByStart() as waiting:
            for batch in batches:
                yield batch
                if "flows" in batch and len(flows := batch["flows"].filter("final")):
                    if self._on_kdd:
                        waiting.add(flows)
                    else:
                        yield self._judged(flows, with_duration(flows))
            for flows, columns in with_kdd_columns(waiting.batches()):
                yield self._judged(flows, columns)

    def account(self, counts: Counter[str]) -> None:
        """It judges every flow, so it has nothing to add."""

    def _judged(self, flows: pl.DataFrame, features: pl.DataFrame) -> Batch:
        predictions = self._model.predict(features, self._rate).select("alarm", "label", "novel", "p_normal")
        return {JUDGED: predictions.hstack(flows.select("start", "end", "src_ip", "dst_ip", "proto", "dst_port"))}


def stage_of(model: Model | PathLike, false_alarm_rate: float | None = None) -> ModelStage | StreamStage:
    if isinstance((fitted := load_model(model)).encoding, SampleEncoding):
        return StreamStage(fitted, fitted.encoding, false_alarm_rate)
    return ModelStage(fitted, false_alarm_rate)
