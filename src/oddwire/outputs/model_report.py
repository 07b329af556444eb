"""An evaluation as one HTML file that loads nothing else."""

from base64 import b64encode
from collections.abc import Sequence

from jinja2 import Environment, PackageLoader, StrictUndefined

from oddwire.evaluation.metrics import Evaluation
from oddwire.evaluation.profile import Profile
from oddwire.outputs.model_figures import NONE, Grid, grids, headlines, share
from oddwire.outputs.model_plots import plots


def model_report(result: Evaluation, profile: Profile, sources: Sequence[str]) -> str:
    templates = Environment(loader=PackageLoader("oddwire.outputs"), autoescape=True, undefined=StrictUndefined)
    features = [
        [name, f"{distinct:,}", share(missing), share(unseen), NONE if skew is None else f"{skew:,.1f}"]
        for name, distinct, missing, unseen, skew in profile.features.rows()
    ]
    return templates.get_template("evaluation.html").render(
        result=result,
        sources=sources,
        headlines=headlines(result),
        plots=[(plot, b64encode(plot.svg).decode()) for plot in plots(result)],
        grids=[grid for grid in grids(result) if grid.rows],
        balance=profile.classes.rows(),
        features=Grid("Features, most skewed first", ["Feature", "Values", "Missing", "Unseen", "Skew"], features),
        share=share,
    )
