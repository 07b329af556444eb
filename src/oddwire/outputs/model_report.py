"""An evaluation as one HTML file that loads nothing else."""

from collections.abc import Sequence

from oddwire.evaluation.metrics import Evaluation
from oddwire.evaluation.profile import Profile
from oddwire.outputs.model_figures import NONE, Grid, grids, headlines, share
from oddwire.outputs.model_plots import plots
from oddwire.outputs.pages import render_page


def model_report(result: Evaluation, profile: Profile, sources: Sequence[str]) -> bytes:
    features = [
        [name, f"{distinct:,}", share(missing), share(unseen), NONE if skew is None else f"{skew:,.1f}"]
        for name, distinct, missing, unseen, skew in profile.features.rows()
    ]
    return render_page(
        "evaluation.html",
        result=result,
        sources=sources,
        headlines=headlines(result),
        plots=plots(result),
        grids=[grid for grid in grids(result) if grid.rows],
        balance=profile.classes.rows(),
        features=Grid("Features, most skewed first", ["Feature", "Values", "Missing", "Unseen", "Skew"], features),
        share=share,
    )
