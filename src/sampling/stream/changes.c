#include "sampling/stream/changes.h"

#include <sys/mman.h>

#include "base/cursor.h"
#include "sampling/perfdata/events.h"

/* Where MMAP2 has either a file's device and inode or its build id. */
enum { FILE_IDENTITY_SIZE = 24, BUILD_ID_START = 4 };

static void take_map_details(struct perf_event_header header, struct pms_cursor *body,
                             struct pms_map_record *map)
{
    const unsigned char *identity = pms_cursor_take(body, 1, FILE_IDENTITY_SIZE);
    pms_cursor_u32(body);
    map->shared = pms_cursor_u32(body) & MAP_SHARED;
    if (!identity)
        return;
    if (header.misc & PERF_RECORD_MISC_MMAP_BUILD_ID) {
        struct pms_build_id *id = &map->mapping.build_id;
        id->size = PMS_MIN(identity[0], sizeof(id->bytes));
        memcpy(id->bytes, identity + BUILD_ID_START, id->size);
    } else {
        map->device = pms_load_u64(identity);
        map->inode = pms_load_u64(identity + sizeof(map->device));
        map->generation = pms_load_u64(identity + sizeof(map->device) + sizeof(map->inode));
    }
}

static struct pms_map_record take_map(struct perf_event_header header, struct pms_cursor *body)
{
    struct pms_map_record map = {
        .mapping.kernel = (header.misc & PERF_RECORD_MISC_CPUMODE_MASK) == PERF_RECORD_MISC_KERNEL,
        .mapping.executable = !(header.misc & PERF_RECORD_MISC_MMAP_DATA),
        .mapping.pid = (int32_t)pms_cursor_u32(body),
    };
    map.tid = (int32_t)pms_cursor_u32(body);
    map.mapping.start = pms_cursor_u64(body);
    map.mapping.size = pms_cursor_u64(body);
    map.mapping.page_offset = pms_cursor_u64(body);
    if (header.type == PERF_RECORD_MMAP2)
        take_map_details(header, body, &map);
    map.mapping.path = pms_cursor_string(body);
    return map;
}

bool pms_map_record_decode(const unsigned char *record, struct pms_map_record *map)
{
    struct perf_event_header header = pms_record_header(record);
    struct pms_cursor body = pms_cursor_over(record + sizeof(header), header.size - sizeof(header));
    *map = take_map(header, &body);
    return !body.overrun;
}

static struct pms_error *apply_map(struct pms_tasks *tasks, struct pms_locator *locator,
                                   struct perf_event_header header, struct pms_cursor *body)
{
    unsigned mode = header.misc & PERF_RECORD_MISC_CPUMODE_MASK;
    struct pms_map_record map = take_map(header, body);
    if (body->overrun || mode == PERF_RECORD_MISC_GUEST_KERNEL ||
        mode == PERF_RECORD_MISC_GUEST_USER)
        return NULL;
    if (map.mapping.kernel)
        return pms_locator_map(locator, &locator->kernel_maps, map);
    uint32_t thread;
    PMS_TRY(pms_tasks_find(tasks, map.mapping.pid, map.tid, &thread));
    return pms_locator_map(locator, &pms_tasks_process(tasks, thread)->maps, map);
}

static struct pms_error *apply_comm(struct pms_tasks *tasks, struct pms_locator *locator,
                                    struct perf_event_header header, struct pms_cursor *body)
{
    int32_t pid = (int32_t)pms_cursor_u32(body), tid = (int32_t)pms_cursor_u32(body);
    const char *name = pms_cursor_string(body);
    if (body->overrun)
        return NULL;
    return pms_tasks_rename(tasks, pid, tid, name, header.misc & PERF_RECORD_MISC_COMM_EXEC,
                            &locator->versions);
}

