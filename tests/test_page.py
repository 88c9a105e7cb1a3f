"""results/report.html as Chromium shows it, mostly from simulated results."""

import contextlib
import shutil
from pathlib import Path

import numpy as np
import pytest
from helpers import REPOSITORY, Workdir
from report_page import simulate

from avlearn import synthetic
from avlearn.datasets.index import LeftOut
from avlearn.files import read_json
from avlearn.jobs import page as job
from avlearn.report.summary import summary_table
from avlearn.store import paths

MARKUP = [
    "</script><script>window.hacked=1</script>",
    "<b>bold</b> <a href='x'>\"q\"</a>",
    "<img src=x onerror=alert(1)>",
    "&amp; {{ 7 * 7 }} %{x} $x$",
]
LABELS = [*MARKUP, "/m/09x0r", *(f"class {number}" for number in range(40))]
SKIPPED = [
    LeftOut("<i>gone.mp4", MARKUP[0], "missing", "there is no such file"),
    LeftOut("/home/Jo Doe/cut.mp4", "class 1", "unreadable", "'/home/Jo Doe/cut.mp4' is <b>damaged</b>"),
]


@pytest.fixture(scope="module")
def browser():
    if not shutil.which("chromium"):
        pytest.skip("needs chromium on the PATH")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"))


@pytest.fixture
def visit(browser):
    """Opens a folder's report. No page may raise an error, break its own policy or ask for more than its frames."""
    tabs, complaints = [], []

    def open_page(folder, **options):
        tabs.append(tab := browser.new_page(**options))
        own = ((folder / paths.REPORT).as_uri(), (folder / paths.REPORT_FRAMES).as_uri(), "data:")
        tab.on("request", lambda request: request.url.startswith(own) or complaints.append(request.url))
        tab.on("console", lambda line: "ERR_FILE_NOT_FOUND" in line.text or complaints.append(line.text))
        for event in ("pageerror", "dialog"):
            tab.on(event, lambda complaint: complaints.append(str(complaint)))
        tab.set_default_timeout(20_000)
        tab.goto(own[0])
        return tab

    yield open_page
    for tab in tabs:
        tab.close()
    assert complaints == []


@pytest.fixture(scope="module")
def many(tmp_path_factory):
    """45 classes. `ridge` wins, and `finetune` knows only the classes of the latest phase."""
    with contextlib.chdir(folder := tmp_path_factory.mktemp("many")):
        methods = {"finetune": (1, 0), "ridge": (0.9, 1), "joint": (1, 1)}
        file, _ = simulate(LABELS, [25, 35, 45], 4, methods, 3, SKIPPED, "/home/Jo Doe/<u>", table="/home/Jo Doe/t.csv")
        job.main({"simulated": [file]})
    return folder


@pytest.fixture(scope="module")
def filmed(tmp_path_factory):
    """Three classes with videos, and two methods that the data cannot tell apart."""
    with contextlib.chdir(folder := tmp_path_factory.mktemp("filmed")):
        file, index = simulate(list("abc"), [2, 3], 2, {"had": (0.5, 1), "replay": (0.5, 1)}, 2)
        synthetic.write_clip(video := Path("clips/video.mp4"), "dots", "hum", seconds=0.5)
        for clip in index.clips:
            shutil.copy(video, clip.path)
        index.save(paths.index("simulated"))
        paths.REPORT_FRAMES.mkdir()
        (paths.REPORT_FRAMES / "stale.jpg").touch()
        job.main({"simulated": [file]})
    return folder


def drawn(tab, name):
    chart = tab.locator(f".chart.{name}").first
    chart.scroll_into_view_if_needed()
    chart.locator(".main-svg").first.wait_for()
    return chart


def rows(tab, table):
    cells = "rows => rows.map(row => [...row.cells].map(cell => cell.textContent))"
    return tab.locator(f"{table} tbody tr").evaluate_all(cells)


