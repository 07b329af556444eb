"""Oddwire: a network intrusion detector that answers with a few ranked, explained incidents."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from oddwire.api.clustering import *  # noqa: F403
    from oddwire.api.extracting import extract as extract
    from oddwire.api.health import health as health
    from oddwire.api.label_sheets import propose as propose
    from oddwire.api.learning import *  # noqa: F403
    from oddwire.api.models import *  # noqa: F403
    from oddwire.api.predicting import *  # noqa: F403
    from oddwire.api.reporting import write_report as write_report
    from oddwire.api.samples import *  # noqa: F403
    from oddwire.api.scanning import *  # noqa: F403
    from oddwire.api.searching import search as search
    from oddwire.api.sharing import *  # noqa: F403
    from oddwire.api.sites import *  # noqa: F403
    from oddwire.api.traffic import *  # noqa: F403
    from oddwire.api.training import *  # noqa: F403
    from oddwire.api.verdicts import *  # noqa: F403
    from oddwire.api.watching import watch as watch
    from oddwire.conformal.estimator import ConformalDetector as ConformalDetector
    from oddwire.console.serving import serve as serve
    from oddwire.console.serving import serve_demo as serve_demo
    from oddwire.errors import OddwireError as OddwireError
    from oddwire.errors import OddwireWarning as OddwireWarning
    from oddwire.evaluation.metrics import Evaluation as Evaluation
    from oddwire.models.model import Model as Model
    from oddwire.outputs.formats import export as export
    from oddwire.records.campaigns import Campaign as Campaign
    from oddwire.records.changes import Change as Change
    from oddwire.records.changes import ChangeWarning as ChangeWarning
    from oddwire.records.incidents import Finding as Finding
    from oddwire.records.incidents import Incident as Incident
    from oddwire.records.incidents import Scan as Scan
    from oddwire.records.inspection import Inspection as Inspection
    from oddwire.records.learning import Status as Status
    from oddwire.records.sensor import Update as Update
    from oddwire.records.settings import FlowSettings as FlowSettings
    from oddwire.records.severity import Severity as Severity

__version__ = "0.1.0"

_EXPORTS = {
    "api.clustering": ("Clustering", "cluster", "cluster_rules", "newick"),
    "api.extracting": ("extract",),
    "api.health": ("health",),
    "api.models": ("calibrate", "evaluate", "load_model", "rules"),
    "api.predicting": ("predict", "write_predictions"),
    "api.training": ("compare", "train"),
    "api.label_sheets": ("propose",),
    "api.reporting": ("write_report",),
    "api.sites": ("allow", "allowances", "disallow", "history", "overview"),
    "api.learning": ("learn", "roll_back", "status"),
    "api.verdicts": ("label", "proposals", "unlabel", "verdicts"),
    "api.samples": ("read_samples", "write_streams"),
    "api.scanning": ("demo", "scan"),
    "api.searching": ("search",),
    "api.sharing": ("export_warnings", "import_warnings", "peers", "public_key"),
    "api.traffic": ("flows", "inspect", "payloads", "write_flows"),
    "api.watching": ("watch",),
    "records.sensor": ("Update",),
    "conformal.estimator": ("ConformalDetector",),
    "console.serving": ("serve", "serve_demo"),
    "errors": ("OddwireError", "OddwireWarning"),
    "evaluation.metrics": ("Evaluation",),
    "models.model": ("Model",),
    "outputs.formats": ("export",),
    "records.campaigns": ("Campaign",),
    "records.changes": ("Change", "ChangeWarning"),
    "records.incidents": ("Finding", "Incident", "Scan"),
    "records.inspection": ("Inspection",),
    "records.learning": ("Status",),
    "records.settings": ("FlowSettings",),
    "records.severity": ("Severity",),
}


def __getattr__(name: str) -> object:
    """Load each name on first use, so that no command pays for another's libraries."""
    for module, names in _EXPORTS.items():
        if name in names:
            return getattr(import_module(f"oddwire.{module}"), name)
    raise AttributeError(f"module 'oddwire' has no attribute {name!r}")


def __dir__() -> list[str]:
    return [name for names in _EXPORTS.values() for name in names]
