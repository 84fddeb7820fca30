"""A server whose answers go past a limit. The first part of the path chooses how: see ANSWERS."""
import itertools
import socketserver
import threading

import kube

PORT, BLOCK_BYTES = 7000, 65536
OK = b"HTTP/1.1 200 OK\r\n"
CHUNKED = OK + b"Transfer-Encoding: chunked\r\n\r\n"
LIST = OK + b'\r\n{"metadata":{},"items":['

# How each begins, and what it then repeats for ever.
ANSWERS = {
    "status-line": (b"HTTP/1.1 200 ", b"K"),
    "header": (OK + b"X-Long: ", b"a"),
    "headers": (OK, b"X-Again: a\r\n"),
    "interim": (b"", b"HTTP/1.1 100 Continue\r\n\r\n"),
    "chunk-size": (CHUNKED + b"1;", b"a"),
    "trailers": (CHUNKED + b"0\r\n", b"X-Again: a\r\n"),
    "error": (b"HTTP/1.1 500 Broken\r\n\r\n", b"a"),
    "string": (LIST + b'{"name":"', b"a"),
    "nesting": (LIST, b"["),
}


class Handler(socketserver.StreamRequestHandler):
    def handle(self):
        start, repeated = ANSWERS[self.rfile.readline().split(b"/")[1].decode()]
        for block in itertools.chain([start], itertools.repeat(repeated * (BLOCK_BYTES // len(repeated)))):
            self.wfile.write(block)


if __name__ == "__main__":
    kube.Server(("127.0.0.1", PORT), Handler)
    kube.announce_ready()
    threading.Event().wait()
