"""Headless Chromium on local files, driven through its DevTools pipe."""

import json
import os
import select
import subprocess

from harness import HANG_SECONDS

FLAGS = [
    "--headless",
    "--remote-debugging-pipe",
    # Containers have neither the privileges for the sandbox nor much shared memory.
    "--no-sandbox",
    "--disable-dev-shm-usage",
    "--disable-gpu",
    "--no-first-run",
    "--disable-extensions",
    "--disable-background-networking",
    "--disable-component-update",
    "--no-proxy-server",
    "--host-resolver-rules=MAP * ~NOTFOUND",
]
# Chromium reads commands from descriptor 3 and answers on 4.
MOVE_PIPES = 'exec "$@" 3<&0 4>&1 </dev/null >/dev/null'


class Browser:
    """One tab. Call it with JavaScript to get the value."""

    def __init__(self, program, profile):
        command = ["sh", "-c", MOVE_PIPES, "sh", program, *FLAGS, f"--user-data-dir={profile}"]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
        self.process = subprocess.Popen(command, bufsize=0, **pipes)
        self.unread, self.events, self.sent, self.session = b"", [], 0, {}
        target = self.send("Target.createTarget", url="about:blank")
        self.session = self.send("Target.attachToTarget", flatten=True, **target)
        for domain in ("Page", "Runtime", "Log", "Network"):
            self.send(f"{domain}.enable")

    def close(self):
        self.process.terminate()
        self.process.communicate(timeout=HANG_SECONDS)

    def receive(self):
        while b"\0" not in self.unread:
            assert select.select([self.process.stdout], [], [], HANG_SECONDS)[0], "Chromium does not answer"
            more = os.read(self.process.stdout.fileno(), 1 << 20)
            assert more, "Chromium has stopped"
            self.unread += more
        text, self.unread = self.unread.split(b"\0", 1)
        self.events.append(json.loads(text))
        return self.events[-1]

    def send(self, method, **parameters):
        self.sent += 1
        message = {"id": self.sent, "method": method, "params": parameters, **self.session}
        self.process.stdin.write(json.dumps(message).encode() + b"\0")
        while (answer := self.receive()).get("id") != self.sent:
            pass
        assert "error" not in answer, answer
        return answer["result"]

    def seen(self, *methods):
        """The parameters of such events since the page was opened."""
        return [event["params"] for event in self.events if event.get("method") in methods]

    def open(self, path, width=1440, height=900, scheme="light"):
        size = {"width": width, "height": height, "deviceScaleFactor": 1, "mobile": False}
        self.send("Emulation.setDeviceMetricsOverride", **size)
        self.send("Emulation.setEmulatedMedia", features=[{"name": "prefers-color-scheme", "value": scheme}])
        self.events.clear()
        self.send("Page.navigate", url=path.as_uri())
        while not self.seen("Page.loadEventFired"):
            self.receive()

    def __call__(self, expression):
        answer = self.send("Runtime.evaluate", expression=expression, returnByValue=True)
        assert "exceptionDetails" not in answer, answer
        return answer["result"].get("value")

    def each(self, selector, expression="it.textContent"):
        return self(f"[...document.querySelectorAll({json.dumps(selector)})].map((it) => {expression})")

    def click(self, selector):
        """With the mouse, at the middle of the first match."""
        box = "(it.scrollIntoView({block: 'nearest'}), it.getBoundingClientRect().toJSON())"
        place = self(f"((it) => {box})(document.querySelector({json.dumps(selector)}))")
        point = {"x": place["x"] + place["width"] / 2, "y": place["y"] + place["height"] / 2}
        for action in ("mousePressed", "mouseReleased"):
            self.send("Input.dispatchMouseEvent", type=action, button="left", clickCount=1, **point)

    def type(self, selector, text):
        self.click(selector)
        self.send("Input.insertText", text=text)

    def press(self, key):
        self.send("Input.dispatchKeyEvent", type="keyDown", key=key)

    def errors(self):
        return self.seen("Runtime.exceptionThrown", "Log.entryAdded", "Runtime.consoleAPICalled")

    def requests(self):
        return [event["request"]["url"] for event in self.seen("Network.requestWillBeSent")]
