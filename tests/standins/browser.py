"""Opens a file in Chromium, and prints the value of an expression with the page's requests and errors, as JSON."""
import argparse
import base64
import itertools
import json
import subprocess
import tempfile
from pathlib import Path

# Chromium speaks its debugging protocol on descriptors 3 and 4. It is kept off the network altogether.
COMMAND = """exec chromium --headless --no-sandbox --disable-gpu --disable-background-networking --hide-scrollbars \
    --host-resolver-rules='MAP * ~NOTFOUND' --user-data-dir="$0" --remote-debugging-pipe 3<&0 4>&1 >/dev/null"""


class Browser:
    def __init__(self, profile):
        self.process = subprocess.Popen(["sh", "-c", COMMAND, profile], stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        self.ids, self.events, self.unread, self.session = itertools.count(1), [], b"", {}

    def receive(self):
        while b"\0" not in self.unread:
            more = self.process.stdout.read1()
            if not more:
                raise EOFError("Chromium has ended")
            self.unread += more
        text, self.unread = self.unread.split(b"\0", 1)
        self.events.append(json.loads(text))
        return self.events[-1]

    def call(self, method, **parameters):
        request = {"id": next(self.ids), "method": method, "params": parameters, **self.session}
        self.process.stdin.write(json.dumps(request).encode() + b"\0")
        self.process.stdin.flush()
        while (reply := self.receive()).get("id") != request["id"]:
            pass
        return reply["result"]

    def seen(self, *methods):
        return [event["params"] for event in self.events if event.get("method") in methods]


def visit(browser, options):
    target = browser.call("Target.createTarget", url="about:blank")["targetId"]
    browser.session = browser.call("Target.attachToTarget", targetId=target, flatten=True)
    for domain in "Page", "Network", "Runtime", "Log":
        browser.call(domain + ".enable")
    browser.call("Emulation.setDeviceMetricsOverride", width=options.width, height=800, deviceScaleFactor=1,
                 mobile=False)
    browser.call("Emulation.setEmulatedMedia", media=options.media,
                 features=[{"name": "prefers-color-scheme", "value": options.scheme}])
    loader = browser.call("Page.navigate", url=options.file.resolve().as_uri())["loaderId"]
    browser.call("Page.setLifecycleEventsEnabled", enabled=True)
    while (loader, "load") not in ((each["loaderId"], each["name"]) for each in browser.seen("Page.lifecycleEvent")):
        browser.receive()
    value = browser.call("Runtime.evaluate", expression=options.expression, returnByValue=True)["result"]
    if options.screenshot:
        height = options.height or browser.call("Page.getLayoutMetrics")["cssContentSize"]["height"]
        shot = browser.call("Page.captureScreenshot", captureBeyondViewport=True,
                            clip={"x": 0, "y": 0, "width": options.width, "height": height, "scale": 1})
        options.screenshot.write_bytes(base64.b64decode(shot["data"]))
    return {"value": value.get("value", value), "requests": len(browser.seen("Network.requestWillBeSent")),
            "errors": browser.seen("Runtime.exceptionThrown", "Log.entryAdded")}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=Path)
    parser.add_argument("width", type=int)
    parser.add_argument("expression")
    parser.add_argument("--media", choices=["screen", "print"], default="screen")
    parser.add_argument("--scheme", choices=["light", "dark"], default="light")
    parser.add_argument("--screenshot", type=Path, help="a PNG to write")
    parser.add_argument("--height", type=int, help="of the screenshot, if not the whole page's")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as profile:
        browser = Browser(profile)
        with browser.process:  # It ends when its pipe closes.
            print(json.dumps(visit(browser, options)))


if __name__ == "__main__":
    main()
