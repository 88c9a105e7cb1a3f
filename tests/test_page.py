"""results/report.html with 400 classes, some named in HTML, as Chromium shows it."""

import csv
import shutil

import numpy as np
import pytest
from helpers import Workdir

HOSTILE = [
    "<script>window.hacked=1</script>",
    "<img src=//example.invalid/x onerror=alert(1)>",
    "</td>&amp; {{ 7 * 7 }} $x$",
]
LABELS = [*HOSTILE, *(f"class {number}" for number in range(397))]


@pytest.fixture(scope="module")
def work(tmp_path_factory):
    folder, random, rows = tmp_path_factory.mktemp("page"), np.random.default_rng(0), [["path", "label", "split"]]
    (folder / "cnn").mkdir()
    centres = random.normal(size=(400, 48)) + 1.5 * random.normal(size=(20, 48)).repeat(20, 0)
    for number, label in enumerate(LABELS):
        for split in ("train", "train", "test", "test"):
            # The first classes' test clips are plainly of another class, which makes them the worst mistakes.
            clip = (
                9 * centres[number + 50] if number < 3 and split == "test" else centres[number] + random.normal(size=48)
            )
            np.save(folder / "cnn" / (name := f"{len(rows)}<b>.npy"), clip)
            rows.append([name, label, split])
    with (folder / "clips.csv").open("w", newline="") as file:
        csv.writer(file).writerows([*rows, ["<i>gone.npy", HOSTILE[0], "train"]])
    fixed = {
        "method": "ridge",
        "normalize": "unit",
        "pooling": "mean",
        "random_features": 0,
        "stream_weights": {"cnn": 1},
    }
    variants = {"firm": fixed | {"penalty": 100}, "loose": fixed | {"penalty": 0.1}}
    dataset = {"root": ".", "layout": "table", "npy": {"image": "cnn"}, "phases": 20}
    work = Workdir(folder, methods=list(variants), variants=variants, datasets={"many": dataset})
    work.run()
    return work


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs chromium on the PATH")
def test_the_page_stands_alone_sorts_and_keeps_labels_as_text(work):
    from playwright.sync_api import sync_playwright

    address, requests, complaints = (work.folder / "results/report.html").as_uri(), [], []
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        page.on("request", lambda request: requests.append(request.url))
        for event in ("console", "pageerror", "dialog"):
            page.on(event, lambda complaint: complaints.append(str(complaint)))
        page.goto(address)
        assert page.evaluate("[...document.images].map(image => image.naturalWidth > 0)") == [True] * 5
        assert page.evaluate(
            "[window.hacked, document.scripts.length, document.querySelectorAll('i, td b').length]"
        ) == [None, 1, 0]
        assert set(HOSTILE) & set(page.locator(".mistakes b").all_text_contents())

        classes = page.locator("details", has_text="clips in 400 classes")
        assert set(classes.locator("td:first-child").all_text_contents()) == {"(all)", *LABELS}
        methods = page.locator("table").first
        for descending in (True, False):
            methods.get_by_role("button", name="FIA", exact=False).first.click()
            shown = list(map(float, methods.locator("td:nth-child(4)").all_text_contents()))
            figures = [method["fia"] for method in work.read("results/many_20phase.json")["methods"].values()]
            assert shown == pytest.approx(sorted(figures, reverse=descending), abs=0.06)
            assert shown[0] != shown[1]
    assert complaints == []
    assert [url for url in requests if not url.startswith("data:")] == [address]


def test_snakemakes_own_report_holds_the_tables_and_figures(work):
    work.run("--report", "snakemake.html")
    text = (work.folder / "snakemake.html").read_text()
    assert all(name in text for name in ("many_20phase.csv", "many_20phase.png", "report.html"))
