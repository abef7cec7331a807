"""The phone app in Chromium: its download, its start, and a second of signal."""

import gzip
import math
import shutil
import tempfile
from base64 import b64decode, b64encode
from contextlib import suppress
from datetime import datetime
from pathlib import Path

import numpy as np

from oxitriage.phone.engine.measuring import Measurement
from oxitriage.phone.site import download_bytes
from oxitriage.phone.toolchain import node_modules, wheels
from oxitriage_sim.child import named_child
from oxitriage_sim.probe import VirtualProbe
from tests.benchmarks.report import print_table
from tests.benchmarks.targets import at_least, at_most
from tests.host.phone.app_driver import PhoneApp
from tests.host.phone.browser import Host, built_site, launched
from tests.host.phone.caseload import caseload

REPEATS = 3
CHILDREN = ("well", "wriggling")
CLOCKS = ("elapsed", "processor time")
SLOWED = 4
VISITS_KEPT = 10_000
SETTLING_MS = 2000  # A new tab is still busy after it has loaded, which belongs to neither engine.
FEED_S = 0.25  # As web/src/probe/measurement.ts feeds it.
SIGNAL_S = 60
PUBLISHED = ("pyodide.mjs", "pyodide.asm.mjs", "pyodide.asm.wasm", "python_stdlib.zip", "pyodide-lock.json")

PLAIN = """import { loadPyodide } from "./pyodide.mjs";
self.onmessage = async () => {
  const pyodide = await loadPyodide();
  await pyodide.loadPackage(new URL("WHEEL", location.href).href);
  pyodide.runPython("import numpy");
  postMessage({});
};"""

# Makes calls to the page's worker one after another, and gives the milliseconds that they took.
CALLS = """async ([script, calls]) => {
  const worker = (window.worker ??= new Worker(script, { type: "module" }));
  const began = performance.now();
  for (const [name, input] of calls) {
    worker.postMessage({ id: 0, name, input: JSON.stringify(input) });
    const { data } = await new Promise((done, fail) => { worker.onmessage = done; worker.onerror = fail; });
    if (data.fault) throw new Error(data.fault);
    JSON.parse(data.output ?? "0");
  }
  return performance.now() - began;
}"""

# Clicks a control or types in it, and gives the milliseconds until the text shows. Unlocking is timed from
# when the key has been derived, which is slow on purpose and does not depend on the records.
TIMED_STEP = """async ([control, typed, selector, text]) => {
  let began = performance.now();
  const derive = crypto.subtle.deriveKey;
  crypto.subtle.deriveKey = (...words) =>
    derive.apply(crypto.subtle, words).finally(() => { began = performance.now() });
  const element = document.querySelector(control);
  if (typed === null) element.click();
  else Object.assign(element, { value: typed }).dispatchEvent(new Event("input"));
  await new Promise((shown) => {
    const look = () => document.querySelector(selector)?.innerText.includes(text) && shown();
    const changes = { subtree: true, childList: true, characterData: true };
    new MutationObserver(look).observe(document.body, changes);
  });
  delete crypto.subtle.deriveKey;
  return performance.now() - began;
}"""

MARKED = "name => performance.getEntriesByName(name)[0]?.startTime"


def _published(folder):
    """Copy stock Pyodide and numpy into the folder, and return their compressed size."""
    [numpy] = (wheel for wheel in wheels() if wheel.name.startswith("numpy"))
    files = [*(node_modules() / "pyodide" / name for name in PUBLISHED), numpy]
    for path in files:
        shutil.copy(path, folder)
    (folder / "plain.js").write_text(PLAIN.replace("WHEEL", numpy.name))
    return sum(len(gzip.compress(path.read_bytes())) for path in files)


