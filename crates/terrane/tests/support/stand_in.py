"""What the servers in this folder share: an authority of their own, and a handler that is easy to answer from."""

import http.server
import json
import os
import ssl
import subprocess
import threading
from collections.abc import Mapping
from typing import Any


def tls_for(names: list[str]) -> ssl.SSLContext:
    """Makes ca.crt, and own.crt and own.key for these names, unless the current folder has them."""
    if not os.path.exists("own.crt"):
        new = ["openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes"]
        authority = ["-subj", "/CN=authority", "-keyout", "ca.key", "-out", "ca.crt"]
        own = ["-subj", "/CN=own", "-keyout", "own.key", "-out", "own.crt", "-CA", "ca.crt", "-CAkey", "ca.key"]
        own += ["-addext", f"subjectAltName={','.join(names)}", "-addext", "basicConstraints=CA:FALSE"]
        for arguments in (authority, own):
            subprocess.run(new + arguments, check=True, capture_output=True)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain("own.crt", "own.key")
    return tls


class Handler(http.server.BaseHTTPRequestHandler):
    def respond(self, body: bytes) -> None:
        raise NotImplementedError

    def do_GET(self) -> None:
        self.respond(self.rfile.read(int(self.headers.get("Content-Length", 0))))

    do_HEAD = do_POST = do_PUT = do_DELETE = do_GET

    def send(self, status: int, body: bytes = b"", headers: Mapping[str, str] = {}) -> None:
        self.send_response(status)
        for name, value in {"Content-Length": str(len(body)), **headers}.items():
            self.send_header(name, value)
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(body)

    def send_json(self, status: int, document: object) -> None:
        self.send(status, json.dumps(document).encode(), {"Content-Type": "application/json"})

    def note(self, line: str) -> None:
        with open("calls", "a") as log:
            print(line, file=log)

    def log_message(self, format: str, *arguments: Any) -> None:
        pass


def serve(handler: type[Handler], port: int = 0, tls: ssl.SSLContext | None = None) -> int:
    """Serves on 127.0.0.1 until the program ends, and gives the port."""
    server = http.server.ThreadingHTTPServer(("127.0.0.1", port), handler)
    if tls:
        server.socket = tls.wrap_socket(server.socket, server_side=True)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    return server.server_port