def test_the_top_names_the_winner_and_the_skipped_clips_and_the_page_says_what_made_it(many, visit):
    tab, results = visit(many), read_json(many / paths.results("simulated", 2))
    top = tab.locator(".verdict").inner_text()
    assert results["winner"] == {"aia": "ridge", "fia": "ridge"}
    assert "ridge won on both" in top
    assert f"{-results['differences'][0]['fia']['difference']:.1f} points ahead of finetune (95% paired" in top
    assert "These results are simulated." in top
    assert "2 clips were skipped: 1 unreadable and 1 missing." in top
    assert tab.locator(".scores mark").all_text_contents() == ["winner"] * 2
    assert all("is better" in heading for heading in tab.locator(".scores th").all_text_contents()[1:])

    tab.get_by_role("link", name="See which and why").click()
    assert rows(tab, ":target") == [
        ["…/cut.mp4", "class 1", "'…/cut.mp4' is <b>damaged</b>"],
        ["<i>gone.mp4", MARKUP[0], "there is no such file"],
    ]
    origin = tab.locator(".origin").text_content()
    assert all(fact in origin for fact in ("180 test clips", "noise", "0, 1 and 2", "torch", "UTC", "…/t.csv"))
    assert not any(text in (many / paths.REPORT).read_text() for text in ("Jo Doe", str(many)))


def test_the_printed_table_spells_out_its_terms_on_one_screen(many):
    text = summary_table(read_json(many / paths.results("simulated", 2))).markdown()
    assert all(f"{term} incremental accuracy)" in " ".join(text.split()) for term in ("AIA (average", "FIA (final"))
    assert len(text.splitlines()) <= 22


def test_any_class_of_any_method_is_found_by_name_and_markup_stays_text(many, visit):
    tab = visit(many)
    tab.get_by_label("Method", exact=False).and_(tab.locator("select")).select_option("finetune")
    assert {row[0] for row in rows(tab, ".class-table")} == set(LABELS)
    assert "/m/09x0r" in [row[0] for row in rows(tab, ".clips details")]
    search = tab.get_by_label("Find a class")
    search.fill("CLASS 27")
    # It is learnt in phase 1, with four test clips, and lost whole in phase 2.
    assert [row[:6] for row in rows(tab, ".class-table")] == [["class 27", "1", "4", "0.0", "100.0", "2"]]
    assert all("class 27" in row[:2] for row in rows(tab, ".pair-table"))
    assert tab.locator(".mistakes:visible figure").count() == 12

    for label in MARKUP:
        search.fill(label)
        shown = label if len(label) <= 28 else f"{label[:27]}…"
        for name in ("confusion", "history"):
            drawn(tab, name).locator(".ytick").get_by_text(shown, exact=True).wait_for()
        tab.locator(".history .nsewdrag").hover(force=True)
        tab.locator(".history .hovertext .line").get_by_text(label, exact=True).wait_for()
    tab.get_by_label("Highlight a class").fill("bold")
    drawn(tab, "map").locator(".legendtext").get_by_text("<b>bold</b>").wait_for()
    assert tab.evaluate("[window.hacked, document.querySelectorAll('main :is(b, i, u, img, svg a)').length]") == [
        None,
        0,
    ]

    search.fill("")
    tab.get_by_label("Chart every class").check()
    drawn(tab, "confusion")
    tab.wait_for_function("() => document.querySelector('.confusion').data[0].z.length === 45")


def test_it_fits_a_phone_in_the_dark_and_works_by_keyboard(many, visit):
    tab = visit(many, viewport={"width": 390, "height": 800}, color_scheme="dark")
    paper = tab.evaluate("getComputedStyle(document.body).backgroundColor")
    assert paper == "rgb(21, 22, 28)"
    for name in ("curves", "history", "confusion", "map"):
        assert drawn(tab, name).locator(".main-svg").first.evaluate("svg => svg.style.backgroundColor") == paper
    too_wide = "[...document.querySelectorAll('html, .cards')].filter(box => box.scrollWidth > box.clientWidth).length"
    assert tab.evaluate(too_wide) == 0

    def tab_to(selector):
        for _ in range(40):
            tab.keyboard.press("Tab")
            if tab.evaluate("selector => document.activeElement.matches(selector)", selector):
                return
        pytest.fail(f"Tab does not reach {selector}")

    tab.set_viewport_size({"width": 1100, "height": 800})
    tab_to(".scores th:nth-child(3) button")
    for order in (["joint", "ridge", "finetune"], ["finetune", "ridge", "joint"]):
        tab.keyboard.press("Enter")
        assert [row[0].split()[0] for row in rows(tab, ".scores")] == order
    tab_to(".legend input")
    tab.keyboard.press("Space")
    drawn(tab, "curves")
    tab.wait_for_function("() => document.querySelector('.curves').data.filter(trace => trace.line).length === 2")
    tab_to("select")
    tab.keyboard.press("ArrowDown")
    assert tab.locator(".mistakes:visible").inner_text().strip() == "It makes none on the test clips."
    tab_to("[type=search]")
    tab.keyboard.type("class 39")
    assert [row[:4] for row in rows(tab, ".class-table")] == [["class 39", "2", "4", "100.0"]]


