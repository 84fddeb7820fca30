"""Clients of a Service's cluster IP, for the tests of waking. Each prints what it saw, and exits with 1 on a failure.

    burst IP COUNT              opens that many HTTP connections at once; prints "connected", then a JSON count of each
                                answer (a pod's name, or the error)
    leave IP COUNT              connects that many times in turn, sends a request on every other one, and closes at once
    hush IP                     sends a request, half-closes, and prints the answer
    chat IP PORT FILE           prints an echo port's greeting; once FILE exists, half-closes and prints the echo
    wander SEED WAKES IP...     calls each Service at random moments until it has woken that many times
    stopwatch NAMESPACE NAME IP wakes that Deployment, plays its pod, and prints our two delays in milliseconds
"""
import asyncio
import collections
import datetime
import json
import os
import random
import socket
import sys
import time

import kube

REQUEST = b"GET / HTTP/1.1\r\nHost: service\r\nConnection: close\r\n\r\n"
# In seconds. With a window of 6 and a grace period of 1, a call meets a workload awake, about to sleep, or asleep.
PAUSES = (5, 12)


async def ask(connection):
    reader, writer = connection
    try:
        writer.write(REQUEST)
        head, _, body = (await reader.read()).partition(b"\r\n\r\n")
        return body.decode().strip() if head.startswith(b"HTTP/1.1 200") else "error: no answer"
    except OSError as error:
        return f"error: {type(error).__name__}"
    finally:
        writer.close()


async def call(ip, connected=None):
    try:
        connection = await asyncio.open_connection(ip, 80)
    except OSError as error:
        return f"error: {type(error).__name__}"
    finally:
        if connected:
            connected.set_result(None)
    return await ask(connection)


def report(answers):
    print(json.dumps(collections.Counter(answers)))
    return not any(answer.startswith("error") for answer in answers)


async def burst(ip, count):
    signals = [asyncio.Future() for _ in range(int(count))]
    calls = asyncio.gather(*(call(ip, signal) for signal in signals))
    await asyncio.gather(*signals)
    print("connected", flush=True)
    return report(await calls)


async def leave(ip, count):
    for attempt in range(int(count)):
        with socket.create_connection((ip, 80)) as client:
            client.sendall(REQUEST if attempt % 2 else b"")
    return True


async def hush(ip):
    with socket.create_connection((ip, 80)) as client:
        client.sendall(REQUEST)
        client.shutdown(socket.SHUT_WR)
        answer = client.makefile("rb").read()
    print(answer.decode())
    return answer.startswith(b"HTTP/1.1 200")


async def chat(ip, port, cue):
    reader, writer = await asyncio.open_connection(ip, int(port))
    print("greeting", (await reader.readline()).decode().strip(), flush=True)
    while not os.path.exists(cue):
        await asyncio.sleep(0.05)
    writer.write(b"goodbye")
    writer.write_eof()
    print("echo", (await reader.read()).decode())
    return True


async def wander_to(ip, wakes, chance):
    """Each wake-up makes a new pod, so the pods' names count them."""
    answers = [await call(ip)]
    while len(set(answers)) < wakes and not answers[-1].startswith("error"):
        await asyncio.sleep(chance.uniform(*PAUSES) if chance.random() < 0.7 else chance.random())
        answers.append(await call(ip))
    return answers


async def wander(seed, wakes, *ips):
    each = await asyncio.gather(*(wander_to(ip, int(wakes), random.Random(f"{seed} {n}")) for n, ip in enumerate(ips)))
    return report(sum(each, []))


def scale_request_time(namespace, name):
    for line in (kube.LAB / "audit.log").read_text().splitlines():
        if f"/namespaces/{namespace}/deployments/{name}/scale" in line and '"verb":"patch"' in line:
            stamp = json.loads(line)["requestReceivedTimestamp"].replace("Z", "+00:00")
            return datetime.datetime.fromisoformat(stamp).timestamp()
    raise LookupError(f"{name} was not scaled")


async def stopwatch(namespace, name, ip):
    api, pods = kube.Api("stopwatch"), f"/api/v1/namespaces/{namespace}/pods"
    with socket.create_server(("10.244.255.1", 8080)) as listener:
        called = time.time()
        with socket.create_connection((ip, 80)) as client:
            client.sendall(REQUEST)
            await asyncio.sleep(0.2)
            while not (found := api.call("GET", f"{pods}?labelSelector=app%3D{name}")["items"]):
                await asyncio.sleep(0.2)
            address = listener.getsockname()[0]
            readied = time.time()
            api.set_status(f"{pods}/{found[0]['metadata']['name']}", {
                "phase": "Running", "podIP": address, "podIPs": [{"ip": address}],
                "conditions": [{"type": "Ready", "status": "True"}]})
            with listener.accept()[0] as relayed:
                first_byte = relayed.recv(1)
                print((scale_request_time(namespace, name) - called) * 1000, (time.time() - readied) * 1000)
    return first_byte == REQUEST[:1]


MODES = {"burst": burst, "leave": leave, "hush": hush, "chat": chat, "wander": wander, "stopwatch": stopwatch}
sys.exit(0 if asyncio.run(MODES[sys.argv[1]](*sys.argv[2:])) else 1)
