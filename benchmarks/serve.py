"""`tenfold serve` against FastAPI around a scikit-learn pipeline of the same model.

Run it with `python -m benchmarks.serve [SECONDS]`. Eight clients on the loopback address send
single records over kept connections. Both servers are one process of uvicorn without an access log,
and they take turns.
"""

import asyncio
import json
import re
import socket
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import joblib
import numpy as np
import pandas as pd
import psutil

_CLIENTS = 8
_ROUNDS = 3
_NUMBERS = [f"x{i}" for i in range(6)]
_CATEGORIES = [f"c{i}" for i in range(4)]


def customers(n_rows: int, seed: int) -> pd.DataFrame:
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(rng.normal(size=(n_rows, len(_NUMBERS))), columns=_NUMBERS)
    for name in _CATEGORIES:
        frame[name] = rng.choice(list("abcde"), n_rows)
    log_odds = frame.x0 + frame.x1 * frame.x2 + 1.5 * (frame.c0 == "a")
    return frame.assign(left=np.where(rng.logistic(size=n_rows) < log_odds, "yes", "no"))


def fit_both(family: str, folder: Path) -> None:
    from sklearn.compose import make_column_transformer
    from sklearn.ensemble import HistGradientBoostingClassifier
    from sklearn.impute import SimpleImputer
    from sklearn.linear_model import LogisticRegression
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import OneHotEncoder, StandardScaler

    import tenfold

    rows = customers(3000, seed=0)
    tenfold.fit(rows, "left", models=family, effort="quick").model.save(folder / "model.tenfold")
    encoder = make_column_transformer(
        (make_pipeline(SimpleImputer(), StandardScaler()), _NUMBERS),
        (OneHotEncoder(handle_unknown="ignore", sparse_output=False), _CATEGORIES),
    )
    learner = LogisticRegression() if family == "linear" else HistGradientBoostingClassifier()
    pipeline = make_pipeline(encoder, learner).fit(rows.drop(columns="left"), rows["left"])
    joblib.dump(pipeline, folder / "pipeline.joblib")


def run_peer(folder: str) -> None:
    import uvicorn
    from fastapi import FastAPI
    from pydantic import create_model
    from threadpoolctl import threadpool_limits

    pipeline = joblib.load(Path(folder) / "pipeline.joblib")
    types = dict.fromkeys(_NUMBERS, float) | dict.fromkeys(_CATEGORIES, str)
    record_type = create_model("Record", **types)
    app = FastAPI()

    # This is the peer at its fastest: on the event loop, and with one thread for a row.
    @app.post("/predict")
    async def predict(record: record_type):
        (shares,) = pipeline.predict_proba(pd.DataFrame([record.model_dump()]))
        answer = {"prediction": pipeline.classes_[shares.argmax()], "probability_yes": shares[1]}
        return {"predictions": [answer]}

    listener = socket.create_server(("127.0.0.1", 0))
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    print(f"http://127.0.0.1:{listener.getsockname()[1]}/", file=sys.stderr, flush=True)
    with threadpool_limits(1):
        uvicorn.Server(uvicorn.Config(app, log_level="warning", access_log=False)).run([listener])


@contextmanager
def started(*arguments: str) -> Iterator[tuple[psutil.Process, int]]:
    with subprocess.Popen(
        [sys.executable, *arguments], stderr=subprocess.PIPE, text=True
    ) as server:
        try:
            port = int(re.search(r":(\d+)/", server.stderr.readline())[1])
            yield psutil.Process(server.pid), port
        finally:
            server.terminate()


async def load(port: int, bodies: list[bytes], seconds: float) -> tuple[int, int]:
    """Return the counts of answers and of errors. A client library would cost more than we do."""
    head = (
        b"POST /predict HTTP/1.1\r\nHost: 127.0.0.1\r\nContent-Type: application/json\r\n"
        b"Content-Length: %d\r\n\r\n"
    )
    end = time.perf_counter() + seconds
    outcomes: list[bool] = []

    async def client() -> None:
        reader, writer = await asyncio.open_connection("127.0.0.1", port)
        while time.perf_counter() < end:
            body = bodies[len(outcomes) % len(bodies)]
            writer.write(head % len(body) + body)
            headers = await reader.readuntil(b"\r\n\r\n")
            answer = await reader.readexactly(int(re.search(rb"content-length: (\d+)", headers)[1]))
            outcomes.append(headers.startswith(b"HTTP/1.1 200") and b"probability_yes" in answer)
        writer.close()

    await asyncio.gather(*(client() for _ in range(_CLIENTS)))
    return sum(outcomes), outcomes.count(False)


def measure(family: str, seconds: float) -> None:
    records = customers(1000, seed=1).drop(columns="left").to_dict("records")
    bodies = [json.dumps(record).encode() for record in records]
    with tempfile.TemporaryDirectory() as folder:
        fit_both(family, Path(folder))
        peer = f"from benchmarks.serve import run_peer; run_peer({folder!r})"
        with (
            started("-m", "tenfold", "serve", folder, "--port", "0") as ours,
            started("-c", peer) as theirs,
        ):
            servers = {"tenfold": ours, "FastAPI": theirs}
            rounds = {name: [] for name in servers}
            for _ in range(1 + _ROUNDS):
                for name, (process, port) in servers.items():
                    before = sum(process.cpu_times()[:2])
                    answers, errors = asyncio.run(load(port, bodies, seconds))
                    cpu = (sum(process.cpu_times()[:2]) - before) / max(answers, 1)
                    rounds[name].append((answers / seconds, cpu, errors, process.memory_info().rss))
    rates = []
    for name, own in rounds.items():
        each_rate, each_cpu, errors, memory = zip(*own, strict=True)
        # The first round warms up.
        rates.append(statistics.median(each_rate[1:]))
        print(
            f"{family:9} {name:8} {rates[-1]:6.0f} requests/s, "
            f"{1000 * statistics.median(each_cpu[1:]):.2f} ms of CPU each, {sum(errors)} errors, "
            f"{memory[0] / 1e6:.1f} to {memory[-1] / 1e6:.1f} MB"
        )
    print(f"{family:9} ratio {rates[0] / rates[1]:.1f}", flush=True)


if __name__ == "__main__":
    for family in ("linear", "boosting"):
        measure(family, float(sys.argv[1]) if sys.argv[1:] else 5.0)
