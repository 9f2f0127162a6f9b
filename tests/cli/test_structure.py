"""Folders depend one way, in the order that src/meson.build lists them."""
import graphlib
import re

from conftest import ROOT

SOURCE = ROOT / "src"
FILES = {str(path.relative_to(SOURCE)): path.read_text() for path in SOURCE.rglob("*.[ch]")}
# What is left out are the headers that the build makes of embedded files.
INCLUDES = {name: [header for header in re.findall(r'^#\s*include "(.+)"', text, re.M)
                   if header.count(".") == 1]
            for name, text in FILES.items()}


def listed_folders(folder):
    lists = re.findall(r"foreach folder : \[(.*?)\]|subdir\(('\w+')\)",
                       (folder / "meson.build").read_text(), re.S)
    return re.findall(r"'(\w+)'", " ".join(map("".join, lists)))


def folder_of(name):
    return name.rpartition("/")[0]


# What the commands share comes before the folders of the commands.
ORDER = listed_folders(SOURCE) + [f"cli/{name}" for name in listed_folders(SOURCE / "cli")]


def test_every_folder_is_listed_once():
    assert sorted(ORDER) == sorted({folder_of(name) for name in FILES})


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
