"""Gathers the routes and the pages' files."""

import mimetypes
from importlib.resources import files

from fastapi import APIRouter, Depends, FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse, Response
from fastapi.security import HTTPBearer
from fastapi.staticfiles import StaticFiles

from oddwire.console import campaigns, hosts, incidents, promises
from oddwire.console.guards import API
from oddwire.console.models import Problem
from oddwire.errors import NotFoundError, OddwireError

API_VERSION = "1"
TOKEN = HTTPBearer(scheme_name="token", description="The content of `console.token` in the site's folder.")

mimetypes.add_type("text/javascript", ".js")  # Windows' registry may say otherwise, and browsers then refuse it


def new_app() -> FastAPI:
    """It needs a `Desk` as `state.desk`, and the guards around it."""
    app = FastAPI(
        title="Oddwire console", version=API_VERSION, openapi_url=f"{API}/openapi.json", docs_url=None, redoc_url=None
    )
    api = APIRouter(
        prefix=API,
        dependencies=[Depends(TOKEN)],
        responses={"4XX": {"model": Problem, "description": "Refused, with the reason"}},
        generate_unique_id_function=lambda route: route.name,
    )
    for module in (incidents, campaigns, hosts, promises):
        api.include_router(module.routes)
    app.include_router(api)
    app.add_api_route("/report.css", _report_style, include_in_schema=False)
    app.mount("/", StaticFiles(packages=[("oddwire.console", "static")], html=True))
    app.exception_handler(OddwireError)(_could_not)
    app.exception_handler(RequestValidationError)(_invalid)
    return app


def _report_style() -> Response:
    return Response((files("oddwire.outputs") / "templates/style.css").read_bytes(), media_type="text/css")


def _could_not(_: Request, error: OddwireError) -> JSONResponse:
    return JSONResponse(Problem(detail=str(error)).model_dump(), 404 if isinstance(error, NotFoundError) else 400)


def _invalid(_: Request, error: RequestValidationError) -> JSONResponse:
    first = error.errors()[0]
    return JSONResponse(Problem(detail=f"{'.'.join(map(str, first['loc']))}: {first['msg']}").model_dump(), 422)
