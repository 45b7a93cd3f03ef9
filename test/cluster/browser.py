"""A headless Chromium inside a throwaway cluster, where it can reach nothing but that cluster."""
import contextlib
import shutil
import subprocess
from collections.abc import Iterator

from cluster import DEADLINE_SECONDS, Cluster, wait_for

try:
    from selenium import webdriver
    from selenium.webdriver.chromium.remote_connection import ChromiumRemoteConnection
except ImportError:
    webdriver = None

MISSING = (None if webdriver and shutil.which("chromium") and shutil.which("chromedriver") else
           "needs Chromium and Selenium: run contrib/install-packages browser")
DRIVER_PORT = 9515
DESKTOP, PHONE = (1280, 900), (375, 740)
# A cluster runs as root, and Chromium's own sandbox refuses that.
FLAGS = ("--headless", "--no-sandbox", "--disable-gpu", "--disable-quic", "--no-first-run",
         "--disable-background-networking", "--disable-component-update", "--disable-sync",
         "--disable-dev-shm-usage", "--no-proxy-server")


class Browser:
    def __init__(self, driver: "webdriver.Remote") -> None:
        self.driver = driver

    def devtools(self, command: str, **parameters: object) -> dict:
        return self.driver.execute("executeCdpCommand", {"cmd": command, "params": parameters})

    def set_screen(self, size: tuple[int, int] = DESKTOP, scheme: str = "light") -> None:
        self.devtools("Emulation.setDeviceMetricsOverride", width=size[0], height=size[1],
                      deviceScaleFactor=1, mobile=size[0] < 600)
        self.devtools("Emulation.setEmulatedMedia",
                      features=[{"name": "prefers-color-scheme", "value": scheme}])

    def run(self, script: str, *arguments: object) -> object:
        return self.driver.execute_script(script, *arguments)

    def open(self, url: str, view: str = "") -> None:
        """Loads the page afresh, and waits until it shows the view."""
        self.driver.get("about:blank")
        self.driver.get(f"{url}#/{view}")
        wait_for(lambda: self.run("return document.querySelector('main[data-place]')"), "a view")

    def go(self, view: str) -> None:
        """Within the page that is open."""
        self.run("location.hash = arguments[0]", f"#/{view}")

    def visit(self, url: str, view: str = "mine") -> None:
        """As open, but it spares the load if that page is open already."""
        if self.driver.current_url.partition("#")[0] != url:
            return self.open(url, view)
        for step, place in (("absent", "absent/"), (view, view.partition("?")[0])):
            self.go(step)
            wait_for(lambda: self.run("return frame.place").startswith(place), place)

    def find(self, selector: str) -> object:
        return wait_for(lambda: self.driver.find_elements("css selector", selector), selector)[0]

    def texts(self, selector: str) -> list[str]:
        return self.run("return [...document.querySelectorAll(arguments[0])].map(e => e.innerText)",
                        selector)

    def wait_for_text(self, text: str, selector: str = "body") -> None:
        try:
            wait_for(lambda: any(text in each for each in self.texts(selector)), repr(text))
        except AssertionError as error:
            raise AssertionError(f"{error}; the page has {self.texts(selector)}") from None

    def errors(self) -> list[str]:
        """Since the last call. They include what the content security policy has stopped."""
        return [entry["message"] for entry in self.driver.get_log("browser")
                if entry["level"] == "SEVERE"]


@contextlib.contextmanager
def running_browser(cluster: Cluster, zone: str = "UTC") -> Iterator[Browser]:
    """Meanwhile, this thread's new sockets are on the cluster's network."""
    home = cluster.dir / "browser"
    home.mkdir(exist_ok=True)
    server = cluster.spawn([shutil.which("chromedriver"), f"--port={DRIVER_PORT}"],
                           env={"HOME": str(home), "TMPDIR": str(home), "TZ": zone},
                           stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    wait_for(lambda: cluster.listens(DRIVER_PORT), "chromedriver to listen")
    options = webdriver.ChromeOptions()
    options.binary_location = shutil.which("chromium")
    options.set_capability("goog:loggingPrefs", {"browser": "SEVERE"})
    for flag in FLAGS:
        options.add_argument(flag)
    with cluster.sandbox.network():
        connection = ChromiumRemoteConnection(f"http://127.0.0.1:{DRIVER_PORT}", "goog", "chrome",
                                              ignore_proxy=True)
        driver = webdriver.Remote(connection, options=options)
        try:
            driver.set_script_timeout(DEADLINE_SECONDS)
            browser = Browser(driver)
            browser.set_screen()
            yield browser
        finally:
            driver.quit()
            server.terminate()
            server.wait()
