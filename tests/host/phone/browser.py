"""A real Chromium at a phone's size, and the built site for it to open."""

import os
import shutil
import subprocess
import sys
import threading
from contextlib import contextmanager

from filelock import FileLock
from playwright.sync_api import sync_playwright

from oxitriage.phone.server import site_server
from oxitriage.phone.site import cached_site
from tests.toolchain import TOOLS

CACHE = TOOLS / "phone"
SMALL_PHONE = {"viewport": {"width": 360, "height": 640}, "is_mobile": True, "has_touch": True}
# Chromium reads only the last such list, so this repeats those of Playwright's that matter here.
_DISABLED_FEATURES = {
    "costs a second of processor time for each page": "WebUIOmniboxPopup,WebUIOmniboxAimPopup",
    "calls out": "AimEnabled,MediaRouter,NetworkTimeServiceQuerying,OptimizationHints,PreconnectToSearch",
    "changes how a page loads": "HttpsUpgrades,HttpsFirstBalancedModeAutoEnable,PaintHolding,LensOverlay",
    "upsets Playwright": "AvoidUnnecessaryBeforeUnloadCheckSync,AvoidCorsURLLoaderRestartOnRedirect,"
    "DestroyProfileOnBrowserClose,ThirdPartyStoragePartitioning",
}
_FLAGS = ["--disable-gpu", "--disable-quic", f"--disable-features={','.join(_DISABLED_FEATURES.values())}"]


def built_site():
    os.environ["OXITRIAGE_CACHE"] = str(CACHE)
    return cached_site()


def chromium():
    """The one on PATH. Otherwise Debian's, or where that cannot be installed, Playwright's own (None)."""
    TOOLS.mkdir(exist_ok=True)
    with FileLock(TOOLS / "chromium.lock"):
        for name in ("chromium", "chromium-browser", "google-chrome"):
            if found := shutil.which(name):
                return found
        if shutil.which("apt-get") and os.geteuid() == 0:
            apt = ["apt-get", "--yes", "--quiet", "--option", "DPkg::Lock::Timeout=240"]
            subprocess.run([*apt, "update"], check=True)
            packages = ["--no-install-recommends", "chromium", "fonts-roboto-unhinted"]
            subprocess.run(
                [*apt, "install", *packages],
                check=True,
                env={**os.environ, "DEBIAN_FRONTEND": "noninteractive"},
            )
            return shutil.which("chromium")
        subprocess.run([sys.executable, "-m", "playwright", "install", "chromium"], check=True)
        return None


@contextmanager
def launched(*flags):
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium(), args=[*_FLAGS, *flags])
        yield browser
        browser.close()


class Host:
    """Serves a folder on a port of its own, and so gives each test its own storage in the browser."""

    def __init__(self, site):
        self._server = site_server(site, 0)
        self.url = f"http://localhost:{self._server.server_port}/"
        self._connections = []
        self._server.verify_request = lambda request, _: not self._connections.append(request)
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()

    def close(self):
        """Stop the server. The browser's offline switch would not affect its service workers."""
        self._server.shutdown()
        self._server.server_close()
        for connection in self._connections:
            self._server.shutdown_request(connection)
