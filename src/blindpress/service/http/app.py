"""The HTTP interface of the relay."""

import asyncio
import contextlib
import itertools
import logging
import os
import re
from collections.abc import AsyncIterator
from contextlib import AbstractContextManager
from typing import Annotated, Any, BinaryIO

import msgspec
from fastapi import APIRouter, Depends, FastAPI, Query, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.exceptions import RequestValidationError
from fastapi.responses import StreamingResponse
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from blindpress import errors
from blindpress.container.records import unpack
from blindpress.files import printable, scratch_file, sha256_of
from blindpress.schemes.survey import Info
from blindpress.service.http import wire
from blindpress.service.http.archive import Archive, ConflictError, MissingError
from blindpress.service.http.tokens import Right, Tokens
from blindpress.service.stores import StoreError

_CHUNK_BYTES = 1 << 18
_SILENT_SECONDS = 60
_BINARY = "application/octet-stream"
_STATUSES = {
    MissingError: 404,
    ConflictError: 409,
    errors.OfferError: 409,
    errors.LimitError: 413,
    errors.FormatError: 422,
    errors.UsageError: 400,
}
_SCHEMAS, _COMPONENTS = msgspec.json.schema_components(
    [wire.Stored, wire.Listed, wire.Problem, Info], ref_template="#/components/schemas/{name}"
)
_bearer = HTTPBearer(auto_error=False, description="The contents of read.token or write.token.")


def _needs(right: Right) -> Any:
    async def archive(
        request: Request, presented: Annotated[HTTPAuthorizationCredentials | None, Depends(_bearer)]
    ) -> Archive:
        rights = request.app.state.tokens.rights(presented.credentials) if presented else ()
        if not rights:
            raise HTTPException(401, "the relay does not know this token", {"WWW-Authenticate": "Bearer"})
        if right not in rights:
            raise HTTPException(403, "this token may only read")
        return request.app.state.archive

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
Writing = Annotated[Archive, _needs("write")]
routes = APIRouter(prefix=wire.PREFIX)


@routes.get("/objects", **_documented(gives="application/jsonl", schema="Listed"))
def list_objects(archive: Reading, prefix: str = "") -> Response:
    """List the objects whose names begin with `prefix`, one to a line."""
    listing, encoder = archive.listing(prefix), msgspec.json.Encoder()
    batches = iter(lambda: encoder.encode_lines(itertools.islice(listing, 1000)), b"")
    first = next(batches, b"")  # A store that is down fails here, while a status can still be sent.
    return StreamingResponse(itertools.chain([first], batches), media_type="application/jsonl")


@routes.put("/objects/{name:path}", **_documented(_BINARY, schema="Stored"))
async def upload(archive: Writing, name: str, request: Request, replace: bool = False) -> Response:
    """Store an encrypted file, compressed if it has an exact offer. The answer comes once it is durable."""
    wire.check_name(name)
    async with _spooled(request) as file:
        return _json(await run_in_threadpool(archive.put, name, file, replace))


@routes.get("/objects/{name:path}", **_documented(gives=_BINARY))
def download(
    archive: Reading,
    name: str,
    request: Request,
    offer: str | None = None,
    bpp: Annotated[float | None, Query(gt=0)] = None,
) -> Response:
    """Fetch a file as it is stored, or cut to an offer or a rate. `Range: bytes=N-` with `If-Range` resumes."""
    return _send(archive.open(name, offer=offer, bpp=bpp), request)


@routes.get("/info/{name:path}", **_documented(schema="Info"))
def describe(archive: Reading, name: str) -> Response:
    """Test a file's checksums, and list its pages and offers."""
    return _json(archive.info(name))


@routes.get("/outlines/{name:path}", **_documented(gives=_BINARY))
def outline(archive: Reading, name: str, request: Request, plain: bool = True) -> Response:
    """Begin an interactive pull: fetch the file with a stand-in for each section. 204 says to download it instead.

    `plain=false` leaves out the bytes that are no page's, which a lower offer does not need.
    """
    return _send(archive.outline(name, plain), request)


@routes.post("/syndromes/{name:path}", **_documented(wire.MSGPACK, _BINARY))
async def syndromes(archive: Reading, name: str, request: Request) -> Response:
    """Answer `[id, page, stage, [[start, size, first, last], ...]]` with the bytes of each ask in turn."""
    body = b"".join([chunk async for chunk in _body(request, wire.MAX_QUESTION_BYTES)])
    question = unpack(body, wire.Question, "the question")
    return Response(await run_in_threadpool(archive.answer, name, question), media_type=_BINARY)


