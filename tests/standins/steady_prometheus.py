"""Answers every query with one value, at a small part of what a real Prometheus would cost the machine.

After SIGUSR1, a query that contains "stalls" gets no answer. With --strict, a parameter that Prometheus does not know
is refused, as Google's managed service refuses it. /metrics has the value as `load`, for pods to be scraped at.
"""
import asyncio
import re
import signal
import sys
import threading
import time

import kube

PORT = 9099
stalling = threading.Event()
REFUSAL = '{"error": {"code": 400, "message": "Cannot bind query parameter.", "status": "INVALID_ARGUMENT"}}'


def answer(target):
    if target.startswith(b"/metrics"):
        return "200 OK", f"load {sys.argv[1]}\n"
    if "--strict" in sys.argv and set(re.findall(rb"[?&](\w+)=", target)) - {b"query", b"time", b"timeout"}:
        return "400 Bad Request", REFUSAL
    return "200 OK", ('{"status":"success","data":{"resultType":"vector","result":[{"metric":{},"value":[%.3f,"%s"]}]}}'
                      % (time.time(), sys.argv[1]))


class Answers(asyncio.Protocol):
    def connection_made(self, transport):
        self.transport = transport

    def data_received(self, data):
        for target in re.findall(rb"^(?:GET|POST) (\S+)", data, re.MULTILINE):
            if not (stalling.is_set() and b"stalls" in target):
                status, body = answer(target)
                self.transport.write(f"HTTP/1.1 {status}\r\nContent-Length: {len(body)}\r\n\r\n{body}".encode())


async def main():
    asyncio.get_running_loop().add_signal_handler(signal.SIGUSR1, stalling.set)
    server = await asyncio.get_running_loop().create_server(Answers, "0.0.0.0", PORT, backlog=1024)
    kube.announce_ready()
    await server.serve_forever()


asyncio.run(main())
