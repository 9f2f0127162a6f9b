/*
 * A sample, and the things that it refers to. Each kind of thing is numbered 0, 1, 2... as it is
 * first met, so that a view can keep plain arrays. Strings live as long as the stream.
 */
#pragma once

#include "sampling/perfdata/header.h"
#include "sampling/stream/thread_state.h"
#include "sampling/symbols/symbols.h"

/* The dso of addresses that nothing maps, "[unknown]"; the function of those without a symbol. */
#define PMS_UNKNOWN_ID 0

/* A file with code or data in it, the kernel, a module, or a process's generated code. */
struct pms_dso {
    const char *path; /* as `perf script` shows it: /usr/lib/libc.so.6, [kernel.kallsyms] */
    const char *name; /* as `perf report` shows it: libc.so.6, [kernel.kallsyms], [ext4] */
    bool kernel;
    struct pms_object *object; /* for source lines; NULL for PMS_UNKNOWN_ID and BPF programs */
};

struct pms_function {
    const char *name; /* demangled; NULL for PMS_UNKNOWN_ID */
    uint32_t dso;
    uint64_t start; /* an offset in the object */
    const struct pms_symbol *symbol;
};

/* One address of one dso, the same in every process that maps it. */
struct pms_location {
    uint64_t offset; /* in the object; where nothing is mapped, the address itself */
    uint32_t dso, function;
};

struct pms_taken_branch {
    uint64_t from, to;
    uint64_t flags; /* the bit fields of struct perf_branch_entry */
};

/* The thread that ended a wait. */
struct pms_waker {
    int32_t tid;
    uint32_t comm;
    uint32_t stack; /* for pms_stream_stack() */
};

/* A field that the event's attr.sample_type lacks is 0, unless its comment says otherwise. */
struct pms_sample {
    uint32_t event;    /* index into the header's events */
    uint32_t location; /* of `ip` */
    uint32_t thread;   /* a reused tid gets a new number */
    uint32_t comm;     /* the thread's name at this time; equal names have equal numbers */
    int32_t pid, tid;  /* or -1 */
    int32_t cpu;       /* or -1 */
    uint16_t misc;     /* the record's: PERF_RECORD_MISC_CPUMODE_MASK gives [k] and [.] */
    uint32_t coming;   /* a guess at a later sample's location, for prefetching what it needs */
    uint64_t ip, time;
    uint64_t period; /* or the event's fixed period; at least 1 without either */

    /*
     * The call chain, innermost first and without context markers, from frame pointers, LBR or
     * DWARF. It starts with the sampled address. `depth` is 0 where no chain was recorded or asked
     * for. Callers are return addresses; those that nothing maps share one location, with offset 0.
     */
    uint32_t depth;
    const uint32_t *frames; /* locations */
    const uint64_t *frame_ips;

    uint64_t address, physical_address, data_source, data_page_size, code_page_size;
    uint64_t weight;                             /* for a load, the cache latency */
    uint16_t instruction_latency;                /* perf's ins_lat */
    uint16_t issue_latency, translation_latency; /* of Arm SPE, and part of the weight */
    uint16_t retire_latency;                     /* perf's retire_lat or p_stage_cyc */

    uint32_t raw_size;
    const void *raw; /* a tracepoint's fields; aligned to 4 bytes only */
    size_t branch_count;
    const struct pms_taken_branch *branches;              /* newest first */
    const uint64_t *user_registers, *interrupt_registers; /* as the attr's masks; or NULL */
    uint8_t user_abi, interrupt_abi;                      /* PERF_SAMPLE_REGS_ABI_* */

    /*
     * Only with the stream's option `waits`. A wait starts at `time`, and `wall_ns` and `period`
     * are its length. A running sample has in `wall_ns` the running time that it stands for, which
     * is 0 for all events but one. Running time that no sample saw comes with a `period` of 0.
     */
    enum pms_thread_state state;
    uint64_t wall_ns;
    uint64_t grain; /* of running time with a borrowed stack: what one observation stands for */
    uint32_t parallelism; /* how many threads ran at once in a running sample's time; or 0 */
    bool idle;            /* a wait of a thread that never ran, which views set apart */
    const struct pms_waker *waker; /* of a lock, where that was recorded; or NULL */
};

/* What holds a data address. */
struct pms_datum {
    uint32_t dso;      /* PMS_UNKNOWN_ID when nothing is mapped there */
    uint32_t variable; /* numbered with the functions; or PMS_UNKNOWN_ID */
    uint64_t into;     /* how far into the variable */
    uint64_t map_start, map_end;
    /*
     * Two accesses touch the same memory when both of these are equal. A private mapping's domain
     * is its address space, and a shared mapping's is its file.
     */
    uint64_t domain, position;
    bool shared;
};
