"""A model that answers records over HTTP."""

import json
import os
import socket
import sys
from ipaddress import ip_address
from pathlib import Path

from tenfold.inference.foreign import foreign_part
from tenfold.inference.model import MODEL_FILE, Model
from tenfold.inference.predictors import Supervised
from tenfold.inference.storage.archive import checksum_of, read_checksum
from tenfold.inference.storage.records import describe
from tenfold.runtime.errors import InputError
from tenfold.runtime.options import option
from tenfold.runtime.threads import using_threads
from tenfold.workflows.any_model import AnyModel, as_model
from tenfold.workflows.serving.answers import answer
from tenfold.workflows.serving.description import n_reasons, typical_record

# After a signal, a client that never finishes its request holds the server up no longer than this.
_GRACE_SECONDS = 60


def serve(model: AnyModel, *, host: str = "127.0.0.1", port: int = 8000) -> None:
    """Answer `POST /predict` until Ctrl-C or SIGTERM, and then finish the requests in hand.

    Parameters
    ----------
    model
        A `Model`, the `Study` that has one, or its path.
    host, port
        Where to listen. Port 0 takes any that is free. The address goes to standard error.
    """
    try:
        import uvicorn

        from tenfold.workflows.serving.app import application
    except ImportError as error:
        raise InputError(
            f"Serving needs the package {error.name}. Install it with: pip install 'tenfold[serve]'"
        ) from error

    loaded = as_model(model)
    # BLAS is held to one thread once, which would otherwise be done for every request.
    with _listen(host, port) as listener, using_threads():
        app = application(loaded, _checksum(model, loaded))
        _warm_up(loaded)
        # The access log would hold each query, in which a careless client may put cells.
        config = uvicorn.Config(
            app,
            log_level="warning",
            access_log=False,
            lifespan="off",
            ws="none",
            proxy_headers=False,
            timeout_graceful_shutdown=_GRACE_SECONDS,
        )
        _announce(*listener.getsockname()[:2])
        uvicorn.Server(config).run([listener])


def _listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family)
    except (OSError, OverflowError, TypeError) as error:
        cause = getattr(error, "strerror", None) or error
        raise InputError(
            f"Cannot listen: {cause}. Choose another {option('host')} or {option('port')}."
        ) from error
    # Otherwise the body of an answer waits 40 ms for its headers to be acknowledged.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def _checksum(source: AnyModel, model: Model) -> str | None:
    """Return the checksum that the model's file has or would have, or None if it can have none."""
    if isinstance(source, str | os.PathLike):
        path = Path(source).expanduser()
        return read_checksum(path / MODEL_FILE if path.is_dir() else path)
    if isinstance(model.predictor, Supervised) and foreign_part(model.predictor.ensemble):
        return None
    return checksum_of(describe(model))


def _warm_up(model: Model) -> None:
    """Load and compile what reasons need, so that no client waits for that."""
    if model.layout.encoders:
        # A missing encoder stops the server now, and no client is blamed for it.
        model.predict({**typical_record(model), **dict.fromkeys(model.layout.encoders, "text")})
    if n_reasons(model):
        answer(model, json.dumps(typical_record(model)).encode(), [("reasons", "1")])


def _announce(address: str, port: int) -> None:
    if not ip_address(address).is_loopback:
        print(
            "This server has no authentication and no encryption: anyone who can reach it can use "
            "the model and see its columns. Put it behind a proxy that has both.",
            file=sys.stderr,
        )
    shown = f"[{address}]" if ":" in address else address
    print(f"Serving at http://{shown}:{port}/ until Ctrl-C.", file=sys.stderr, flush=True)
