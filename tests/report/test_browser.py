"""The page, opened as a file in Chromium and in Firefox."""

import base64
import shutil
import subprocess

import pytest
from selenium import webdriver
from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.support.wait import WebDriverWait

from tests.interpret.planted import plant
from tests.reports import write_shared_report

SCRIPT = "<script>alert(1)</script>"


@pytest.fixture(scope="module")
def result():
    """M2 is no finding, and so is folded away."""
    study = plant(2, rename=lambda name: SCRIPT if name == "diagnosis" else name)
    modules = study.result.tables["modules"].assign(q=[0.001, 0.6])
    result = study.with_tables(modules=modules).interpreted(survival=(), network=None)
    links = result["associations"]
    links["q"] = links["q"].where(links["module"] == "M1", 1)
    return result


@pytest.fixture(scope="module")
def folder(result, tmp_path_factory):
    path = tmp_path_factory.mktemp("result")
    write_shared_report(result, path)
    return path


def program(*names):
    """Selenium would fetch one that it is not given."""
    return next(filter(None, map(shutil.which, names)), None) or pytest.skip(f"no {names[0]}")


def chromium(downloads):
    options = webdriver.ChromeOptions()
    options.binary_location = program("chromium", "chromium-browser")
    for flag in "headless", "no-sandbox", "host-resolver-rules=MAP * ~NOTFOUND":
        options.add_argument(f"--{flag}")
    options.add_experimental_option("prefs", {"download.default_directory": str(downloads)})
    options.enable_bidi = True
    return webdriver.Chrome(options, webdriver.ChromeService(program("chromedriver")))


def firefox(downloads):
    options = webdriver.FirefoxOptions()
    options.binary_location = program("firefox-esr", "firefox")
    options.add_argument("--headless")
    options.set_preference("network.dns.disabled", True)
    options.set_preference("browser.download.folderList", 2)
    options.set_preference("browser.download.dir", str(downloads))
    options.enable_bidi = True
    return webdriver.Firefox(options, webdriver.FirefoxService(program("geckodriver")))


class Page:
    def __init__(self, driver, downloads):
        self.driver, self.downloads, self.faults = driver, downloads, []
        self.run = driver.execute_script
        driver.script.add_javascript_error_handler(self.faults.append)

    def open(self, address, width=1280):
        self.driver.get("about:blank")
        size = {"width": width, "height": 900}
        self.driver.browsing_context.set_viewport(self.driver.current_window_handle, viewport=size)
        self.driver.get(address)

    def one(self, selector):
        return self.driver.find_element("css selector", selector)

    def texts(self, selector):
        """Of those that can be seen."""
        script = "return [...document.querySelectorAll(arguments[0])]"
        return self.run(
            f"{script}.filter(e => e.checkVisibility()).map(e => e.innerText)", selector
        )

    def type(self, selector, text):
        self.one(selector).clear()
        self.one(selector).send_keys(text)

    def press(self, *keys, on=None):
        if on:
            self.run("arguments[0].focus()", self.one(on))
        ActionChains(self.driver).send_keys(*keys).perform()


@pytest.fixture(scope="module", params=[chromium, firefox])
def browser(request, tmp_path_factory):
    with request.param(downloads := tmp_path_factory.mktemp("downloads")) as driver:
        yield Page(driver, downloads)


@pytest.fixture
def page(browser, folder):
    """A dialog, as from a script in a name, would fail the next command."""
    browser.open((folder / "report.html").as_uri())
    yield browser
    assert browser.faults == []
    assert browser.run("return performance.getEntriesByType('resource').length") == 0


def test_search_finds_every_module_of_a_gene_and_unfolds_it(page, result):
    assert SCRIPT in page.one("#findings").text
    assert page.texts("article .label") == ["M1"]
    assert page.texts("#M1 figure") and not page.texts("#M2 figure")
    holders = result.tables["members"].groupby("feature")["module"].agg(list)
    page.type("#search", holders.index[holders.str.len() == 2][0].lower())
    assert page.texts("#hits li:first-child a") == ["M1", "M2"]
    page.one("#hits a[href='#M2']").click()
    assert page.texts("#M2 figure")
    other = next(name for name in result.tables["loadings"]["feature"] if name not in holders)
    for wanted, found in {other: "not a member", "Process_2": "M2 (q", "sex": "no link"}.items():
        page.type("#search", wanted)
        assert found in page.one("#hits li").text
    for wanted, told in {"gene": "The first 30 of", "no such gene": "No feature"}.items():
        page.type("#search", wanted)
        assert told in page.one("#count").text


