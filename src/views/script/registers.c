#include "views/script/registers.h"

#include "render/width.h"

/* In the order of the kernel's asm/perf_regs.h. */
static const char *const x86_names[64] = {"AX", "BX",    "CX",  "DX",  "SI",  "DI",  "BP",  "SP",
                                          "IP", "FLAGS", "CS",  "SS",  "DS",  "ES",  "FS",  "GS",
                                          "R8", "R9",    "R10", "R11", "R12", "R13", "R14", "R15"};
static const char *const arm64_names[64] = {
    "x0",  "x1",  "x2",  "x3",  "x4",  "x5",  "x6",  "x7",  "x8",  "x9",       "x10", "x11",
    "x12", "x13", "x14", "x15", "x16", "x17", "x18", "x19", "x20", "x21",      "x22", "x23",
    "x24", "x25", "x26", "x27", "x28", "x29", "lr",  "sp",  "pc",  [46] = "vg"};

static const char *register_name(const char *arch, int number)
{
    static const struct {
        const char *arch;
        const char *const *names;
    } machines[] = {{"x86_64", x86_names}, {"i686", x86_names}, {"aarch64", arm64_names}};
    for (size_t i = 0; arch && i < PMS_LENGTH(machines); i++)
        if (pms_equal(arch, machines[i].arch) && machines[i].names[number])
            return machines[i].names[number];
    return "unknown";
}

void pms_registers_text(struct pms_text *out, const char *arch, unsigned abi, uint64_t mask,
                        const uint64_t *values)
{
    if (!values)
        return;
    pms_text_printf(out, " ABI:%u ", abi);
    for (; mask; mask &= mask - 1) {
        size_t start = out->length;
        pms_text_add(out, register_name(arch, __builtin_ctzll(mask)));
        pms_text_align_right(out, start, 5);
        pms_text_add(out, ":0x");
        pms_text_hex(out, *values++);
        pms_text_char(out, ' ');
    }
}
