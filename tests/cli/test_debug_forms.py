"""Names, lines and inlined frames from each form in which toolchains leave them."""
import re
import shutil
import struct
from pathlib import Path

import pytest

import sampling
from conftest import ROOT
from sampling import CLOCK, busiest, counts, run

sampler = sampling.sampler
SOURCE = ROOT / "tests/workloads/inlined.c"
SPLIT = "-gsplit-dwarf -c other.c app.c && {cc} other.o app.o -o app"
PACKED = SPLIT + " && {packer} -e app -o app.dwp && rm *.dwo"
SEPARATE = ("objcopy --only-keep-debug {} app app.debug && strip app"
            " && objcopy --add-gnu-debuglink=app.debug app")
SHARED = "app.c other.c -o app && cp app twin && mkdir sub && dwz {} -m sub/common -r app twin"


def shell(command):
    run("sh", "-c", command)


def build(compiler, recipe):
    shutil.copy(SOURCE, "app.c")
    Path("other.c").write_text("static inline int twice(int n) { return n > 5 ? n * n : 2 * n; }\n"
                               "int other(int n) { for (; n < 99; n = twice(n)); return n; }\n")
    packer = "dwp" if "-gdwarf-4" in recipe and compiler == "gcc" else "llvm-dwp"
    shell(f"{compiler} -O2 -g " + recipe.format(cc=compiler, packer=packer))


def record(sampler, program="./app"):
    sampler("record", *CLOCK, "-F", 5000, "-N", "-g", program)


def heaviest_stack(sampler):
    lines = sampler("flamegraph", "--folded").stdout.splitlines()
    return max(lines, key=lambda line: int(line.rpartition(" ")[2])).rpartition(" ")[0]


def assert_whole(sampler):
    assert heaviest_stack(sampler).endswith(";main;busy;folded_in")
    hot = {f"app.c:{number}" for number, line in enumerate(SOURCE.read_text().splitlines(), 1)
           if "/* hot */" in line}
    lines = counts(sampler, "srcline", "-S", "folded_in")
    lines.pop("app.c:0", None)  # what clang gives to instructions of no line
    assert sum(lines[line] for line in hot) >= max(0.95 * sum(lines.values()), 10), lines
    assert "debug information" not in sampler("report", "-s", "srcline").stderr


@pytest.mark.parametrize("compiler, recipe", [
    ("gcc", "app.c -o app -Wl,--compress-debug-sections=zstd"),
    ("gcc", "app.c -o app -Wl,--compress-debug-sections=zlib-gnu"),
    ("gcc", "app.c -o app && " + SEPARATE.format("--compress-debug-sections=zstd")),
    ("gcc", "-gdwarf64 app.c -o app"),
    ("gcc", "-flto app.c other.c -o app"),
    *[(compiler, f"-gdwarf-{version} {recipe}") for compiler in ("gcc", "clang")
      for version in (4, 5) for recipe in (SPLIT, PACKED) if (compiler, version, recipe)
      != ("gcc", 5, PACKED)],  # no packer of Debian 12 takes gcc's DWARF 5
    ("gcc", SPLIT + " && objcopy --compress-debug-sections=zstd app.dwo"),
    ("gcc", "-fdebug-prefix-map=$PWD=/elsewhere " + SPLIT),
    ("clang", "-gsplit-dwarf=single -c app.c && clang app.o -o app"),
    ("gcc", SHARED.format("")),
    ("gcc", SHARED.replace(" -r ", " -M sub/common ").format("-5")),
    *[(compiler, f"-gdwarf-{version} -ffunction-sections -Wl,--gc-sections -fuse-ld={linker} "
       "app.c -o app") for compiler, version, linker in
      [("gcc", 4, "bfd"), ("gcc", 5, "bfd"), ("gcc", 5, "gold"), ("clang", 5, "lld")]],
])
def test_inlined_frames_and_lines(sampler, compiler, recipe):
    build(compiler, recipe)
    record(sampler)
    assert_whole(sampler)


def damage_debug_info():
    offset = re.search(r"\.debug_info +\w+ +\w+ +(\w+)", run("readelf", "-SW", "app"))[1]
    with open("app", "r+b") as file:
        file.seek(int(offset, 16))
        file.write(struct.pack("<I", 99))


@pytest.mark.parametrize("recipe, spoil, note", [
    (SPLIT, lambda: shell("rm app.dwo"), "keeps debug information in app.dwo"),
    (SPLIT, lambda: shell("cp other.dwo app.dwo"), "keeps debug information in app.dwo"),
    (SHARED.format(""), lambda: shell("rm sub/common"), "shares debug information through"),
    ("app.c -o app -gz", damage_debug_info, "damaged or in an unknown form"),
])
def test_what_cannot_be_read_gets_a_note(sampler, recipe, spoil, note):
    build("gcc", recipe)
    record(sampler)
    spoil()
    assert sampler("report").stderr.count(note) == 1
    assert busiest(sampler) == "busy"


