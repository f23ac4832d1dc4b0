"""task=report, and the report that closes a grid, in every format."""

import csv
import json
import os
import re
import shlex
import shutil
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest
from helpers import EARLIER, EASY
from markdown_it import MarkdownIt
from own_code import write
from reports import MARKUP, result, seeds, write_results
from selenium import webdriver
from selenium.webdriver.common.by import By
from tables import write_fraud, write_prices
from wandb_log import read_log, values

GRID = [
    *seeds([0.80, 0.81, 0.79], parameters=900),
    *seeds([0.83, 0.841, 0.819], tricks=["rlu"], seconds=10),
    *seeds([0.60, 0.62, 0.61], model="mlp", seconds=9),
    *seeds([0.59, 0.60, 0.61], model="mlp", tricks=["rlu"], parameters=10_000),
]
FAILED = {"format": 1, "status": "failed", "error": f"Out of memory.\n\x1b[2J{MARKUP}"}
MARKED_UP = [*GRID, result(MARKUP, valid=0.1, settings={"note": MARKUP}, dataset=MARKUP), FAILED]


def table(run):
    with (run.output / "report.csv").open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def test_a_grid_closes_with_a_report_whose_commands_repeat_its_rows(farhop):
    settings = *EASY, "model=sgc", "train.epochs=3", "split=random"
    farhop(*settings, "train.lr=0.5", output="out")
    grid = farhop(
        "-m", *settings, "trick=none,[rlu,scr]", "seed=0,1,3", "report.baseline=trick=[rlu,scr]", output="out"
    )
    rows = {row["tricks"]: row for row in table(grid)}
    assert [(row["verdict"] == "baseline", row["seeds"]) for _, row in sorted(rows.items())] == [
        (False, "0 1 3"),
        (True, "0 1 3"),
    ]
    assert rows["none"]["pairs"] == "3"
    again = farhop(*shlex.split(rows["none"]["command"])[1:], output="out")
    assert "3 of 3 runs had finished before" in again.err
    assert table(again)[0]["configuration"] == rows["none"]["configuration"]

    everything = table(farhop("task=report", output="out"))
    assert sorted(row["settings"] for row in everything) == ["train.lr=0.2", "train.lr=0.2", "train.lr=0.5"]


@pytest.mark.full
def test_a_grid_with_several_outputs_and_a_reused_sweep_folder(farhop, tmp_path):
    settings = "-m", *EASY, "train.epochs=1", "model=sgc,mlp"
    assert farhop(*settings, output="out/${model.name}").out.count("synthetic (generated)  ") == 2
    assert farhop(*settings, "seed=0,-1", "hydra.sweep.dir=fixed").code == 1
    (tmp_path / "fixed/slots/stop").touch()
    assert farhop(*settings, "hydra.sweep.dir=fixed").code == 0


def test_a_run_of_the_first_release_is_reported_and_its_command_works(farhop, tmp_path):
    shutil.copytree(EARLIER / "run", tmp_path / "out" / "renamed")
    (row,) = table(farhop("task=report", output="out"))
    assert (row["valid"], row["tried"], row["uncounted_tuning"]) == ("0.24", "1", "True")
    assert farhop(*shlex.split(row["command"])[1:]).result["settings"]["model.hidden"] == 4


def test_a_row_says_how_many_settings_it_tried(farhop, mine):
    write(mine / "tuned/synthetic/sgc.yaml", "# @package _global_\nmodel: {hops: 1}\n")
    words = "--config-dir=mine", *EASY, "train.epochs=1"
    farhop("-m", *words, "model=own,gcn,sgc", output="out")
    farhop(*words, "model=mlp", "trick=distill", "trick.distill.teacher=gcn", output="out")
    farhop(*words, "model=ensemble", "model.members=[gcn,mlp]", "report.tuned_over=10", output="out")
    run = farhop("task=report", output="out")
    tried = {
        line.split()[2]: line.split()[5] for line in run.out.splitlines() if line.startswith("synthetic (generated) ")
    }
    assert tried == {"own": "1", "gcn": "3", "sgc": "1+", "mlp": "3", "ensemble": "40"}


