#include "sampling/unwinder/generated.h"

#include <errno.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <sys/stat.h>

/* What is read of one dump in a round. */
enum { LARGEST_STEP = 16 << 20 };

static void release_dump(struct pms_followed_dump *followed)
{
    pms_close(&followed->fd);
    pms_jit_code_release(&followed->code);
}

struct pms_error *pms_dumps_follow(struct pms_followed_dumps *dumps, int pid, const char *path)
{
    char inside[PATH_MAX + 64];
    snprintf(inside, sizeof(inside), "/proc/%d/root%s", pid, path);
    struct pms_followed_dump *slot = NULL;
    PMS_FOR_EACH (followed, &dumps->list)
        if (followed->pid == pid || (!slot && dumps->list.count == PMS_MOST_FOLLOWED_DUMPS &&
                                     kill(followed->pid, 0) != 0 && errno == ESRCH))
            slot = followed;
    if (slot) {
        release_dump(slot);
    } else if (dumps->list.count < PMS_MOST_FOLLOWED_DUMPS) {
        PMS_TRY(pms_vector_resize(&dumps->list, dumps->list.count + 1));
        slot = pms_vector_last(&dumps->list);
    } else {
        return NULL;
    }
    int fd = pms_open_regular(inside);
    *slot = (struct pms_followed_dump){pid, fd < 0 ? pms_open_regular(path) : fd};
    return NULL;
}

static struct pms_error *read_on(struct pms_followed_dump *followed, bool *changed)
{
    struct stat status;
    if (followed->fd < 0 || fstat(followed->fd, &status) != 0 ||
        (uint64_t)status.st_size <= followed->dump.position)
        return NULL;
    size_t size = PMS_MIN((uint64_t)status.st_size - followed->dump.position, LARGEST_STEP),
           known = followed->code.functions.count;
    PMS_FREED char *bytes = PMS_NEED(malloc(size));
    ssize_t got = pread(followed->fd, bytes, size, (off_t)followed->dump.position);
    struct pms_cursor rest = pms_cursor_over(bytes, PMS_MAX(got, 0));
    for (struct pms_jit_load load; pms_jit_dump_next(&followed->dump, &rest, &load);) {
        struct pms_jit_load kept = {load.start, load.size, load.time, .eh_frame = load.eh_frame};
        if (load.eh_frame.left)
            kept.eh_frame.at = PMS_NEED(
                pms_arena_copy(&followed->code.arena, load.eh_frame.at, load.eh_frame.left, 1));
        if (load.eh_frame.left || followed->code.functions.count)
            PMS_TRY(pms_jit_code_add(&followed->code, &kept));
    }
    followed->code.machine = followed->dump.machine;
    if (followed->code.functions.count > known) {
        pms_jit_code_sort(&followed->code);
        *changed = true;
    }
    return NULL;
}

struct pms_error *pms_dumps_catch_up(struct pms_followed_dumps *dumps, bool *changed)
{
    PMS_FOR_EACH (followed, &dumps->list)
        PMS_TRY(read_on(followed, changed));
    return NULL;
}

struct pms_error *pms_dumps_rule(struct pms_followed_dumps *dumps, int pid, uint64_t address,
                                 bool in_call, const struct pms_frame_rule **rule)
{
    *rule = pms_plain_frame_rule(PMS_FRAME_LINKED);
    PMS_FOR_EACH (followed, &dumps->list) {
        if (followed->pid != pid)
            continue;
        pthread_mutex_lock(&dumps->lock);
        struct pms_error *error = pms_jit_code_rule(&followed->code, address, in_call, rule);
        pthread_mutex_unlock(&dumps->lock);
        return error;
    }
    return NULL;
}

void pms_dumps_release(struct pms_followed_dumps *dumps)
{
    PMS_FOR_EACH (followed, &dumps->list)
        release_dump(followed);
    pms_vector_release(&dumps->list);
}
