"""Runs `ui --demo` up to a failed gate, and photographs that page as ui.png."""

import shutil
import signal
import subprocess
from pathlib import Path

from playwright.sync_api import sync_playwright

with (
    subprocess.Popen(["inspect-bisect", "ui", "--demo", "--port", "0"], stdout=subprocess.PIPE, text=True) as app,
    sync_playwright() as playwright,
):
    try:
        address = next(line for line in app.stdout if line.startswith("Open ")).split()[1]
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 1200, "height": 900})
        page.set_default_timeout(300_000)
        page.goto(address)
        page.get_by_role("link", name="Warmer").click()
        page.get_by_role("button", name="Run the gate").click()
        page.get_by_role("button", name="Find the cause").wait_for()
        page.screenshot(path=Path(__file__).with_name("ui.png"))
    finally:
        app.send_signal(signal.SIGINT)
