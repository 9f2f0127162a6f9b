/*
 * A program that has copied its code to anonymous pages shows a hole in /proc/PID/maps, between the
 * mappings of its file. The file's own segments say whether its code belongs there.
 */
#pragma once

#include "sampling/record/side_band.h"

/* The file that the mappings so far, without a gap, began with. A zeroed one is none. */
struct pms_loaded_file {
    const char *path;
    uint64_t inode, start, end;
};

/*
 * Takes each mapping of a process in turn. Returns its path, or if it holds moved code the path of
 * that code's file, and then also puts the file's inode and offset in `body`.
 */
const char *pms_trace_moved_code(struct pms_loaded_file *loaded, pid_t task, const char *path,
                                 struct pms_mmap_body *body);
