"""The lesser of NCD and reversed spamsum."""

from oddwire.similarity.contract import either
from oddwire.similarity.metrics.compression import NCD
from oddwire.similarity.metrics.spamsum import REVERSED

HYBRID = either(NCD, REVERSED)
