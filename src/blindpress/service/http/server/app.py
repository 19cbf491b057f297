"""The HTTP interface of the relay."""

import asyncio
import contextlib
import itertools
import re
from collections.abc import AsyncIterator
from typing import Annotated, Any, BinaryIO

import msgspec
import prometheus_client
from fastapi import APIRouter, Depends, FastAPI, Query, Request, Response, WebSocket
from fastapi.concurrency import run_in_threadpool
from fastapi.exceptions import RequestValidationError
from fastapi.responses import HTMLResponse, StreamingResponse
from fastapi.security import HTTPBearer
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from blindpress import errors
from blindpress.files import scratch_file
from blindpress.schemes.survey import Info
from blindpress.service.http import tokens, wire
from blindpress.service.http.server import manual
from blindpress.service.http.server.archive import Archive
from blindpress.service.http.server.gateway import Gateway, Visit
from blindpress.service.http.server.session import Session
from blindpress.service.http.server.sources import Prepared

_CHUNK_BYTES = 1 << 18
_BINARY = "application/octet-stream"
_ID = "^[0-9a-f]{64}$"
_METHODS = ("GET", "HEAD", "PUT", "POST", "DELETE")
_SCHEMAS, _COMPONENTS = msgspec.json.schema_components(
    [wire.Stored, wire.Listed, wire.Problem, Info], ref_template="#/components/schemas/{name}"
)
_bearer = HTTPBearer(auto_error=False, description="The contents of read.token, write.token or camera.token.")


def _needs(right: tokens.Right) -> Any:
    async def archive(request: Request, _: Annotated[object, Depends(_bearer)]) -> Archive:
        tokens.require(request.state.visit.role, right)
        return request.app.state.gateway.archive

    return Depends(archive)


def _documented(takes: str = "", gives: str = "application/json", schema: str = "") -> dict[str, Any]:
    """Describe bodies that FastAPI does not see, since they are streamed or encoded by msgspec."""

    def content(kind: str, name: str) -> dict[str, Any]:
        shape = {"$ref": f"#/components/schemas/{name}"} if name else {"type": "string", "format": "binary"}
        return {"content": {kind: {"schema": shape}}}

    failure = {"description": "A failure", **content("application/json", "Problem")}
    return {
        "response_class": Response,
        "responses": {200: content(gives, schema), "default": failure},
        "openapi_extra": {"requestBody": {"required": True, **content(takes, "")}} if takes else None,
    }


Reading = Annotated[Archive, _needs("read")]
Adding = Annotated[Archive, _needs("add")]
Changing = Annotated[Archive, _needs("change")]
routes, monitoring = APIRouter(prefix=wire.PREFIX), APIRouter()


@routes.get("/objects", **_documented(gives="application/jsonl", schema="Listed"))
def list_objects(archive: Reading, prefix: str = "") -> Response:
    """List the objects whose names begin with `prefix`, one to a line."""
    listing, encoder = archive.listing(prefix), msgspec.json.Encoder()
    batches = iter(lambda: encoder.encode_lines(itertools.islice(listing, 1000)), b"")
    first = next(batches, b"")  # A store that is down fails here, while a status can still be sent.
    return StreamingResponse(itertools.chain([first], batches), media_type="application/jsonl")


@routes.put("/objects/{name:path}", **_documented(_BINARY, schema="Stored"))
async def upload(archive: Adding, name: str, request: Request, replace: bool = False) -> Response:
    """Store an encrypted file, compressed if it has an exact offer. The answer comes once it is durable."""
    wire.check_name(name)
    tokens.require(role := request.state.visit.role, "change" if replace else "add")
    may_change = "change" in tokens.RIGHTS[role]
    async with _spooled(request) as file:
        return _json(await run_in_threadpool(archive.put, name, file, replace=replace, may_change=may_change))


@routes.get("/objects/{name:path}", **_documented(gives=_BINARY))
def download(
    archive: Reading,
    name: str,
    request: Request,
    offer: str | None = None,
    bpp: Annotated[float | None, Query(gt=0)] = None,
) -> Response:
    """Fetch a file as it is stored, or cut to an offer or a rate. `Range: bytes=N-` with `If-Range` resumes."""
    return _send(archive.prepare(wire.Subject(name, offer=offer, bpp=bpp), may_outline=False), request)


@routes.delete("/objects/{name:path}", status_code=204, response_class=Response)
def delete(archive: Changing, name: str, id_: Annotated[str | None, Query(alias="id", pattern=_ID)] = None) -> None:
    """Delete an object, if it has this `id`. The same file is then acknowledged, and not stored, unless it replaces."""
    archive.delete(name, None if id_ is None else bytes.fromhex(id_))


@routes.get("/info/{name:path}", **_documented(schema="Info"))
def describe(archive: Reading, name: str) -> Response:
    """Test a file's checksums, and list its pages and offers."""
    return _json(archive.info(name))


@routes.post("/receipts/{name:path}", **_documented(_BINARY, schema="Stored"))
async def cut_by_receipt(archive: Changing, name: str, request: Request) -> Response:
    """Replace the stored copy with the exact cut that a receipt lists."""
    async with _spooled(request) as file:
        return _json(await run_in_threadpool(archive.cut, name, file))


