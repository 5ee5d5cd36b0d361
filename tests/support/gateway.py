"""What stands in front of a real PI Web API: TLS, a login and perhaps a proxy. The simulator is behind it."""

import http.client
import ipaddress
import select
import socket
import ssl
import threading
from contextlib import closing, contextmanager
from datetime import UTC, datetime, timedelta
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec


class Authority:
    """A private CA in a folder."""

    def __init__(self, folder):
        self._folder, self._key = folder, ec.generate_private_key(ec.SECP256R1())
        usage = x509.KeyUsage(*[False] * 5, True, True, False, False)
        self.bundle, _ = self._write("ca", self._key, x509.BasicConstraints(True, None), usage)

    def issue(self, name):
        """The files of a certificate for this machine, and of its key."""
        hosts = [x509.DNSName("localhost"), x509.IPAddress(ipaddress.ip_address("127.0.0.1"))]
        return self._write(name, ec.generate_private_key(ec.SECP256R1()), x509.SubjectAlternativeName(hosts))

    def server_context(self, *, needs_client=False):
        context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH, cafile=self.bundle)
        context.load_cert_chain(*self.issue("server"))
        context.verify_mode = ssl.CERT_REQUIRED if needs_client else ssl.CERT_NONE
        return context

    def _write(self, name, key, *extensions):
        subject, issuer = (x509.Name.from_rfc4514_string(f"CN={each}") for each in (name, "ca"))
        now, day = datetime.now(UTC), timedelta(days=1)
        builder = x509.CertificateBuilder(
            issuer, subject, key.public_key(), x509.random_serial_number(), now - day, now + day
        )
        own_id = x509.SubjectKeyIdentifier.from_public_key(key.public_key())
        for extension in (
            *extensions,
            own_id,
            x509.AuthorityKeyIdentifier.from_issuer_public_key(self._key.public_key()),
        ):
            builder = builder.add_extension(extension, critical=isinstance(extension, x509.BasicConstraints))
        pem, files = serialization.Encoding.PEM, (self._folder / f"{name}.pem", self._folder / f"{name}.key")
        files[0].write_bytes(builder.sign(self._key, hashes.SHA256()).public_bytes(pem))
        files[1].write_bytes(key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()))
        return tuple(map(str, files))


class _Quiet(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *_):
        pass

    def answer(self, status, body=b"", **headers):
        self.send_response(status)
        for name, value in {"Content_Length": len(body), **headers}.items():
            self.send_header(name.replace("_", "-"), str(value))
        self.end_headers()
        self.wfile.write(body)


@contextmanager
def _running(handler, tls=None):
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        server.handle_error = lambda *_: None
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True, do_handshake_on_connect=False)
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield server.server_port
        finally:
            server.shutdown()  # or its thread spins on the closed socket, and slows every later test


@contextmanager
def gateway(simulator, tls, admit):
    """Gives its base URL. ``admit(handler)`` answers a request itself, or returns true to pass it on."""

    class Handler(_Quiet):
        def relay(self):
            self.body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            if admit(self):
                headers = {name: value for name, value in self.headers.items() if name != "Authorization"}
                with closing(http.client.HTTPConnection(urlsplit(simulator.url).netloc)) as inner:
                    inner.request(self.command, self.path, self.body, headers)
                    reply = inner.getresponse()
                    self.answer(reply.status, reply.read())

        do_GET = do_POST = relay

    with _running(Handler, tls) as port:
        yield f"https://localhost:{port}/piwebapi"


@contextmanager
def proxy(tunnels):
    """Gives its port. It notes each tunnel's login, and tunnels to this machine only."""

    class Handler(_Quiet):
        def do_CONNECT(self):
            tunnels.append(self.headers["Proxy-Authorization"])
            self.close_connection = True
            with socket.create_connection(("127.0.0.1", int(self.path.rpartition(":")[2]))) as inner:
                self.answer(200)
                other = {inner: self.connection, self.connection: inner}
                while data := (source := select.select(list(other), [], [])[0][0]).recv(65_536):
                    other[source].sendall(data)

    with _running(Handler) as port:
        yield port