def test_tables_sort_as_numbers_and_filter(page, result):
    effects = sorted(result.tables["associations"]["effect"])
    assert effects[0] < 0 < effects[-1]
    for expected in effects, effects[::-1]:
        page.one("#Covariates th:nth-child(3) span").click()
        shown = [float(text) for text in page.texts("#Covariates td:nth-child(3)")]
        assert shown == pytest.approx(expected, abs=0.005)
    page.type("#Covariates input", "m2 SEX")
    assert len(page.texts("#Covariates tbody tr")) == 1
    assert f"1 of the {len(effects)} rows" in page.one("#Covariates .matches").text


def test_the_keyboard_alone_searches_unfolds_and_sorts(page):
    page.press(Keys.TAB, "process 2", Keys.TAB, Keys.ENTER, on="nav > a:last-child")
    assert page.texts("#M2 figure")
    page.press(Keys.ENTER, on="#M2 summary")
    assert not page.texts("#M2 figure")
    page.press(Keys.TAB, Keys.SPACE, on="#Covariates th:nth-child(2) span")
    assert page.texts("th[aria-sort=ascending]") == ["effect"]


def test_a_figure_and_the_page_can_be_saved(page, folder, tmp_path):
    page.press(Keys.ENTER, on="a[download='overlap.svg']")
    saved, drawn = page.downloads / "overlap.svg", (folder / "figures/overlap.svg").read_bytes()
    WebDriverWait(page.driver, 30, 0.05).until(
        lambda _: saved.exists() and saved.read_bytes() == drawn
    )
    (tmp_path / "saved.html").write_text(page.driver.page_source, "utf-8")
    page.open((tmp_path / "saved.html").as_uri() + "#M2")
    assert page.texts("#M2 figure")
    assert page.run("return [...document.images].every((image) => image.naturalWidth > 0)")
    page.type("#search", "process 1")
    assert "M1" in page.one("#hits").text


def test_print_holds_what_is_folded_and_every_row_that_a_filter_leaves(page):
    command = [program("pdftotext"), "-layout", "-", "-"]
    page.type("#M1 .table input", "expr")
    shown = page.texts("#M1 .table:first-of-type td:nth-child(2)")
    page.run("for (const figure of document.querySelectorAll('figure')) figure.remove()")
    printed = base64.b64decode(page.driver.print_page())
    text = subprocess.run(command, input=printed, capture_output=True, check=True).stdout.decode()
    words = text[text.index("The members of M1.") :].split("Table ")[0].split()
    assert [word for word in words if word.startswith(("GENE", "rs"))] == shown != []
    assert "The members of M2." in text and "Settings of this run." in text
    assert not page.texts("#M2 table")


@pytest.mark.parametrize("width", [390, 1280])
def test_the_page_fits_the_window(page, folder, width):
    page.open((folder / "report.html").as_uri(), width)
    page.run("for (const part of document.querySelectorAll('details')) part.open = true")
    assert (
        page.run("return document.documentElement.scrollWidth")
        <= page.run("return innerWidth")
        == width
    )
    assert "Methods" in page.texts("nav a")
    assert page.one("#findings :is(figure, article)").rect["y"] < 700
    shrunk = "[...document.images].filter((i) => i.width < 0.85 * i.getAttribute('width'))"
    assert page.run(f"return {shrunk}.map((i) => i.alt)") == []
    cut = "[...document.querySelectorAll('.rows')].filter((r) => r.scrollWidth > r.clientWidth)"
    assert width == 390 or page.run(f"return {cut}.map((r) => r.parentNode.innerText)") == []


def test_names_match_as_people_type_them_and_a_phrase_is_kept_together(page):
    def found(query, *names):
        return page.run("return matching(arguments[0], plain, arguments[1])", names, query)

    regions = "lh_hippocampus", "Right-Hippocampus", "Left-Lateral-Ventricle"
    assert found("left hippocampus", *regions) == ["lh_hippocampus"]
    assert found("lateral ventricle", *regions) == ["Left-Lateral-Ventricle"]
    assert found("2,111.7", "2111.7", "2111.9") == ["2111.7"]
    assert found("6 months", "6 months", "36 months", "12 months 0.6") == ["6 months"]


def test_print_repeats_a_tables_headings(page):
    page.run(
        "const table = document.querySelector('#Covariates table'), body = table.tBodies[0];"
        "for (let n = 0; n < 200; n++) body.append(body.rows[0].cloneNode(true));"
        "document.querySelector('main').replaceChildren(table)"
    )
    printed, command = base64.b64decode(page.driver.print_page()), [program("pdftotext"), "-", "-"]
    text = subprocess.run(command, input=printed, capture_output=True, check=True).stdout.decode()
    assert text.count("covariate") == text.count("\f") > 1
