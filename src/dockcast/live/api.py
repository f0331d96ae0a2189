"""The JSON API. Reading answers from memory, so that no request waits for a poll or a plan."""

from collections.abc import Callable
from typing import Any

from fastapi import APIRouter, HTTPException, Response

from dockcast.core.errors import DockcastError
from dockcast.live import schema
from dockcast.live.answers import Answers, as_json
from dockcast.live.desk import Desk
from dockcast.live.roster import OvertakenError

NOT_YET = {"model": schema.Refusal, "description": "The city has no status yet."}
UNKNOWN: dict[int | str, Any] = {404: {"model": schema.Refusal, "description": "There is none with that id."}}
REFUSED = UNKNOWN | {
    400: {"model": schema.Refusal, "description": "The van could not have done that."},
    409: {"model": schema.Refusal, "description": "The van has reported since `sequence`."},
}


def current_answers(desk: Desk) -> Answers:
    if (answers := desk.answers()) is None:
        raise HTTPException(503, desk.health()["problem"] or "The first status is being read.")
    return answers


def known(name: str, names: Any, what: str) -> str:
    if name not in names:
        raise HTTPException(404, f"There is no {what} {name[:80]!r}.")
    return name


def json_reply(encoded: bytes) -> Response:
    return Response(encoded, media_type="application/json")


def api_routes(desk: Desk) -> APIRouter:
    router = APIRouter(prefix="/api", responses={503: NOT_YET})

    def dated(question: Callable[..., Any], *arguments: Any) -> Response:
        return json_reply(current_answers(desk).encoded(question, *arguments, stale=desk.problem() is not None))

    def van_now(van: str) -> Response:
        return json_reply(current_answers(desk).encoded(Answers.van, known(van, desk.roster.crews.vans, "van")))

    def reported(van: str, record: Callable[[], None]) -> Response:
        known(van, desk.roster.crews.vans, "van")
        try:
            record()
        except DockcastError as error:
            raise HTTPException(409 if isinstance(error, OvertakenError) else 400, str(error)) from error
        return van_now(van)

    @router.get("/health", response_model=schema.Health)
    async def health() -> Response:
        """Whether the view is current. It answers 200 as long as the server runs, so watch `status`."""
        return json_reply(as_json(desk.health()))

    @router.get("/summary", response_model=schema.Summary)
    async def summary() -> Response:
        """The system now: the stations about to fail, running outages, and today's service."""
        return dated(Answers.summary)

    @router.get("/stations", response_model=schema.Stations)
    async def stations() -> Response:
        """Every station's stock, and its chances of being empty or full."""
        return dated(Answers.stations)

    @router.get("/stations/{station:path}", response_model=schema.StationDetail, responses=UNKNOWN)
    async def station(station: str) -> Response:
        """One station, with its stock in the hours ahead."""
        return dated(Answers.station, known(station, current_answers(desk).view.stations, "station"))

    @router.get("/vans", response_model=schema.Vans)
    async def vans() -> Response:
        """Every van, with its next stops."""
        return dated(Answers.vans)

    @router.get("/vans/{van:path}", response_model=schema.Van, responses=UNKNOWN)
    async def van(van: str) -> Response:
        """One van, with its next stops."""
        return van_now(van)

    @router.post("/vans/{van:path}/stops", response_model=schema.Van, responses=REFUSED)
    def report_stop(van: str, report: schema.StopReport) -> Response:
        """Mark a stop as done, changed or skipped. The load changes at once, and new stops follow shortly."""
        known(report.station, current_answers(desk).view.stations, "station")
        return reported(van, lambda: desk.mark(van, report.station, report.outcome, report.move, report.sequence))

    @router.post("/vans/{van:path}", response_model=schema.Van, responses=REFUSED)
    def correct_van(van: str, report: schema.VanReport) -> Response:
        """Correct a van's load, or put it on or off duty."""
        current_answers(desk)
        return reported(van, lambda: desk.correct(van, report.load, report.on_duty))

    return router
