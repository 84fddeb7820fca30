"""Answers every query with one value, at a small part of what a real Prometheus would cost the machine."""
import asyncio
import sys
import time

import kube

PORT = 9099


class Answers(asyncio.Protocol):
    def connection_made(self, transport):
        self.transport = transport

    def data_received(self, data):
        body = ('{"status":"success","data":{"resultType":"vector","result":[{"metric":{},"value":[%.3f,"%s"]}]}}'
                % (time.time(), sys.argv[1]))
        head = f"HTTP/1.1 200 OK\r\nContent-Type: application/json\r\nContent-Length: {len(body)}\r\n\r\n"
        self.transport.write((head + body).encode() * data.count(b"\r\n\r\n"))


async def main():
    server = await asyncio.get_running_loop().create_server(Answers, "127.0.0.1", PORT, backlog=1024)
    kube.announce_ready()
    await server.serve_forever()


asyncio.run(main())