@routes.post("/receipts/{name:path}", **_documented(_BINARY, schema="Stored"))
async def cut_by_receipt(archive: Writing, name: str, request: Request) -> Response:
    """Replace the stored copy with the exact cut that a receipt lists."""
    async with _spooled(request) as file:
        return _json(await run_in_threadpool(archive.cut, name, file))


def create_app(archive: Archive, tokens: Tokens, max_bytes: int) -> FastAPI:
    """Return the ASGI application of a relay that takes uploads of up to `max_bytes`."""
    summary = "Stores and compresses encrypted images, without their keys."
    app = FastAPI(title="blindpress relay", summary=summary, version="1", redoc_url=None, redirect_slashes=False)
    app.state.archive, app.state.tokens, app.state.max_bytes = archive, tokens, max_bytes
    app.include_router(routes)
    app.openapi().setdefault("components", {}).setdefault("schemas", {}).update(_COMPONENTS)
    for kind in errors.Error, OSError, HTTPException, RequestValidationError:
        app.add_exception_handler(kind, _problem)
    return app


async def _problem(request: Request, error: Exception) -> Response:
    if isinstance(error, HTTPException):
        return _json(wire.Problem("RelayError", error.detail), error.status_code, error.headers)
    if isinstance(error, RequestValidationError):
        error = errors.UsageError("; ".join(f"{each['loc'][-1]}: {each['msg']}" for each in error.errors()))
    for kind, status in _STATUSES.items():
        if isinstance(error, kind):
            public = next(each for each in type(error).__mro__ if each.__module__ == errors.__name__)
            return _json(wire.Problem(public.__name__, error.cause, error.hint), status)
    # The cause names paths and endpoints, which are the operator's business.
    logging.getLogger("blindpress").error(printable(f"{request.method} {request.url.path}: {error}"))
    problem = wire.Problem("RelayError", "the relay cannot use its store", "see the relay's log")
    return _json(problem, 503 if isinstance(error, StoreError) else 500)


def _json(value: object, status: int = 200, headers: Any = None) -> Response:
    return Response(msgspec.json.encode(value), status, headers, "application/json")


def _send(opening: AbstractContextManager[BinaryIO | None], request: Request) -> Response:
    with contextlib.ExitStack() as stack:
        if (file := stack.enter_context(opening)) is None:
            return Response(status_code=204)
        tag, size = f'"{sha256_of(file).hex()}"', file.seek(0, os.SEEK_END)
        wanted = re.fullmatch(r"bytes=([0-9]{1,18})-", request.headers.get("range", ""))
        start = int(wanted[1]) if wanted and request.headers.get("if-range", tag) == tag else 0
        start = file.seek(start if start < size else 0)
        headers = {"ETag": tag, "Content-Length": str(size - start)}
        if start:
            headers["Content-Range"] = f"bytes {start}-{size - 1}/{size}"
        response = _Download(iter(lambda: file.read(_CHUNK_BYTES), b""), 206 if start else 200, headers, _BINARY)
        response.closing = stack.pop_all()
        return response


class _Download(StreamingResponse):
    """Closes its file however the response ends. Starlette leaves the iterator of a dropped one to the collector."""

    closing: contextlib.ExitStack

    async def __call__(self, *arguments: Any) -> None:
        with self.closing:
            await super().__call__(*arguments)


async def _body(request: Request, limit: int) -> AsyncIterator[bytes]:
    """Yield a request's body, and refuse it as soon as it is known to be too large, or falls silent."""
    declared, received, chunks = int(request.headers.get("content-length", 0)), 0, request.stream()
    while max(declared, received) <= limit:
        try:
            chunk = await asyncio.wait_for(anext(chunks, None), _SILENT_SECONDS)
        except (TimeoutError, ClientDisconnect):
            raise HTTPException(408, "the body stopped coming") from None
        if chunk is None:
            return
        received += len(chunk)
        yield chunk
    raise errors.LimitError(f"the relay takes at most {limit:,} bytes here", "see serve --max-bytes")


@contextlib.asynccontextmanager
async def _spooled(request: Request) -> AsyncIterator[BinaryIO]:
    with scratch_file() as file:
        async for chunk in _body(request, request.app.state.max_bytes):
            await run_in_threadpool(file.write, chunk)
        yield file