@routes.websocket(wire.LINK_PATH.removeprefix(wire.PREFIX))
async def link(socket: WebSocket) -> None:
    visit, gateway = socket.state.visit, socket.app.state.gateway
    if visit.role is None:
        visit.status, problem = gateway.problem(wire.TokenError("the relay does not know this token"))
        await socket.send_denial_response(_json(problem, visit.status))
        return
    await socket.accept()
    visit.status = 101
    await Session(socket, gateway, visit.client, visit.role).run()


@monitoring.get("/health", **_documented(gives="text/plain"))
def health(request: Request) -> Response:
    """Answer 200 if the store can be reached, and otherwise 503. This needs no token."""
    try:
        request.app.state.gateway.archive.probe()
    except errors.Error as error:
        return _json(request.app.state.gateway.problem(error)[1], 503)
    return Response("ok\n", media_type="text/plain")


@monitoring.get("/metrics", **_documented(gives="text/plain"))
def metrics(_: Reading, request: Request) -> Response:
    """Give the metrics in Prometheus's text format."""
    text = prometheus_client.generate_latest(request.app.state.gateway.metrics)
    return Response(text, media_type="text/plain; version=0.0.4")


@monitoring.get("/docs", include_in_schema=False)
def documentation(request: Request) -> Response:
    return HTMLResponse(manual.page(request.app.openapi()), headers={"Content-Security-Policy": manual.POLICY})


def create_app(gateway: Gateway) -> ASGIApp:
    """Return the ASGI application of a relay."""
    summary = "Stores and compresses encrypted images, without their keys."
    app = FastAPI(
        title="blindpress relay", summary=summary, version="1", docs_url=None, redoc_url=None, redirect_slashes=False
    )
    app.state.gateway = gateway
    app.include_router(routes)
    app.include_router(monitoring)
    app.openapi().setdefault("components", {}).setdefault("schemas", {}).update(_COMPONENTS)
    for kind in errors.Error, OSError, HTTPException, RequestValidationError:
        app.add_exception_handler(kind, _problem)
    return _Visited(app, gateway)


class _Visited:
    """Finds whose token a request bears, and records the request when it ends."""

    def __init__(self, app: ASGIApp, gateway: Gateway) -> None:
        self._app, self._gateway = app, gateway

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        role = self._gateway.tokens.role(dict(scope["headers"]).get(b"authorization", b"").decode("latin-1"))
        action = "link" if scope["type"] == "websocket" else scope["method"] if scope["method"] in _METHODS else "OTHER"
        visit = scope["state"]["visit"] = Visit((scope["client"] or "-")[0], role, action, scope["path"])
        visit.status = 403 if action == "link" else 500  # What the client gets if nothing else is said.

        async def counting_receive() -> Message:
            message = await receive()
            visit.received += len(message.get("body", b""))
            return message

        async def counting_send(message: Message) -> None:
            visit.status, visit.sent = message.get("status", visit.status), visit.sent + len(message.get("body", b""))
            await send(message)

        try:
            await self._app(scope, counting_receive, counting_send)
        finally:
            self._gateway.record(visit)


async def _problem(request: Request, error: Exception) -> Response:
    if isinstance(error, HTTPException):
        return _json(wire.Problem("RelayError", error.detail), error.status_code, error.headers)
    if isinstance(error, RequestValidationError):
        error = errors.UsageError("; ".join(f"{each['loc'][-1]}: {each['msg']}" for each in error.errors()))
    status, problem = request.app.state.gateway.problem(error)
    return _json(problem, status, {"WWW-Authenticate": "Bearer"} if status == 401 else None)


def _json(value: object, status: int = 200, headers: Any = None) -> Response:
    return Response(msgspec.json.encode(value), status, headers, "application/json")


def _send(file: Prepared, request: Request) -> Response:
    tag, size = f'"{file.sha256.hex()}"', file.head.size
    wanted = re.fullmatch(r"bytes=([0-9]{1,18})-", request.headers.get("range", ""))
    start = int(wanted[1]) if wanted and request.headers.get("if-range", tag) == tag else 0
    start = start if start < size else 0
    headers = {"ETag": tag, "Content-Length": str(size - start)}
    if start:
        headers["Content-Range"] = f"bytes {start}-{size - 1}/{size}"
    chunks = (file.read(offset, _CHUNK_BYTES) for offset in range(start, size, _CHUNK_BYTES))
    response = _Download(chunks, 206 if start else 200, headers, _BINARY)
    response.file = file
    return response


class _Download(StreamingResponse):
    """Closes its file however the response ends. Starlette leaves the iterator of a dropped one to the collector."""

    file: Prepared

    async def __call__(self, *arguments: Any) -> None:
        with contextlib.closing(self.file):
            await super().__call__(*arguments)


@contextlib.asynccontextmanager
async def _spooled(request: Request) -> AsyncIterator[BinaryIO]:
    """Give a request's body, and refuse it as soon as it is known to be too large, or falls silent."""
    gateway, chunks = request.app.state.gateway, request.stream()
    gateway.check_size(int(request.headers.get("content-length", 0)))
    with scratch_file() as file:
        try:
            while (chunk := await asyncio.wait_for(anext(chunks, None), gateway.idle_s)) is not None:
                gateway.check_size(file.tell() + len(chunk))
                await run_in_threadpool(file.write, chunk)
        except (TimeoutError, ClientDisconnect):
            raise HTTPException(408, "the body stopped coming", {"Connection": "close"}) from None
        yield file
