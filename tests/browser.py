"""A real JupyterLab on loopback, with its own copy of the course, driven through Chromium."""

import json
import os
import secrets
import shutil
import subprocess
import time
from contextlib import contextmanager

from playwright.sync_api import expect, sync_playwright

import sv_utils
from sv_utils.course.start import lab_command

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")


class Lab:
    def __init__(self, page, url, token, folder):
        self.page, self.url, self.token, self.folder = page, url, token, folder

    def open(self, notebook):
        self.page.goto(f"{self.url}lab/tree/{notebook}?reset&token={self.token}")
        expect(self.page.locator(".jp-Notebook .jp-Cell").first).to_be_visible(timeout=120_000)
        self.page.wait_for_function(
            "jupyterapp.shell.currentWidget?.sessionContext?.session?.kernel?.status == 'idle'",
            timeout=120_000,
        )
        self.page.evaluate("jupyterapp.shell.collapseLeft()")
        return self.page

    def run_all(self, seconds=240, may_fail=False):
        self.page.evaluate("jupyterapp.commands.execute('notebook:clear-all-cell-outputs')")
        self.page.evaluate(
            "() => { window.ran = false;"
            " jupyterapp.commands.execute('notebook:run-all-cells')"
            ".finally(() => window.ran = true) }"
        )
        self.page.wait_for_function("window.ran", timeout=seconds * 1000)
        errors = self.page.evaluate(
            "jupyterapp.shell.currentWidget.model.toJSON().cells"
            ".flatMap(cell => cell.outputs ?? [])"
            ".filter(output => output.traceback).map(output => output.traceback.join('\\n'))"
        )
        assert may_fail or errors == []
        self.page.evaluate("jupyterapp.commands.execute('docmanager:save')")
        return errors

    def restart(self):
        self.page.evaluate("jupyterapp.commands.execute('docmanager:save')")
        self.page.evaluate("jupyterapp.shell.currentWidget.sessionContext.restartKernel()")

    def reset(self):
        """Stop the kernels, and forget the choice of text."""
        self.page.evaluate("window.jupyterapp?.serviceManager.sessions.shutdownAll()")
        shutil.rmtree(self.folder / "my_work", ignore_errors=True)

    def widget(self, title):
        """The first `Live` widget with this title."""
        widget = self.page.locator(".sv-" + title.lower().replace(" ", "-")).first
        widget.scroll_into_view_if_needed()
        return widget


@contextmanager
def jupyterlab(scratch, dark=False):
    folder = sv_utils.start(scratch / "course", open_lab=False)
    settings = {
        "apputils-extension/themes": {"theme": f"JupyterLab {'Dark' if dark else 'Light'}"},
        "apputils-extension/notification": {"fetchNews": "false", "checkForUpdates": False},
        "notebook-extension/tracker": {"windowingMode": "none"},  # every cell is in the page
    }
    for name, values in settings.items():
        file = scratch / "settings" / "@jupyterlab" / f"{name}.jupyterlab-settings"
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(json.dumps(values))
    token = secrets.token_hex()
    environment = {name: value for name, value in os.environ.items() if "SV_UTILS" not in name} | {
        "JUPYTER_TOKEN": token,
        "JUPYTER_DATA_DIR": str(scratch / "data"),
        "JUPYTER_RUNTIME_DIR": str(scratch / "runtime"),
        "JUPYTERLAB_SETTINGS_DIR": str(scratch / "settings"),
        "JUPYTERLAB_WORKSPACES_DIR": str(scratch / "workspaces"),
    }
    options = ["--no-browser", "--expose-app-in-browser", "--LabApp.extension_manager=readonly"]
    with open(scratch / "lab.log", "w") as log:
        server = subprocess.Popen(
            [*lab_command(), *options], cwd=folder, env=environment, stdout=log, stderr=log
        )
    try:
        url = _wait_for_url(scratch)
        with sync_playwright() as playwright:
            browser = playwright.chromium.launch(executable_path=CHROMIUM)
            page = browser.new_page(viewport={"width": 1100, "height": 900})
            expect.set_options(timeout=30_000)
            yield Lab(page, url, token, folder)
            browser.close()
    finally:
        server.terminate()
        server.wait(60)


def _wait_for_url(scratch):
    for _ in range(1200):
        if "is running at" in (scratch / "lab.log").read_text():
            return json.loads(next((scratch / "runtime").glob("jpserver-*.json")).read_text())[
                "url"
            ]
        time.sleep(0.1)
    raise TimeoutError((scratch / "lab.log").read_text())
