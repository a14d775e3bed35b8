"""`tenfold serve` as a process, on the loopback address only."""

import asyncio
import json
import re
import socket
import subprocess
import sys
import threading
import zipfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from http.client import HTTPConnection
from unittest.mock import MagicMock

import numpy as np
import psutil
import pytest

import tenfold
from benchmarks.serve import load
from tenfold.workflows.serving.answers import MOST_BYTES
from tests.report.test_browser import browser  # noqa: F401
from tests.workflows.tables import classes

uvicorn = pytest.importorskip("uvicorn")
MARKUP = "<hr></script>\"'"
RECORD = {"a": 1.0, "b": 0.5, MARKUP: "plain"}


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    rows = classes(300).select("a", "b", "y")
    is_marked = (rows["y"].to_numpy() == "yes") ^ (np.arange(300) % 4 == 0)
    rows = rows.with_columns(**{MARKUP: np.where(is_marked, MARKUP, "plain")})
    study = tenfold.fit(rows, "y", models="linear", effort="quick")
    return study.save(tmp_path_factory.mktemp("serve") / "model")


@contextmanager
def serving(model):
    words = [sys.executable, "-m", "tenfold", "serve", model, "--port", "0"]
    with subprocess.Popen(words, stdout=subprocess.PIPE, stderr=subprocess.STDOUT) as process:
        try:
            first_line = process.stdout.readline()
            yield process, int(re.match(rb"Serving at http://127.0.0.1:(\d+)/", first_line)[1])
            process.terminate()
            assert process.stdout.read() == b"", "nothing is logged"
        finally:
            process.kill()


@pytest.fixture(scope="module")
def server(saved):
    with serving(saved) as running:
        yield running


def send(port, path, body=None, **headers):
    with closing(HTTPConnection("127.0.0.1", port, timeout=60)) as connection:
        body = json.dumps(body) if isinstance(body, dict | list) else body
        connection.request("GET" if body is None else "POST", path, body, headers)
        response = connection.getresponse()
        return response.status, json.loads(response.read())


def test_answers_health_and_description(saved, server):
    _, port = server
    expected = tenfold.load(saved).predict_frame(RECORD, reasons=2).to_dicts()
    assert send(port, "/predict?reasons=2", RECORD) == (
        200,
        {"predictions": expected, "notices": []},
    )
    manifest = json.loads(zipfile.ZipFile(saved / "model.tenfold").read("manifest.json"))
    health = {"status": "ok", "release": tenfold.__version__, "checksum": manifest["checksum"]}
    assert send(port, "/health") == (200, health)
    record = send(port, "/openapi.json")[1]["components"]["schemas"]["Record"]
    assert record["required"] == list(RECORD)


def test_bad_and_large_bodies_are_refused_and_disturb_nothing(server):
    _, port = server
    status, reply = send(port, "/predict", {"a": 1})
    assert (status, reply["error"][:19]) == (422, "The data is missing")
    largest = json.dumps(RECORD).encode().ljust(MOST_BYTES)
    assert send(port, "/predict", largest + b" ")[0] == 413
    assert send(port, "/predict", iter([largest, b" "]))[0] == 413
    with socket.create_connection(("127.0.0.1", port)) as cut_short:
        cut_short.sendall(b"POST /predict HTTP/1.1\r\nHost: x\r\nContent-Length: 9\r\n\r\n{")
    assert send(port, "/predict", largest)[0] == 200


def test_eight_clients_meet_no_error_and_memory_stays_flat(server):
    process, port = server
    bodies = [json.dumps({**RECORD, "a": number / 500}).encode() for number in range(500)]
    memory = []
    for seconds in (0.3, 1.0):
        answers, errors = asyncio.run(load(port, bodies, seconds))
        assert answers > errors == 0
        memory.append(psutil.Process(process.pid).memory_info().rss)
    assert memory[1] - memory[0] < 2e6


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")
def test_sigterm_finishes_the_request_in_hand(saved):
    body = json.dumps(RECORD).encode()
    head = (
        b"POST /predict HTTP/1.1\r\nHost: x\r\nExpect: 100-continue\r\nContent-Length: %d\r\n\r\n"
    )
    with serving(saved) as (process, port), socket.create_connection(("127.0.0.1", port)) as client:
        with closing(HTTPConnection("127.0.0.1", port, timeout=60)) as idle:
            idle.request("GET", "/health")
            idle.getresponse().read()
            client.sendall(head % len(body))
            assert b"100 Continue" in client.recv(1000)
            process.terminate()
            # The server closes its idle connections as soon as it begins to stop.
            assert idle.sock.recv(1) == b""
        client.sendall(body)
        assert b'"predictions"' in client.makefile("rb").read()
        assert process.wait(60) == 143


