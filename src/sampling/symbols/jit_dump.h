/* jitdump, the file in which a runtime lists the code that it generates, with its lines and unwind
 * tables. */
#pragma once

#include "base/cursor.h"

/* One function, from when it was generated or moved. It points into the dump. */
struct pms_jit_load {
    uint64_t start, size, time;
    const char *name; /* NULL where the function `index` has only moved */
    uint64_t index;
    struct pms_cursor code, lines, eh_frame;
    uint64_t lines_base; /* the address of its first instruction, as the lines have it */
    bool from_v8;
};

/* Zeroed, it is at the start of the file. */
struct pms_jit_dump {
    uint64_t position; /* in the file, past the last function that was taken */
    unsigned machine;  /* ELF's number */
    bool from_v8, has_foreign_clock;
};

/* Whether a mapped file is a dump: runtimes map "jit-PID.dump" only so that recorders see it. */
bool pms_is_jit_dump(const char *path);

/* `rest` is the file from `position` on, and moves with it. False if no further function is whole.
 */
bool pms_jit_dump_next(struct pms_jit_dump *dump, struct pms_cursor *rest,
                       struct pms_jit_load *load);

/* The file of the instruction `into` bytes into the function, without a NUL; empty if unknown. */
struct pms_cursor pms_jit_load_line(const struct pms_jit_load *load, uint64_t into, unsigned *line);