@pytest.mark.parametrize("flags", ["", "-static", "-no-pie"])
def test_stripped_code_is_grouped_into_functions(sampler, flags):
    build("gcc", f"{flags} app.c -o whole && strip whole -o app")
    start = re.search(r"^0*(\w+) t busy$", run("nm", "whole"), re.M)[1]
    record(sampler)
    functions = counts(sampler, "sym", "-d", "app")
    assert functions[f"app+0x{start}"] > 0.8 * sum(functions.values())
    assert f"app+0x{start}" not in counts(sampler, "sym", "--hide-unresolved")
    assert "[unknown]" in sampler("script", "-F", "ip,sym").stdout


def test_an_exported_label_does_not_name_the_stripped_code_after_it(sampler):
    Path("app.c").write_text("""
        __asm__(".text; .globl label; label: ret; .balign 16");
        __attribute__((noipa)) static void busy(void) { for (volatile int i = 0; i < 5e7; i++); }
        int main(void) { busy(); }""")
    shell("gcc -O1 -fno-toplevel-reorder -rdynamic app.c -o whole && strip whole -o app")
    start = re.search(r"^0*(\w+) t busy$", run("nm", "whole"), re.M)[1]
    record(sampler)
    sampler("archive", "-o", "packed")
    for source in "perf.data", "packed":
        assert counts(sampler, "sym", "-i", source).most_common(1)[0][0] == f"app+0x{start}"
        assert "label" not in sampler("script", "-F", "ip,sym", "-i", source).stdout


GO = """package main
%s
var total int
type worker struct{}
//go:noinline
func (*worker) busy() { for i := 0; i < 50000000; i++ { total += i } }
func main() { new(worker).busy() }
"""


@pytest.fixture(scope="module")
def go_cache(tmp_path_factory):
    return tmp_path_factory.mktemp("go")


@pytest.mark.parametrize("imports, flags", [
    ("", "-ldflags=-compressdwarf"), ("", "-ldflags='-s -w'"),
    ('import "C"', "-ldflags='-s -w -linkmode=external'"),
    ('import "C"', "-buildmode=pie -ldflags='-s -w -linkmode=external'"),
])
def test_go_names_its_functions_even_when_stripped(sampler, go_cache, imports, flags):
    Path("app.go").write_text(GO % imports)
    shell(f"GOCACHE={go_cache} go build {flags} -o app app.go")
    record(sampler)
    assert heaviest_stack(sampler).endswith("runtime.main;main.main;main.(*worker).busy")


OVERLOADS = """
#define FUNCTION(head) __attribute__((noipa)) head { for (volatile long i = 0; i < 9000000; i++); }
FUNCTION(void work(int)) FUNCTION(void work(double, char *)) FUNCTION(void worker(int))
FUNCTION(static void local(int)) FUNCTION(static void local(long))
namespace a { struct B { FUNCTION(void get()) FUNCTION(void get() const) FUNCTION(B())
                         FUNCTION(void operator()(int)) FUNCTION(void operator()(B &)) }; }
int main() { work(1); work(1.0, 0); worker(1); local(1); local(1L);
             a::B b; b.get(); ((const a::B &)b).get(); b(1); b(b); }
"""


def test_only_overloads_show_their_parameters(sampler):
    Path("app.cc").write_text(OVERLOADS)
    shell("c++ -O1 app.cc -o app")
    record(sampler)
    assert {name for name, samples in counts(sampler, "sym", "-d", "app").items()
            if samples > 2} == {
        "work(int)", "work(double, char*)", "worker", "local(int)", "local(long)", "a::B::B",
        "a::B::get()", "a::B::get() const", "a::B::operator()(int)", "a::B::operator()(a::B&)"}
    assert set(counts(sampler, "sym", "-S", "work")) == {"work(int)", "work(double, char*)"}
    assert set(counts(sampler, "sym", "-S", "work(double, char*)")) == {"work(double, char*)"}


def test_overloads_are_told_apart_beside_a_template_of_their_name(sampler):
    Path("app.cc").write_text(OVERLOADS.splitlines()[1] + """
        struct Job {}; FUNCTION(void work(Job)) FUNCTION(void work(int))
        template <class T> FUNCTION(void work(T))
        int main() { work(Job()); work(1); work(1.0); }""")
    shell("c++ -O1 app.cc -o app")
    record(sampler)
    assert {"work(Job)", "work(int)", "work<double>"} <= set(counts(sampler, "sym"))


@pytest.mark.parametrize("mangled, shown", [
    ("_ZN3app12caf$ue9$_run17h0123456789abcdefE", "app::café_run"),
    ("_ZN45_$LT$app..$u6587$$u5b57$$u20$as$u20$a..Go$GT$9_$u1d465$17h0123456789abcdefE.llvm.12",
     "<app::文字 as a::Go>::\U0001d465"),
    ("_RNvCs1234_3appu7caf_dma", "app::café"),
    ("_RNvNtCs1234_3app3net4send.llvm.99", "app::net::send"),
])
def test_rust_names_are_decoded(sampler, mangled, shown):
    build("gcc", f"app.c -o app && objcopy --redefine-sym 'busy={mangled}' app")
    record(sampler)
    assert busiest(sampler) == shown