def test_runs_are_grouped_by_configuration_wherever_they_lie(farhop, tmp_path):
    write_results(tmp_path / "out" / "monday", GRID[:2])
    write_results(tmp_path / "out" / "tuesday" / "late", GRID[1:])
    run = farhop("task=report", output="out")
    best = table(run)[0]
    assert [(row["model"], row["tricks"], row["runs"]) for row in table(run)] == [
        (model, tricks, "3") for model, tricks in [("gcn", "rlu"), ("gcn", "none"), ("mlp", "none"), ("mlp", "rlu")]
    ]
    assert [float(best[key]) for key in ("test", "test_deviation", "test_gain")] == pytest.approx([0.83, 0.011, 0.03])
    assert re.search(r"gcn +rlu +0-2 +1 +83.00 ± 1.10 +83.00 ± 1.10 +1,000 +10.0", run.out)
    assert re.search(r"gcn\+rlu +3 +\+3.00 +-0.6\d to \+6.6\d +0.\d+ +too few seeds", run.out)
    assert "Best on validation: gcn+rlu. On test against gcn: +3.00 points, too few seeds to tell." in run.out
    assert "no record of how their scores depend on the test nodes" in run.err
    assert [row["model"] for row in table(farhop("task=report", "trick=none", output="out"))] == ["gcn", "mlp"]
    assert "has model=sage" in farhop("task=report", "model=sage", output="out").error
    assert "holds no training run" in farhop("task=report").error


def test_a_result_inside_a_runs_folder_is_no_run(farhop, tmp_path):
    write_results(tmp_path / "out", GRID[:1])
    write_results(tmp_path / "out/run0/final", GRID[1:])
    assert [row["runs"] for row in table(farhop("task=report", output="out"))] == ["1"]


def test_what_has_no_scores_is_listed_with_its_cause(farhop, tmp_path):
    others = [
        FAILED,
        {"format": 99},
        result(test=7),
        {},
        {},
        FAILED | {"stopped": "pruned"},
        FAILED | {"task": "pretrain"},
    ]
    write_results(tmp_path / "out", [*others, *GRID[:1]])
    (tmp_path / "out/run3/result.json").write_text('{"format": 1, "sta')
    (tmp_path / "out/run4/result.json").unlink()
    (tmp_path / "out/run7/metrics.jsonl").write_text("{")
    run = farhop("task=report", output="out")
    causes = ["Out of memory", "has format 99", "damaged (test:", "is damaged", "Unfinished"]
    assert (run.code, "5 runs failed" in run.err) == (0, True)
    for row, cause in zip(table(run)[1:], causes, strict=True):
        assert (cause in row["error"], cause in run.err, row["test"]) == (True, True, "")


def test_a_report_of_failures_alone(farhop, tmp_path):
    write_results(tmp_path / "out", [FAILED])
    assert [row["verdict"] for row in table(farhop("task=report", output="out"))] == ["failed"]


def test_markup_and_formulas_stay_text(farhop, tmp_path):
    write_results(tmp_path / "out", MARKED_UP)
    run = farhop("task=report", "wandb.mode=offline", output="out")
    assert (MARKUP in run.out, MARKUP in run.err, "\x1b" in run.err) == (True, True, False)
    assert table(run)[4]["model"] == f"'{MARKUP}"
    assert shlex.split(table(run)[4]["command"])[1] == f"model={MARKUP}"
    assert float(table(run)[2]["test_gain"]) < 0

    blocks = MarkdownIt("commonmark").enable("table").parse((run.output / "report.md").read_text())
    pieces = [piece for block in blocks for piece in block.children or ()]
    assert {piece.type for piece in pieces} == {"text"}
    assert MARKUP in [piece.content for piece in pieces]

    latex = (run.output / "report.tex").read_text()
    assert r"\textbar{}{*}a{*}\_b\_ \& \$x\$ \textbackslash{}input\{y\}\% {[}z{]}(w)" in latex
    assert r"\input" not in latex
    assert r"gcn & rlu & 0-2 & 1 & 83.00 $\pm$ 1.10" in latex

    logged = values(read_log(run.output)["history"][0].item)
    path = logged["results.path"] if "results.path" in logged else logged["results"]["path"]
    stored = json.loads(next(run.output.glob(f"wandb/offline-run-*/files/{path}")).read_text())
    assert [row[stored["columns"].index("model")] for row in stored["data"]] == [
        "gcn",
        "gcn",
        "mlp",
        "mlp",
        MARKUP,
        None,
    ]