def _feeds(child):
    measurement, calls = Measurement("", simulated=True), []
    with VirtualProbe(named_child(child, seed=5)) as probe:
        while probe.now_s < SIGNAL_S:
            probe.run(FEED_S)
            data = probe.board.uart.take()
            probe.board.uart.give(
                b64decode(measurement.feed([("", data)], probe.now_s, datetime.min)["outgoing"])
            )
            calls.append(
                (
                    "measuring.feed",
                    {"values": [["", b64encode(data).decode()]], "now_s": probe.now_s, "now": "2027-01-02"},
                )
            )
    return [("measuring.begin", {"started": "", "simulated": True}), *calls]


def _worker_ms(browser):
    """The web workers' CPU time, which a busy machine hardly changes. Linux only."""
    processes = browser.new_browser_cdp_session().send("SystemInfo.getProcessInfo")["processInfo"]
    total_ns = 0
    for thread in (path for process in processes for path in Path(f"/proc/{process['id']}/task").glob("*")):
        with suppress(OSError):  # It has ended meanwhile.
            if (thread / "comm").read_text().startswith("DedicatedWorker"):
                total_ns += int((thread / "schedstat").read_text().split()[0])
    return total_ns / 1e6 or math.nan


def _timed(browser, host, script, *stages):
    """Each stage's elapsed and processor time. The context is new, so it has no compiled code to reuse."""
    with browser.new_context() as context:
        page = context.new_page()
        page.goto(host.url + script)
        page.wait_for_timeout(SETTLING_MS)
        elapsed, used = zip(
            *[(page.evaluate(CALLS, [script, calls]), _worker_ms(browser)) for calls in stages], strict=True
        )
    return np.column_stack([elapsed, np.diff(used, prepend=0)])


def _engine(browser, ours, theirs):
    """The shortest elapsed and processor times of: the plain start, ours, numpy's, and a second of signal."""
    child = {"answers": {"age_days": 400}, "confirmed": [], "raised_to": None, "on": None, "recent": []}
    decide, measure = [("consulting.decide", child)], [("measuring.warm_up", {})]
    feeds = list(map(_feeds, CHILDREN))
    runs = [
        [
            *_timed(browser, theirs, "plain.js", measure),
            *_timed(browser, ours, "engine.js", decide, measure, *feeds),
        ]
        for _ in range(REPEATS)
    ]
    plain_ms, ours_ms, numpy_ms, *signal_ms = np.min(runs, axis=0)
    return plain_ms, ours_ms, numpy_ms, np.divide(signal_ms, SIGNAL_S)


def _slowed(phone):
    phone.context.new_cdp_session(phone.page).send("Emulation.setCPUThrottlingRate", {"rate": SLOWED})


def _first_screen_processor_ms(browser, site):
    """Measured without CPU throttling, which Chromium implements by keeping the thread busy."""
    host = Host(site)
    phone = PhoneApp(browser, host.url, offline_copy=True, python=False).open().set_up()
    phone.page.evaluate("navigator.serviceWorker.ready")
    host.close()
    used_ms = []
    for _ in range(REPEATS):
        phone.page.close()
        devtools = phone.context.new_cdp_session(phone.open("about:blank").page)
        devtools.send("Performance.enable")
        phone.page.goto(host.url)
        phone.waits_for(lambda: phone.page.evaluate(MARKED, "first-screen"))
        metrics = {
            metric["name"]: metric["value"] for metric in devtools.send("Performance.getMetrics")["metrics"]
        }
        used_ms.append(1000 * metrics["ThreadTime"])
    phone.context.close()
    return np.median(used_ms)


def _first_screen_ms(browser, site):
    host = Host(site)
    phone = PhoneApp(browser, host.url, offline_copy=True).open().set_up()
    phone.page.evaluate("navigator.serviceWorker.ready")
    host.close()
    taken_ms = []
    for _ in range(REPEATS):
        phone.page.close()
        phone.open("about:blank")
        _slowed(phone)
        phone.page.goto(host.url)
        phone.waits_for(lambda: phone.page.evaluate(MARKED, "first-screen"))
        taken_ms.append(phone.page.evaluate(MARKED, "first-screen"))
    phone.context.close()
    return np.median(taken_ms)


