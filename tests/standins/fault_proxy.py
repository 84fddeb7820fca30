"""A proxy in front of the API server that fails on request. Reach it with `--server "$FAULT_PROXY"` and a token.

`add_fault ACTION [match=REGEX] [nth=N] [times=N]` adds a rule. REGEX is searched for in "METHOD /path?query". The rule
fires from the Nth match on (the first by default), `times` times (by default once if nth is given, else for ever).

    429, 500, 403...   answers with that status; 429 and 503 carry Retry-After
    410                the same, as an expired page token; use match=continue=
    drop               closes the connection without passing the request on
    lose               passes it on, then closes the connection without the answer
    cut                sends half of the answer
    stall              neither passes it on nor answers, until clear_faults
    hold               passes it on, and keeps the answer until clear_faults

`expire_watches` ends the open watches with an ERROR 410, and `cut_watches` in mid-line.
`mute_watches` leaves them open and silent for good.
Each request is logged to $LAB/proxied as "METHOD PATH", followed by "!ACTION" if a rule fired.
"""
import contextlib
import json
import re
import socket
import threading

import kube

PORT = 6444
REASONS = {401: "Unauthorized", 403: "Forbidden", 404: "NotFound", 409: "Conflict", 410: "Expired",
           429: "TooManyRequests", 503: "ServiceUnavailable"}
ACTIONS = r"[45]\d\d|drop|lose|cut|stall|hold"
HOP_HEADERS = ("connection", "content-length", "transfer-encoding")


class Rule:
    def __init__(self, action, match="", nth=None, times=None):
        if not re.fullmatch(ACTIONS, action):
            raise ValueError(f"no action {action}")
        self.action, self.match, self.seen = action, re.compile(match), 0
        self.first = int(nth or 1)
        self.end = self.first + float(times or (1 if nth else "inf"))

    def fires(self, request):
        if not self.match.search(request):
            return False
        self.seen += 1
        return self.first <= self.seen < self.end


class Faults:
    def __init__(self):
        self.lock, self.cleared = threading.Lock(), threading.Event()
        self.rules, self.fired, self.watches = [], 0, set()
        self.log = open(kube.LAB / "proxied", "a", buffering=1)

    def action_for(self, request):
        with self.lock:
            actions = [rule.action for rule in self.rules if rule.fires(request)]
            self.fired += bool(actions)
            self.log.write(request + (f" !{actions[0]}\n" if actions else "\n"))
            return actions[0] if actions else "", self.cleared

    def control(self, command, lines):
        with self.lock:
            if command == "add":
                self.rules.append(Rule(lines[0], **dict(line.split("=", 1) for line in lines[1:])))
            elif command == "clear":
                self.cleared.set()
                self.rules, self.fired, self.cleared = [], 0, threading.Event()
            elif command.endswith("-watches"):
                for watch in self.watches.copy():
                    watch.interrupt(command)
            return str(self.fired) if command == "fired" else ""


class Proxy(kube.Handler):
    faults = Faults()
    interruption = None

    def handle(self):
        self.upstream = kube.connect()
        try:
            super().handle()
        finally:
            self.upstream.close()

    def serve(self):
        body = self.body()
        if self.path.startswith("/faults/"):
            try:
                return self.reply(200, self.faults.control(self.path.split("/")[2], body.decode().splitlines()))
            except (ValueError, TypeError, re.error) as error:
                return self.reply(400, f"{error}\n")
        action, cleared = self.faults.action_for(f"{self.command} {self.path}")
        if action.isdigit():
            code = int(action)
            return self.reply(code, kube.failure(code, REASONS.get(code, "InternalError"), "injected fault"),
                              {"Retry-After": 1} if code in (429, 503) else None)
        self.close_connection |= action not in ("", "hold")
        if action not in ("drop", "stall"):
            self.upstream.request(self.command, self.path, body or None, dict(self.headers))
            answer = self.upstream.getresponse()
        if action in ("stall", "hold"):
            cleared.wait()
        if action in ("", "hold", "cut"):
            self.relay(answer, action == "cut")

    do_GET = do_POST = do_PUT = do_PATCH = do_DELETE = serve

    def relay(self, answer, cut):
        headers = {name: value for name, value in answer.getheaders() if name.lower() not in HOP_HEADERS}
        if answer.status == 200 and re.search(r"[?&]watch=(1|true)", self.path):
            self.begin(200, {**headers, "Transfer-Encoding": "chunked", "Connection": "close"})
            return self.send_chunk(b'{"type":"ADD') if cut else self.relay_watch(answer)
        data = answer.read()
        self.begin(answer.status, {**headers, "Content-Length": len(data)})
        self.wfile.write(data[:len(data) // 2] if cut else data)

    def relay_watch(self, answer):
        self.faults.watches.add(self)
        try:
            for line in answer:
                self.send_chunk(line)
        except kube.LINK_ERRORS:
            if not self.interruption:
                raise
        finally:
            self.faults.watches.discard(self)
        if self.interruption == "mute-watches":
            return self.rfile.read()
        if self.interruption == "cut-watches":
            return self.send_chunk(b'{"type":"MODIF')
        if self.interruption:
            expired = {"type": "ERROR", "object": kube.failure(410, "Expired", "too old resource version")}
            self.send_chunk(json.dumps(expired).encode() + b"\n")
        self.send_chunk(b"")

    def send_chunk(self, data):
        self.wfile.write(b"%x\r\n%s\r\n" % (len(data), data))

    def interrupt(self, how):
        self.interruption = how
        # The plain socket's method, since SSLSocket's own pulls the TLS state from under the thread that is reading.
        # A watch that has just ended by itself has no socket left.
        with contextlib.suppress(OSError):
            if link := self.upstream.sock:
                socket.socket.shutdown(link, socket.SHUT_RDWR)


if __name__ == "__main__":
    kube.Server(("127.0.0.1", PORT), Proxy, tls=True)
    kube.announce_ready()
    threading.Event().wait()