@pytest.fixture
def browser(tmp_path):
    """Chromium, and the address at which the test's folder is served."""
    program, driver = shutil.which("chromium"), shutil.which("chromedriver")
    if not (program and driver):
        (pytest.fail if os.environ.get("FARHOP_NEEDS_BROWSER") else pytest.skip)("needs chromium and chromedriver")
    options = webdriver.ChromeOptions()
    options.binary_location = program
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    quiet = "background-networking", "component-update", "sync", "quic", "gpu", "dev-shm-usage"
    for flag in [
        "headless",
        "no-first-run",
        *(f"disable-{name}" for name in quiet),
        *["no-sandbox"] * (os.geteuid() == 0),
    ]:
        options.add_argument(f"--{flag}")
    options.add_argument("--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1")
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path)) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        with webdriver.Chrome(options, webdriver.ChromeService(driver)) as chromium:
            yield chromium, f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


@pytest.mark.full
def test_mistakes_in_a_browser(browser, farhop, tmp_path):
    fraud, nodes = write_fraud(tmp_path / "fraud"), tmp_path / "fraud/nodes.csv"
    nodes.write_text(nodes.read_text().replace("fraud", "<img src=x>"))
    settings = "model=mlp", "train.epochs=3", "train.lr=1e-4", "train.class_weight=balanced", "metric=accuracy"
    run = farhop(*fraud, *settings, output="out")
    found = json.loads((run.folder / "diagnostics.json").read_text())
    farhop(*write_prices(tmp_path / "prices"), "model=mlp", "train.epochs=3", "metric=mae", output="out")
    damaged = farhop(*EASY, "model=mlp", "train.epochs=1", output="out/damaged").folder
    (damaged / "diagnostics.json").write_text(json.dumps(found | {"recall": []}))
    assert farhop("task=report", output="out").code == 0
    page, address = browser
    page.get(f"{address}/out/report.html")

    def texts(selector):
        return [element.text for element in page.find_elements(By.CSS_SELECTOR, selector)]

    assert texts(".confusion th[scope=row]") == ["<img src=x>", "honest"]
    assert texts(".confusion tr:nth-child(3) td")[:3] == [*map(str, found["confusion"][0]), "9"]
    assert len(texts(".calibration circle")) == len(found["calibration"]["nodes"])
    assert (len(texts(".precision-recall polyline")), len(texts(".scatter circle"))) == (1, 80)
    assert any("The class <img src=x> is rare" in text for text in texts("p"))
    assert (texts("img"), page.get_log("browser")) == ([], [])


def test_the_page_in_a_browser(browser, farhop, tmp_path):
    write_results(tmp_path / "out", MARKED_UP)
    assert farhop("task=report", output="out").code == 0
    page, address = browser
    page.get(f"{address}/out/report.html")
    section = page.find_element(By.TAG_NAME, "section")

    def texts(selector, within=section):
        return [element.text for element in within.find_elements(By.CSS_SELECTOR, selector)]

    def sorted_by(header):
        section.find_element(By.XPATH, f".//button[.='{header}']").click()
        return "".join(texts(".results td:first-child"))

    # As text, 10.0 would come before 9.0. The baseline has no gain, and stays last.
    assert [sorted_by(header) for header in ("s/run", "rank", "test gain", "test gain", "model")] == [
        *("2431", "1234", "4312", "1342", "1234")
    ]
    assert texts("code")[0] == ""
    section.find_element(By.TAG_NAME, "summary").click()
    assert texts("code")[0] == "farhop model=gcn seed=0 runs=3"
    assert texts(".gains b") == ["+3.00", "-1.00"]
    assert (len(texts(".time circle")), len(texts(".curves polyline")), len(texts(".curves .stage"))) == (4, 8, 4)

    assert MARKUP in texts("td", page)
    assert (page.title, texts("img", page), page.get_log("browser")) == ("farhop results", [], [])
    assert page.execute_script("return performance.getEntriesByType('resource').length") == 0
