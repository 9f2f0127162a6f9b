"""Text follows a terminal's width, and in a pipe no name is ever shortened."""
import pytest

from planted_stacks import Sample, plant
from terminal import on_terminal, widest, width

FOLDERS = "/home/someone/projects/shop/backend/services/orders/internal/reconciliation/nightly"
PACKAGES = FOLDERS.split("/")[1:]
NAMES = {
    "slow_dedupe": f"py::slow_dedupe:{FOLDERS}/jobs.py",
    "renderInvoice": f"void {'.'.join(PACKAGES)}.Invoices.renderInvoice(java.lang.String, int)",
    "readValue": f"github.com{FOLDERS}.(*Iterator).readValue",
    "run_task": f"{'::'.join(PACKAGES)}::Worker::run_task::{{{{closure}}}}",
    "evict": f"{'::'.join(PACKAGES)}::Cache<std::pair<int, long> >::evict",
    "processItems": f"JS:*processItems {FOLDERS}/items.js:120:17",
    "集計する": f"py::集計する:{'/在庫管理' * 12}/集計.py",
}


@pytest.fixture
def recording():
    return plant([Sample(["main", name]) for name in NAMES.values()])


@pytest.mark.parametrize("columns", [80, 100, 140])
def test_names_keep_their_function(pmuscope, recording, columns):
    text = on_terminal(pmuscope, "report", *recording, columns=columns)
    assert widest(text) == columns
    rows = [line for line in text.splitlines() if "[.]" in line]
    assert [function for function in NAMES if not any(function in row for row in rows)] == []


def test_names_stay_whole_in_a_pipe_a_file_or_a_wide_terminal(pmuscope, recording, tmp_path):
    pmuscope("report", *recording, "-o", "report.txt")
    for text in (pmuscope("report", *recording).stdout, (tmp_path / "report.txt").read_text(),
                 on_terminal(pmuscope, "report", *recording, columns=200),
                 on_terminal(pmuscope, "report", *recording, "--wide", columns=60)):
        assert [name for name in NAMES.values() if f"[.] {name}\n" not in text] == []


@pytest.mark.parametrize("columns", [80, 200])
def test_wide_characters_keep_columns_straight(pmuscope, recording, columns):
    text = on_terminal(pmuscope, "report", *recording, "-s", "sym,comm", "-g", "none",
                       columns=columns)
    assert len({width(line) for line in text.splitlines() if "[.]" in line}) == 1


@pytest.mark.parametrize("columns", [72, 160])
@pytest.mark.parametrize("args", [
    ["list", "sw"], ["stat", "--help"], ["doctor"], ["encode", "cs"], ["tables", "list"],
    ["plan", "-e", "cs"], ["stat", "-v", "-r", 2, "true"],
    ["compare", "-r", 2, "true", "true"]],
    ids=lambda args: args[0])
def test_every_table_fits(pmuscope, args, columns):
    assert widest(on_terminal(pmuscope, *args, columns=columns)) <= columns


def test_a_wide_terminal_is_used(pmuscope):
    assert widest(on_terminal(pmuscope, "stat", "--help", columns=160)) > 100
    assert widest(pmuscope("stat", "--help").stdout) <= 100
