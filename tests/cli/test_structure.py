"""Folders depend one way, in the order that the meson.build files list them."""
import graphlib
import re
import subprocess
from collections import Counter
from pathlib import Path

from conftest import ROOT

SOURCE = ROOT / "src"
FILES = {str(path.relative_to(SOURCE)): path.read_text() for path in SOURCE.rglob("*.[ch]")}
# What is left out are the headers that the build makes of embedded files.
INCLUDES = {name: [header for header in re.findall(r'^#\s*include "(.+)"', text, re.M)
                   if header.count(".") == 1]
            for name, text in FILES.items()}


def listed_folders(folder):
    """Each folder comes before its own subfolders, which may include what it holds."""
    lists = re.findall(r"foreach folder : \[(.*?)\]|subdir\(('\w+')\)",
                       (folder / "meson.build").read_text(), re.S)
    for name in re.findall(r"'(\w+)'", " ".join(map("".join, lists))):
        yield str((folder / name).relative_to(SOURCE))
        yield from listed_folders(folder / name)


def folder_of(name):
    return name.rpartition("/")[0]


ORDER = list(listed_folders(SOURCE))


def test_the_top_level_is_the_design():
    assert [name for name in ORDER if "/" not in name] == [
        "base", "render", "hardware", "kernel", "counting", "sampling", "views", "cli"]


def test_every_folder_is_listed_once():
    assert sorted(ORDER) == sorted(str(path.relative_to(SOURCE))
                                   for path in SOURCE.rglob("*") if path.is_dir())


def test_the_architecture_page_lists_the_folders_in_their_order():
    listed, parent = [], None
    for cell in re.findall(r"^\| (.*?) \|", (ROOT / "docs/architecture.md").read_text(), re.M):
        if not cell.startswith("`"):
            parent = "" if cell == "Folder" else None
        elif cell.endswith("/`"):
            parent = cell.strip("`")
        elif parent is not None:
            listed.append(parent + cell.strip("`"))
    assert listed == sorted(ORDER, key=lambda name: "/" in name)


def test_sampling_and_its_views_do_not_include_counting():
    assert not [(name, header) for name, headers in INCLUDES.items() for header in headers
                if name.startswith(("sampling/", "views/")) and header.startswith("counting/")]


def test_includes_name_a_folder_and_a_file():
    assert not [(name, header) for name, headers in INCLUDES.items() for header in headers
                if header not in FILES]


def test_folders_include_only_earlier_ones():
    assert not [(name, header) for name, headers in INCLUDES.items() for header in headers
                if ORDER.index(folder_of(header)) > ORDER.index(folder_of(name))]


def test_no_header_includes_itself_through_others():
    assert set(graphlib.TopologicalSorter(INCLUDES).static_order()) >= set(FILES)


def test_the_library_does_not_include_the_commands():
    assert not [(name, header) for name, headers in INCLUDES.items() for header in headers
                if header.startswith("cli/") and not name.startswith("cli/")]


def test_public_headers_include_no_internal_one():
    for path in (ROOT / "include").rglob("*.h"):
        assert not re.search(r'#\s*include "', path.read_text()), path


def test_one_file_opens_events():
    assert [name for name, text in FILES.items()
            if re.search(r"(SYS|__NR)_perf_event_open", text)] == ["kernel/syscall.c"]


def test_every_header_can_be_included_beside_every_other(tmp_path):
    headers = sorted(name for name in FILES if name.endswith(".h"))
    (tmp_path / "all.c").write_text("".join(f'#include "{name}"\n' for name in headers))
    libraries = subprocess.check_output(["pkg-config", "--cflags", "json-c", "libtraceevent"],
                                        text=True).split()
    compiled = subprocess.run(["cc", "-fsyntax-only", "-Werror", "-D_GNU_SOURCE", f"-I{SOURCE}",
                               f"-I{ROOT / 'include'}", *libraries, tmp_path / "all.c"],
                              capture_output=True, text=True)
    assert (compiled.returncode, compiled.stderr) == (0, "")


def test_a_type_is_defined_once():
    texts = [*FILES.values(), *map(Path.read_text, (ROOT / "include").rglob("*.h"))]
    names = Counter(name for text in texts
                    for name in re.findall(r"\b(?:struct|enum|union) (pms_\w+) \{", text))
    assert [name for name, count in names.items() if count > 1] == []


def test_a_scope_guard_is_defined_once():
    guards = Counter(name for text in FILES.values()
                     for name in re.findall(r"^PMS_DEFINE_OWNED\(.*, (\w+)\)", text, re.M))
    assert len(guards) > 10 and [name for name, count in guards.items() if count > 1] == []


def test_unit_tests_mirror_the_folders():
    unit = ROOT / "tests/unit"
    assert {str(path.parent.relative_to(unit)) for path in unit.rglob("test_*.c")} <= set(ORDER)


def files_with(pattern):
    return sorted(name for name, text in FILES.items()
                  if not name.startswith("render/") and re.search(pattern, text))


def test_only_the_table_model_writes_csv():
    # A cell's escaping, or a line of keys.
    assert files_with(r'pms_escape_csv|"(\w+,){2,}\w+\\n"') == []


def test_only_the_table_model_pads_columns():
    padding = r"pms_text_align_|pms_text_repeat\([^,]*, ' '|%-?\*[.a-z]|%-?[1-9]\d*s"
    # The lines of `script` are perf's to the byte, and have no columns in common.
    assert {name for name in files_with(padding) if not name.startswith("views/script/")} <= {
        "cli/main.c", "cli/options.c",  # the lists of commands, whose words are fixed
        "cli/messages.c",  # the progress bar
        "hardware/event/syntax.c",  # the caret under a mistake
    }


def test_only_render_knows_a_width():
    assert files_with(r"TIOCGWINSZ|wcwidth|PMS_TEXT_WIDTH") == []
