"""Serve a plant over HTTP on the loopback interface."""

from __future__ import annotations

import gzip
import socket
import ssl
import sys
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler
from socketserver import ThreadingTCPServer
from typing import Any, Self

import msgspec

from airflow_provider_patterncache.simulator.af.plant import Plant
from airflow_provider_patterncache.simulator.api.messages import PREFIX, Reply, Request
from airflow_provider_patterncache.simulator.behaviour import Behaviour
from airflow_provider_patterncache.simulator.service import Service

_STOP_POLL_SECONDS = 0.02
_DISCARD_BYTES = 1 << 16


class Simulator(Service):
    """A PI Web API server on its own threads. Use it as a context manager, or ``start`` and ``stop`` it.

    :param port: 0 takes a free one, and keeps it across a restart.
    :param login: the user and password for Basic authentication; ``None`` lets anyone in.
    :param tls: a server context, to serve HTTPS.
    :param host: where to listen. Only a container needs anything but loopback.
    """

    def __init__(
        self,
        plant: Plant,
        port: int = 0,
        behaviour: Behaviour | None = None,
        login: tuple[str, str] | None = None,
        tls: ssl.SSLContext | None = None,
        host: str = "127.0.0.1",
    ) -> None:
        super().__init__(plant, behaviour, login)
        self.host = host
        self.port = port
        self.tls = tls
        self._listener: _Listener | None = None

    @property
    def url(self) -> str:
        return f"{'https' if self.tls else 'http'}://{self.host}:{self.port}{PREFIX}"

    def start(self) -> Self:
        if self._listener is None:
            self._listener = _Listener(self)
            self.port = self._listener.server_address[1]
            threading.Thread(
                target=self._listener.serve_forever, args=[_STOP_POLL_SECONDS], name="simulator", daemon=True
            ).start()
        return self

    def stop(self) -> None:
        """Stop listening, and drop the connections that are open."""
        if listener := self._listener:
            self._listener = None
            listener.stop()

    def __enter__(self) -> Self:
        return self.start()

    def __exit__(self, *exception: object) -> None:
        self.stop()


class _Listener(ThreadingTCPServer):
    allow_reuse_address = True
    daemon_threads = True
    request_queue_size = 128

    def __init__(self, simulator: Simulator) -> None:
        super().__init__((simulator.host, simulator.port), _Handler)
        self.simulator = simulator
        self.stopping = threading.Event()
        self._connections: set[socket.socket] = set()

    def get_request(self) -> tuple[socket.socket, Any]:
        connection, address = super().get_request()
        if tls := self.simulator.tls:
            # The handshake waits for the first read, so that a silent client blocks only its own thread.
            connection = tls.wrap_socket(connection, server_side=True, do_handshake_on_connect=False)
        self._connections.add(connection)
        self.simulator.traffic.note_connection()
        return connection, address

    def close_request(self, request: Any) -> None:
        self._connections.discard(request)
        super().close_request(request)

    def handle_error(self, request: Any, client_address: Any) -> None:
        # A client that hangs up or distrusts the certificate is not the simulator's error.
        if not isinstance(sys.exception(), OSError):
            super().handle_error(request, client_address)

    def stop(self) -> None:
        self.shutdown()
        self.server_close()
        for connection in self._connections.copy():
            with suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)
        self.stopping.set()


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: _Listener

    def do_GET(self) -> None:
        simulator = self.server.simulator
        length = self.headers.get("Content-Length", "0")
        if not length.isdecimal() or "Transfer-Encoding" in self.headers:
            self.send_error(411)
            return
        request = Request.parse(self.command, self.path, self.headers, in_batch=False)
        # Counted as finished before the reply leaves, so that a client never sees the counts lag.
        with simulator.traffic.in_flight():
            reply = simulator.answer(request, simulator.url, self._read_body(int(length)))
            payload = self._encode(reply)
            if delay := reply.delay + simulator.behaviour.request_latency:
                self.server.stopping.wait(delay)
        sent = payload[: len(payload) // 2] if reply.cut else payload
        simulator.traffic.note_reply(reply.items, len(sent))
        self.send_response(reply.status)
        self.send_header("Content-Type", reply.content_type)
        self.send_header("Content-Length", str(len(payload)))
        for name, value in reply.headers:
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(sent)
        self.close_connection |= reply.cut

    do_POST = do_PUT = do_PATCH = do_DELETE = do_GET

    def version_string(self) -> str:
        return "Microsoft-HTTPAPI/2.0"

    def log_message(self, format: str, *args: Any) -> None:
        """Stay quiet: requests are in ``Simulator.log``."""

    def _read_body(self, length: int) -> bytes | None:
        if length <= self.server.simulator.behaviour.max_body_bytes:
            return self.rfile.read(length)
        # A client still sending would see a reset connection and never the 413.
        while length and (discarded := self.rfile.read(min(length, _DISCARD_BYTES))):
            length -= len(discarded)
        return None

    def _encode(self, reply: Reply) -> bytes:
        payload: bytes = reply.body.encode() if reply.is_html else msgspec.json.encode(reply.body)
        if self.server.simulator.behaviour.gzip_replies and "gzip" in self.headers.get("Accept-Encoding", ""):
            reply.headers.append(("Content-Encoding", "gzip"))
            return gzip.compress(payload, compresslevel=1)
        return payload
