import shutil

import pytest

import marketsim


@pytest.fixture(scope="session")
def learned(tmp_path_factory):
    """A short run with its folder."""
    changes = {"periods": 2000, "replications": 4, "discount": 0.9}
    folder = tmp_path_factory.mktemp("learned") / "results"
    return marketsim.run("machine-repair", changes, out=folder, workers=1)


@pytest.fixture(scope="session")
def annuity():
    """Makes a scenario whose optimal value is `reward / (1 - discount)`."""

    def scenario(**more):
        cells = {"market": {"kind": "grid", "map": ["S."], "step_reward": 1}}
        return {"title": "An annuity", "discount": 0.5, **cells, **more}

    return scenario


@pytest.fixture(scope="session")
def browser():
    playwright = pytest.importorskip("playwright.sync_api")
    names = "chromium", "chromium-browser", "google-chrome"
    if not (path := next(filter(None, map(shutil.which, names)), None)):
        pytest.skip("there is no Chromium on PATH")
    with playwright.sync_playwright() as driver:
        launched = driver.chromium.launch(executable_path=path)
        yield launched
        launched.close()


@pytest.fixture
def visit(browser):
    """Opens an address. The page must raise no error, and ask for nothing from anywhere else."""
    page, faults = browser.new_page(), []

    def go(address):
        def screen(route):
            if route.request.url.startswith(address):
                route.continue_()
            else:
                faults.append(route.request.url)
                route.abort()

        page.route("**/*", screen)
        page.on("pageerror", faults.append)
        page.set_default_timeout(120_000)
        page.goto(address)
        return page

    yield go
    page.close()
    assert not faults
