"""The routes of the web service."""

import json
import logging
import traceback
from collections.abc import Awaitable, Callable

from anyio import CapacityLimiter, to_thread
from starlette.applications import Starlette
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response
from starlette.routing import Route

from tenfold.inference.model import Model
from tenfold.runtime.errors import InputError
from tenfold.runtime.version import __version__
from tenfold.workflows.serving.answers import MOST_BYTES, TooLargeError, answer
from tenfold.workflows.serving.description import form_page, openapi

_JSON = "application/json"
# One record of up to this size is answered sooner than it could be handed to another thread.
_SMALL_BYTES = 8192
# More slow requests than this wait their turn, as they would only queue for the GIL and the memory.
_SLOW_AT_ONCE = 4


def application(model: Model, checksum: str | None) -> Starlette:
    # Small requests have threads of their own, so that they never wait for the large ones.
    for_small = CapacityLimiter(_SLOW_AT_ONCE)
    for_large = CapacityLimiter(_SLOW_AT_ONCE)

    async def predict(request: Request) -> Response:
        try:
            body = await _body(request)
            query = request.query_params.multi_items()
            is_small = len(body) <= _SMALL_BYTES
            if is_small and body.count(b"{") <= 1 and "reasons" not in request.query_params:
                return Response(answer(model, body, query), media_type=_JSON)
            limiter = for_small if is_small else for_large
            text = await to_thread.run_sync(answer, model, body, query, limiter=limiter)
            return Response(text, media_type=_JSON)
        except TooLargeError as error:
            return _error(413, str(error))
        except InputError as error:
            return _error(422, str(error))
        except ClientDisconnect:
            return _error(400, "The body was cut short.")
        except Exception as error:
            # An exception's own message may quote a cell, so only its type and place are logged.
            place = "".join(traceback.format_tb(error.__traceback__))
            logging.getLogger("tenfold.serve").error("%s%s", place, type(error).__name__)
            return _error(500, "Tenfold failed on this request. Its log says where.")

    health = {"status": "ok", "release": __version__, "checksum": checksum}
    routes = [
        Route("/predict", predict, methods=["POST"]),
        Route("/health", _always(json.dumps(health), _JSON)),
        Route("/openapi.json", _always(json.dumps(openapi(model, checksum)), _JSON)),
        Route("/", _always(form_page(model), "text/html")),
    ]
    return Starlette(routes=routes)


async def _body(request: Request) -> bytes:
    too_large = f"The body is over {MOST_BYTES:,} bytes. Send fewer records at a time."
    if int(request.headers.get("content-length", 0)) > MOST_BYTES:
        raise TooLargeError(too_large)
    # A body that comes in chunks has no stated length.
    body = bytearray()
    async for chunk in request.stream():
        body += chunk
        if len(body) > MOST_BYTES:
            raise TooLargeError(too_large)
    return bytes(body)


def _error(status: int, message: str) -> Response:
    return Response(json.dumps({"error": message}), status, media_type=_JSON)


def _always(text: str, media_type: str) -> Callable[[Request], Awaitable[Response]]:
    async def endpoint(request: Request) -> Response:
        return Response(text, media_type=media_type)

    return endpoint