def test_frames_show_in_place_and_the_page_carries_none_when_sent_alone(filmed, visit, tmp_path):
    tab = visit(filmed)
    count = tab.locator(".mistakes:visible figure").count()
    assert count > 0
    tab.wait_for_function("n => [...document.images].filter(image => image.naturalWidth).length === n", arg=count)
    assert tab.locator(".no-frames").is_hidden()
    text = (filmed / paths.REPORT).read_text()
    assert all(file.name in text for file in (filmed / paths.REPORT_FRAMES).iterdir())
    assert "/9j/4AAQ" not in text  # how a JPEG begins in Base64

    (tmp_path / "results").mkdir()
    shutil.copy(filmed / paths.REPORT, tmp_path / paths.REPORT)
    alone = visit(tmp_path)
    alone.get_by_text("This copy shows no frames").wait_for()
    assert (alone.locator("img").count(), alone.locator(".mistakes:visible figure").count()) == (0, count)


def test_without_a_winner_the_top_says_so(filmed, visit):
    tab = visit(filmed)
    assert tab.locator(".verdict h2").inner_text() == "The data cannot tell which method is best."
    assert tab.locator("mark, .sure").count() == 0
    assert "No clip was skipped." in tab.locator(".skipped").inner_text()


def test_0_2_results_make_a_page(tmp_path, monkeypatch, visit):
    shutil.unpack_archive(REPOSITORY / "tests/released/0.2.0/workdir.zip", tmp_path)
    monkeypatch.chdir(tmp_path)
    job.main({"toy": [paths.results("toy", 1)], "events": [paths.detection("events")]})
    tab = visit(tmp_path)
    assert tab.locator(".verdict h2").all_text_contents() == [
        "The data cannot tell which method is best: only one seed was run.",
        "The data cannot tell which run is best.",
    ]
    released = read_json(paths.results("toy", 1))["methods"]["had"]["class_accuracy"]
    assert {row[0]: float(row[3]) for row in rows(tab, ".class-table")} == released
    assert "broken.mp4" in tab.locator("#events-skipped").inner_text()
    tab.locator("#events-1 .curves").scroll_into_view_if_needed()
    tab.wait_for_function("() => document.querySelector('#events-1 .curves').data?.length === 9")


def test_the_workflow_makes_the_page_and_snakemakes_own_report_holds_it(tmp_path):
    random, lines = np.random.default_rng(0), ["path,label,split"]
    (tmp_path / "cnn").mkdir()
    for number in range(8):
        np.save(tmp_path / f"cnn/{number}.npy", random.normal(size=4))
        lines.append(f"{number}.npy,{'ab'[number % 2]},{'train' if number < 6 else 'test'}")
    (tmp_path / "clips.csv").write_text("\n".join(lines))
    dataset = {"root": str(tmp_path), "layout": "table", "npy": {"image": "cnn"}, "phases": 0}
    work = Workdir(tmp_path, methods=["ridge"], datasets={"few": dataset})
    work.run("--report", "snakemake.html", "--report-after-run")
    page = (tmp_path / paths.REPORT).read_text()
    assert "ridge is the only incremental method" in page
    assert str(tmp_path) not in page
    text = (tmp_path / "snakemake.html").read_text()
    assert all(name in text for name in ("few_0phase.csv", "few_0phase.png", "report.html"))