def _caseload_ms(browser, site):
    """Elapsed and processor time, to the home screen and to a first search, with a year's visits."""
    host, visits = Host(site), caseload(VISITS_KEPT)
    phone = PhoneApp(browser, host.url, python=False).open().set_up()
    phone.add_history(visits)
    devtools, runs = phone.context.new_cdp_session(phone.page), []
    devtools.send("Performance.enable")

    def used_ms():
        metrics = devtools.send("Performance.getMetrics")["metrics"]
        return 1000 * next(metric["value"] for metric in metrics if metric["name"] == "ThreadTime")

    def timed(*step):
        before = used_ms()
        return phone.page.evaluate(TIMED_STEP, step), used_ms() - before

    for rate in (1, SLOWED) * REPEATS:
        phone.tap("home.lock")
        phone.fill("passcode", phone.passcode)
        devtools.send("Emulation.setCPUThrottlingRate", {"rate": rate})
        name = visits[-1]["child"]["name"]
        home = timed("form .button", None, ".tiles", "")
        phone.tap("home.new_visit")
        phone.is_at("find.title")
        runs.append([home, timed("input", name, ".row", name)])
        devtools.send("Emulation.setCPUThrottlingRate", {"rate": 1})
        phone.tap("back")
    phone.context.close()
    host.close()
    return np.min(runs[1::2], axis=0)[:, 0], np.min(runs[::2], axis=0)[:, 1]


def main():
    site = built_site()
    with tempfile.TemporaryDirectory() as folder, launched() as browser:
        published = _published(Path(folder))
        plain_ms, ours_ms, numpy_ms, second_ms = _engine(browser, Host(site), Host(Path(folder)))
        first_ms = _first_screen_ms(browser, site)
        first_used_ms = _first_screen_processor_ms(browser, site)
        listing_ms, listing_used_ms = _caseload_ms(browser, site)
    print_table(
        "The phone app",
        ["What", "Baseline", "oxitriage"],
        [
            ["Download, compressed", f"{published / 1e6:.1f} MB", f"{download_bytes(site) / 1e6:.2f} MB"],
            *(
                [
                    f"Ready to decide, {clock}",
                    f"{plain / 1000:.2f} s",
                    f"{ours / 1000:.2f} s ({plain / ours:.1f}x)",
                ]
                for clock, plain, ours in zip(CLOCKS, plain_ms, ours_ms, strict=True)
            ),
            ["Then ready to measure", "", f"{numpy_ms[0] / 1000:.2f} s later"],
            [f"First screen from cache, slowed {SLOWED}x", "", f"{first_ms / 1000:.2f} s"],
            ["First screen, not slowed, processor time", "", f"{first_used_ms / 1000:.2f} s"],
            *(
                [f"{what}, {VISITS_KEPT:,} visits, {clock}", "", f"{ms / 1000:.2f} s"]
                for clock, times in ((f"slowed {SLOWED}x", listing_ms), ("processor time", listing_used_ms))
                for what, ms in zip(("Home screen", "First search"), times, strict=True)
            ),
            *(
                [f"A second of signal, {child} child, {clock}", "", f"{ms:.1f} ms"]
                for child, times in zip(CHILDREN, second_ms, strict=True)
                for clock, ms in zip(CLOCKS, times, strict=True)
            ),
        ],
    )
    download_mb, as_published = download_bytes(site) / 1e6, f"{published / 1e6:.1f} MB as published"
    return [
        at_most("Phone: download, compressed", download_mb, "{:.2f} MB", 7.5, 5, as_published),
        at_least(
            "Phone: ready to decide, faster", plain_ms[0] / ours_ms[0], "{:.1f}x", 3, 5, "plain Pyodide"
        ),
        at_most(f"Phone: first screen, slowed {SLOWED}x", first_ms / 1000, "{:.2f} s", 0.7, 0.3),
        at_most("Phone: a second of signal, worst child", second_ms[:, 0].max(), "{:.1f} ms", 16, 8),
        at_most(f"Phone: home and search, slowed {SLOWED}x", listing_ms.max() / 1000, "{:.2f} s", 1, 0.3),
    ]
