"""What may stand between a client and the API server. Each tunnel is logged as "KIND HOST:PORT", and each reply of
the gateway as "ENCODING PATH".

    7443   a gateway as Rancher's: TLS with whatever $LAB/gateway.crt and .key hold now, and the API under /k8s/c1
    3128   a CONNECT proxy; 3129 is the same over TLS
    1080   a SOCKS5 proxy

The proxies want the user "me" with the password "p@ss".
"""
import base64
import http.client
import shutil
import socket
import socketserver
import ssl
import struct
import threading

import kube

PREFIX, USER, PASSWORD = "/k8s/c1", b"me", b"p@ss"


def copy(source, destination):
    try:
        while data := source.recv(65536):
            destination.sendall(data)
    except OSError:
        pass


def tunnel(kind, client, host, port):
    print(f"{kind} {host}:{port}")
    with socket.create_connection((host, port)) as server:
        threading.Thread(target=copy, args=(server, client), daemon=True).start()
        copy(client, server)


class Gateway(kube.Handler):
    def setup(self):
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.set_ciphers("DEFAULT:@SECLEVEL=0")
        context.load_cert_chain(kube.LAB / "gateway.crt", kube.LAB / "gateway.key")
        self.request = context.wrap_socket(self.request, server_side=True)
        super().setup()

    def do_GET(self):
        if not self.path.startswith(PREFIX + "/"):
            return self.reply(404, "no such cluster")
        context = ssl.create_default_context(cafile=kube.LAB / "ca.crt")
        server = http.client.HTTPSConnection("127.0.0.1", 6443, context=context)
        server.request("GET", self.path.removeprefix(PREFIX), headers=dict(self.headers))
        answer = server.getresponse()
        encoding = answer.getheader("Content-Encoding", "identity")
        print(encoding, self.path)
        self.begin(answer.status, {"Connection": "close", "Content-Encoding": encoding})
        shutil.copyfileobj(answer, self.wfile)


class Connect(kube.Handler):
    def do_CONNECT(self):
        if self.headers["Proxy-Authorization"] != "Basic " + base64.b64encode(USER + b":" + PASSWORD).decode():
            return self.reply(407, "")
        self.begin(200, {})
        self.close_connection = True
        host, _, port = self.path.rpartition(":")
        tunnel("connect", self.request, host, int(port))


class Socks(socketserver.BaseRequestHandler):
    def take(self, count):
        return self.request.recv(count, socket.MSG_WAITALL)

    def counted(self):
        return self.take(self.take(1)[0])

    def handle(self):
        self.take(1), self.counted()
        self.request.sendall(b"\5\2")
        self.take(1)
        if (self.counted(), self.counted()) != (USER, PASSWORD):
            return self.request.sendall(b"\1\1")
        self.request.sendall(b"\1\0")
        host = self.counted().decode() if self.take(4)[3] == 3 else socket.inet_ntoa(self.take(4))
        port, = struct.unpack("!H", self.take(2))
        self.request.sendall(b"\5\0\0\1" + bytes(6))
        tunnel("socks", self.request, host, port)


kube.Server(("127.0.0.1", 7443), Gateway)
kube.Server(("127.0.0.1", 3128), Connect)
kube.Server(("127.0.0.1", 3129), Connect, tls=True)
kube.Server(("127.0.0.1", 1080), Socks)
print("ready")
threading.Event().wait()
