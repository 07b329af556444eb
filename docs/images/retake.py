"""Retakes the screenshot of the console, on the demo's made-up traffic: uv run python docs/images/retake.py"""

import io
import shutil
from contextlib import chdir
from pathlib import Path
from tempfile import TemporaryDirectory

from PIL import Image
from playwright.sync_api import sync_playwright

from oddwire.api.demo_site import fill_demo_site
from oddwire.console.serving import running

with TemporaryDirectory() as folder, chdir(folder), sync_playwright() as playwright:
    fill_demo_site("office")
    with running("office", 0) as console:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 1360, "height": 800}, device_scale_factor=1.5)
        page.goto(console.link)
        page.locator(".entry", has_text="Port scan").first.click()
        page.locator("aside", has_text="Port scan").locator("img").first.wait_for()
        screenshot = Image.open(io.BytesIO(page.screenshot())).convert("RGB")
screenshot.quantize(256, Image.Quantize.MAXCOVERAGE, dither=Image.Dither.NONE).save(
    Path(__file__).with_name("console.png"), optimize=True
)