def test_the_page_answers_explains_and_keeps_text_as_text(saved, server, browser):  # noqa: F811
    from playwright.sync_api import expect

    page = browser.new_page(viewport={"width": 360, "height": 740})
    trouble = []
    page.on("pageerror", trouble.append)
    page.on("console", trouble.append)
    page.goto(f"http://127.0.0.1:{server[1]}/")
    page.locator("[name=a]").fill("-1.5")
    page.locator("[name=b]").fill("")
    page.locator("select").select_option(MARKUP)
    page.get_by_role("button", name="Predict").click()
    (row,) = tenfold.load(saved).predict_frame({"a": -1.5, "b": None, MARKUP: MARKUP}).to_dicts()
    expect(page.locator("#details")).to_contain_text(f"yes: {row['probability_yes']:.1%}")
    expect(page.locator("#reasons")).to_contain_text(f"{MARKUP} = {MARKUP}")
    assert page.locator("#reasons td").first.inner_text() == "a = -1.5"
    assert page.locator("hr").count() == 0
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    assert trouble == []


@contextmanager
def in_thread(saved):
    from tenfold.workflows.serving.app import application

    config = uvicorn.Config(application(tenfold.load(saved), None), log_config=None)
    server = uvicorn.Server(config)
    with socket.create_server(("127.0.0.1", 0)) as listener, ThreadPoolExecutor() as pool:
        pool.submit(server.run, [listener])
        try:
            yield pool, listener.getsockname()[1]
        finally:
            server.should_exit = True


@pytest.mark.parametrize(
    ("path", "body"), [("/predict?reasons=1", RECORD), ("/predict", [RECORD] * 500)], ids=["a", "b"]
)
def test_a_slow_request_holds_up_no_other(saved, monkeypatch, path, body):
    has_begun = threading.Event()
    may_end = threading.Event()

    def answer(*_):
        if has_begun.is_set():
            return "true"
        has_begun.set()
        return json.dumps(may_end.wait(20))

    monkeypatch.setattr("tenfold.workflows.serving.app.answer", answer)
    with in_thread(saved) as (pool, port):
        slow = pool.submit(send, port, path, body)
        assert has_begun.wait(20)
        assert send(port, "/predict", RECORD)[0] == send(port, path, body)[0] == 200
        may_end.set()
        assert slow.result() == (200, True)


def test_a_failure_logs_no_cell(saved, monkeypatch, caplog):
    def answer(model, body, query):
        raise KeyError(body)

    monkeypatch.setattr("tenfold.workflows.serving.app.answer", answer)
    with in_thread(saved) as (_, port):
        assert send(port, "/predict", {"name": "Jane Roe"})[0] == 500
    assert "KeyError" in caplog.text
    assert "Jane" not in caplog.text


@pytest.mark.parametrize(("address", "is_open"), [("0.0.0.0", True), ("::1", False)])
def test_it_says_when_others_can_reach_it(saved, monkeypatch, capsys, address, is_open):
    listener = MagicMock()
    listener.__enter__().getsockname.return_value = (address, 8000)
    monkeypatch.setattr(socket, "create_server", lambda *_, **__: listener)
    monkeypatch.setattr(uvicorn, "Server", MagicMock())
    tenfold.serve(tenfold.load(saved), host=address)
    assert ("no authentication" in capsys.readouterr().err) == is_open


def test_a_port_in_use_and_a_missing_extra_are_the_users_to_correct(saved, server, monkeypatch):
    with pytest.raises(tenfold.InputError, match=r"Cannot listen.*port="):
        tenfold.serve(saved, port=server[1])
    monkeypatch.setitem(sys.modules, "uvicorn", None)
    with pytest.raises(tenfold.InputError, match=r"pip install 'tenfold\[serve\]'"):
        tenfold.serve(saved)
