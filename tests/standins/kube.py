"""What the stand-ins share: a client for the test cluster's API server, and a base for small HTTP servers."""
import http.client
import http.server
import json
import os
import re
import socket
import socketserver
import ssl
import sys
import threading
import time
from pathlib import Path

LAB = Path(os.environ["LAB"])
API_ADDRESS = ("127.0.0.1", 6443)
LINK_ERRORS = (OSError, http.client.HTTPException)
SUFFIXES = {"n": 1e-9, "u": 1e-6, "m": 1e-3, "": 1, "k": 1e3, "M": 1e6, "G": 1e9, "T": 1e12,
            "Ki": 2**10, "Mi": 2**20, "Gi": 2**30, "Ti": 2**40}


class ApiError(Exception):
    def __init__(self, code, message):
        super().__init__(f"{code} {message}")
        self.code = code


def connect():
    tls = ssl.create_default_context(cafile=LAB / "ca.crt")
    tls.verify_flags &= ~ssl.VERIFY_X509_STRICT
    return http.client.HTTPSConnection(*API_ADDRESS, context=tls)


class Api(threading.local):
    """The API server, with one kept-alive connection for each thread."""

    def __init__(self, agent):
        self.link = connect()
        self.headers = {"Authorization": "Bearer " + (LAB / "harness.token").read_text().strip(), "User-Agent": agent}

    def open(self, method, path, body=None, kind="json"):
        data = None if body is None else json.dumps(body).encode()
        self.link.request(method, path, data, {**self.headers, "Content-Type": "application/" + kind})
        return self.link.getresponse()

    def call(self, method, path, body=None, kind="json", tolerate=()):
        """Returns the answer, or None for a status in `tolerate`. Outlasts a restart of the server."""
        for attempts_left in reversed(range(240)):
            try:
                reply = self.open(method, path, body, kind)
                text = reply.read()
                if reply.status != 429:
                    break
            except LINK_ERRORS:
                self.link.close()
                if not attempts_left:
                    raise
            time.sleep(0.25)
        if reply.status < 300:
            return json.loads(text)
        if reply.status not in tolerate:
            raise ApiError(reply.status, f"{method} {path}: {text.decode()}")
        return None

    def create(self, path, body, manager="standin"):
        """Creates the object, or returns the one that exists."""
        made = self.call("POST", f"{path}?fieldManager={manager}", body, tolerate=[409])
        return made or self.call("GET", f"{path}/{body['metadata']['name']}")

    def merge(self, path, body, tolerate=()):
        return self.call("PATCH", path, body, "merge-patch+json", tolerate)

    def set_status(self, path, status, manager="standin", tolerate=()):
        return self.merge(f"{path}/status?fieldManager={manager}", {"status": status}, tolerate)


class Mirror:
    """Keeps `objects`, by (namespace, name), equal to a list in the API, and calls `changed(key)` at each change."""

    def __init__(self, path, changed=lambda key: None, reduce=lambda item: item):
        self.objects, self.changed, self.reduce = {}, changed, reduce
        self.path = path + ("&" if "?" in path else "?")
        self.listed = threading.Event()
        in_background(self.follow)
        self.listed.wait()

    def follow(self):
        api = Api("standin")
        while True:
            try:
                self.list_and_watch(api)
            except (*LINK_ERRORS, ValueError, ApiError) as error:
                print("watch:", repr(error), file=sys.stderr)
            api.link.close()
            time.sleep(0.5)

    def list_and_watch(self, api):
        listing = api.call("GET", self.path)
        before, self.objects = self.objects, {key_of(item): self.reduce(item) for item in listing.pop("items")}
        for key in {*before, *self.objects}:
            self.changed(key)
        self.listed.set()
        for line in api.open("GET", f"{self.path}watch=1&resourceVersion={listing['metadata']['resourceVersion']}"):
            event = json.loads(line)
            if event.get("type", "ERROR") == "ERROR":
                return
            key = key_of(event["object"])
            if event["type"] == "DELETED":
                self.objects.pop(key, None)
            else:
                self.objects[key] = self.reduce(event["object"])
            self.changed(key)


class Server(socketserver.ThreadingTCPServer):
    """Serves from a thread of its own, with the API server's certificate if `tls`."""
    allow_reuse_address = daemon_threads = True
    request_queue_size = 4096

    def __init__(self, address, handler, tls=False):
        self.address_family = socket.AF_INET6 if ":" in address[0] else socket.AF_INET
        super().__init__(address, handler)
        if tls:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(LAB / "server.crt", LAB / "server.key")
            self.socket = context.wrap_socket(self.socket, server_side=True, do_handshake_on_connect=False)
        in_background(self.accept_until_closed)

    def accept_until_closed(self):
        with self.socket:
            try:
                while True:
                    self.process_request(*self.get_request())
            except OSError:
                pass

    def close(self):
        """Refuses new connections at once. Open ones carry on."""
        self.socket.shutdown(socket.SHUT_RDWR)

    def handle_error(self, request, client_address):
        if not isinstance(sys.exc_info()[1], LINK_ERRORS):
            super().handle_error(request, client_address)


class Handler(http.server.BaseHTTPRequestHandler):
    protocol_version, disable_nagle_algorithm = "HTTP/1.1", True

    def body(self):
        return self.rfile.read(int(self.headers.get("Content-Length", 0)))

    def begin(self, code, headers):
        self.send_response_only(code)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()

    def reply(self, code, body, headers=None):
        """Sends text as it is, and anything else as JSON."""
        kind = "text/plain" if isinstance(body, str) else "application/json"
        data = (body if isinstance(body, str) else json.dumps(body, separators=(",", ":"))).encode()
        self.begin(code, {"Content-Type": kind, "Content-Length": len(data), **(headers or {})})
        self.wfile.write(data)


def failure(code, reason, message):
    return {"kind": "Status", "apiVersion": "v1", "status": "Failure", "code": code, "reason": reason,
            "message": message}


def key_of(item):
    return item["metadata"].get("namespace", ""), item["metadata"]["name"]


def has_condition(item, kind):
    return any(c["type"] == kind and c["status"] == "True" for c in item.get("status", {}).get("conditions") or [])


def quantity(text):
    number, suffix = re.fullmatch(r"([\d.]+)(\D*)", text).groups()
    return float(number) * SUFFIXES[suffix]


def timestamp(seconds):
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(seconds))


def now():
    return timestamp(time.time())


def settings_in(folder):
    """The files that a test wrote into a folder of $LAB, as {name: text}, the shortest name first."""
    return {path.name: path.read_text() for path in sorted((LAB / folder).glob("*"), key=lambda p: len(p.name))}


def in_background(function, *arguments):
    threading.Thread(target=function, args=arguments, daemon=True).start()


def announce_ready():
    print("ready", flush=True)