static struct pms_error *apply_fork_or_exit(struct pms_tasks *tasks,
                                            struct perf_event_header header,
                                            struct pms_cursor *body)
{
    struct pms_fork fork;
    const void *ids = pms_cursor_take(body, 1, sizeof(fork));
    if (!ids)
        return NULL;
    memcpy(&fork, ids, sizeof(fork));
    /* Recorders make up forks for running tasks, and mark them: those tasks' own maps follow. */
    if (header.type == PERF_RECORD_FORK)
        return pms_tasks_fork(tasks, fork, !(header.misc & PERF_RECORD_MISC_FORK_EXEC));
    pms_tasks_exit(tasks, fork.tid);
    return NULL;
}

static struct pms_error *apply_kernel_symbol(struct pms_locator *locator, struct pms_cursor *body)
{
    uint64_t start = pms_cursor_u64(body), size = pms_cursor_u32(body);
    pms_cursor_u16(body);
    uint16_t flags = pms_cursor_u16(body);
    const char *name = pms_cursor_string(body);
    if (body->overrun || flags & PERF_RECORD_KSYMBOL_FLAGS_UNREGISTER)
        return NULL;
    return pms_locator_map_kernel_code(locator, name, start, size);
}

struct pms_error *pms_change_apply(struct pms_tasks *tasks, struct pms_locator *locator,
                                   const unsigned char *record, bool *whole)
{
    struct perf_event_header header = pms_record_header(record);
    struct pms_cursor body = pms_cursor_over(record + sizeof(header), header.size - sizeof(header));
    if (header.type == PERF_RECORD_MMAP || header.type == PERF_RECORD_MMAP2)
        PMS_TRY(apply_map(tasks, locator, header, &body));
    else if (header.type == PERF_RECORD_COMM)
        PMS_TRY(apply_comm(tasks, locator, header, &body));
    else if (header.type == PERF_RECORD_KSYMBOL)
        PMS_TRY(apply_kernel_symbol(locator, &body));
    else if (header.type == PERF_RECORD_FORK || header.type == PERF_RECORD_EXIT)
        PMS_TRY(apply_fork_or_exit(tasks, header, &body));
    *whole = !body.overrun;
    return NULL;
}

bool pms_task_event_decode(const unsigned char *record, struct pms_task_event *event)
{
    struct perf_event_header header = pms_record_header(record);
    struct pms_cursor body = pms_cursor_over(record + sizeof(header), header.size - sizeof(header));
    if (header.type == PERF_RECORD_SWITCH || header.type == PERF_RECORD_SWITCH_CPU_WIDE) {
        bool out = header.misc & PERF_RECORD_MISC_SWITCH_OUT;
        event->kind = out ? PMS_TASK_SWITCHED_OUT : PMS_TASK_SWITCHED_IN;
        event->preempted = out && header.misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT;
        if (header.type == PERF_RECORD_SWITCH_CPU_WIDE) {
            event->other_pid = (int32_t)pms_cursor_u32(&body);
            event->other_tid = (int32_t)pms_cursor_u32(&body);
        }
    } else if (header.type == PERF_RECORD_COMM) {
        event->kind = header.misc & PERF_RECORD_MISC_COMM_EXEC ? PMS_TASK_EXECUTED : PMS_TASK_NAMED;
        event->pid = (int32_t)pms_cursor_u32(&body);
        event->tid = (int32_t)pms_cursor_u32(&body);
    } else if (header.type == PERF_RECORD_FORK || header.type == PERF_RECORD_EXIT) {
        bool fork = header.type == PERF_RECORD_FORK;
        event->kind = fork ? PMS_TASK_STARTED : PMS_TASK_EXITED;
        event->pid = (int32_t)pms_cursor_u32(&body);
        int32_t parent_pid = (int32_t)pms_cursor_u32(&body);
        event->tid = (int32_t)pms_cursor_u32(&body);
        int32_t parent_tid = (int32_t)pms_cursor_u32(&body);
        event->other_pid = fork ? parent_pid : -1;
        event->other_tid = fork ? parent_tid : -1;
    } else {
        return false;
    }
    return !body.overrun;
}
