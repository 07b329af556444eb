"""Applies a model of payloads to the streams of a scan."""

from collections import Counter
from collections.abc import Iterable, Iterator

import polars as pl

from oddwire.api.model_alarms import JUDGED, alarm_detector
from oddwire.api.model_inputs import warn
from oddwire.detectors import spreading
from oddwire.errors import OddwireError
from oddwire.models.model import Model
from oddwire.models.samples.encoding import SampleEncoding
from oddwire.readers.samples.streams import STREAM_BYTES, streams_in
from oddwire.records.tables import Batch
from oddwire.records.wording import listed

FLOW = ("start", "end", "src_ip", "dst_ip", "proto", "dst_port")
GRAM_SIZE, GRAMS_IN_A_SKETCH, FEWEST_GRAMS = 5, 3, 16


class StreamStage:
    """Pass a reader's batches through `batches`, and add `detectors` to the detectors."""

    payload_bytes, needs_all_flows = STREAM_BYTES, False

    def __init__(self, model: Model, encoding: SampleEncoding, false_alarm_rate: float | None) -> None:
        if not encoding.of_bytes or encoding.text:
            raise OddwireError(f"a model of {encoding.kind} cannot judge traffic; train one with --kind streams")
        if not model.has_normal:
            raise OddwireError("the model has no normal class, so every stream would raise an alarm")
        self._model, self._rate, self._ports = model, model.rate(false_alarm_rate), encoding.ports
        self._kind = "requests" if encoding.kind == "requests" else "streams"
        self.detectors = [alarm_detector(model, self._rate), spreading.DETECTOR]

    def batches(self, batches: Iterable[Batch]) -> Iterator[Batch]:
        """Yield the same batches less their payloads, and the verdicts on those."""
        for batch in batches:
            yield {name: rows for name, rows in batch.items() if name != "payloads"}
            if "payloads" in batch and len(streams := self._streams(batch)):
                verdicts = self._model.predict(streams, self._rate).select("alarm", "label", "novel", "p_normal")
                yield {JUDGED: verdicts.hstack(streams.select(FLOW))}
                unknown = batch["payloads"].join(streams.filter(verdicts["novel"]), "flow_id", how="semi")
                if len(sent := streams_in({**batch, "payloads": unknown}, "requests")):
                    yield {spreading.UNKNOWN: sent.select(*FLOW, sketch=_sketches(sent["content"]))}

    def account(self, counts: Counter[str]) -> None:
        if not counts[JUDGED]:
            to = f" to port {listed(self._ports, len(self._ports))}" if self._ports else ""
            warn(f"the model judged nothing: it needs a capture with payloads{to}")

    def _streams(self, batch: Batch) -> pl.DataFrame:
        """A model of a service's requests would find every other service strange."""
        if self._ports:
            served = batch["flows"].filter(pl.format("{}/{}", "dst_port", "proto").is_in(self._ports))
            batch = {**batch, "payloads": batch["payloads"].join(served, "flow_id", how="semi")}
        return streams_in(batch, self._kind)


def _sketches(contents: pl.Series) -> pl.Series:
    """The least hashes of a payload's n-grams, which its near copies share. Null if it is too short to tell apart."""
    from oddwire.similarity.profiles import profiles

    grams = profiles(contents, (GRAM_SIZE,))
    starts, sizes = grams.indptr[:-1], pl.Series(grams.indptr).diff()[1:]
    sketches = pl.zeros(len(contents), pl.Int64, eager=True)
    for place in range(GRAMS_IN_A_SKETCH if grams.nnz else 0):
        sketches = sketches * grams.shape[1] + pl.Series(grams.indices.take(starts + place, mode="clip"))
    return sketches.set(sizes < FEWEST_GRAMS, None)
