#include "kernel/marks.h"

#include <errno.h>
#include <sys/mman.h>

#include "kernel/syscall.h"

enum {
    LARGEST_RING = 512 << 10, /* what the kernel lets every user lock for each CPU */
    LARGEST_RECORD = 64,
};

static union pms_attr dummy_attr(void)
{
    union pms_attr attr;
    pms_attr_init(&attr, &(struct pms_encoding){
                             .type = PERF_TYPE_SOFTWARE,
                             .config = {PERF_COUNT_SW_DUMMY},
                             .modifiers = {.exclude_kernel = true, .exclude_hv = true},
                         });
    return attr;
}

static void unmap_rings(struct pms_marks *marks)
{
    PMS_FOR_EACH (ring, &marks->rings)
        if (ring->control)
            munmap(PMS_TAKE(ring->control), marks->page_size + marks->data_size);
}

static bool map_rings(struct pms_marks *marks)
{
    PMS_FOR_EACH (ring, &marks->rings) {
        void *memory = mmap(NULL, marks->page_size + marks->data_size, PROT_READ | PROT_WRITE,
                            MAP_SHARED, ring->fd, 0);
        if (memory == MAP_FAILED)
            return false;
        ring->control = memory;
    }
    return true;
}

struct pms_error *pms_marks_open(struct pms_marks *marks, struct pms_cpuset cpus)
{
    union pms_attr attr = dummy_attr();
    attr.fields.disabled = true;
    PMS_TRY(pms_vector_reserve(&marks->rings, cpus.count));
    PMS_FOR_EACH (cpu, &cpus) {
        int fd = pms_perf_open(&attr, (struct pms_open_site){0, *cpu, -1}, -1);
        if (fd < 0)
            return pms_error_system(-fd, "cannot follow new threads");
        marks->rings.items[marks->rings.count++] = (struct pms_mark_ring){*cpu, fd};
    }
    marks->page_size = (size_t)getpagesize();
    for (marks->data_size = LARGEST_RING; !map_rings(marks); marks->data_size /= 2) {
        if (errno != EPERM || marks->data_size <= marks->page_size)
            return pms_error_system(errno, "cannot lock memory to follow new threads");
        unmap_rings(marks);
    }
    return NULL;
}

struct pms_error *pms_marks_put(struct pms_marks *marks, pid_t task, size_t *mark)
{
    union pms_attr attr = dummy_attr();
    attr.fields.inherit = attr.fields.context_switch = attr.fields.sample_id_all = true;
    attr.fields.sample_type = PERF_SAMPLE_TID | PERF_SAMPLE_ID;
    size_t first = marks->fds.count;
    PMS_TRY(pms_vector_reserve(&marks->fds, marks->rings.count));
    *mark = first / marks->rings.count;
    for (size_t i = 0; i < marks->rings.count; i++)
        marks->fds.items[marks->fds.count++] = -1;
    for (size_t i = 0; i < marks->rings.count; i++) {
        const struct pms_mark_ring *ring = &marks->rings.items[i];
        int fd = pms_perf_open(&attr, (struct pms_open_site){task, ring->cpu, -1}, -1);
        if (fd == -ESRCH)
            break;
        marks->fds.items[first + i] = fd;
        uint64_t id = 0;
        int result =
            fd < 0 ? fd : pms_perf_control(fd, PERF_EVENT_IOC_SET_OUTPUT, (unsigned long)ring->fd);
        if (result >= 0)
            result = pms_perf_control(fd, PERF_EVENT_IOC_ID, (unsigned long)&id);
        if (result < 0)
            return pms_error_system(-result, "cannot follow what thread %d starts", task);
        PMS_TRY(pms_map_put(&marks->mark_of_id, id, *mark));
    }
    return NULL;
}

void pms_marks_remove(struct pms_marks *marks, size_t mark)
{
    for (size_t i = 0; i < marks->rings.count; i++)
        pms_close(&marks->fds.items[mark * marks->rings.count + i]);
}

/* A record is whole words, so a word never wraps around. */
static const void *word_at(const struct pms_marks *marks, const struct pms_mark_ring *ring,
                           uint64_t offset)
{
    return (char *)ring->control + marks->page_size + (offset & (marks->data_size - 1));
}

static struct pms_error *read_ring(struct pms_marks *marks, const struct pms_mark_ring *ring,
                                   struct pms_sightings *seen)
{
    uint64_t tail = ring->control->data_tail;
    uint64_t head = __atomic_load_n(&ring->control->data_head, __ATOMIC_ACQUIRE);
    for (uint64_t at = tail; at < head;) {
        const struct perf_event_header *header = word_at(marks, ring, at);
        const int32_t *ids = word_at(marks, ring, at + 8);
        const uint64_t *event = word_at(marks, ring, at + 16);
        size_t mark =
            header->type == PERF_RECORD_SWITCH ? pms_map_get(&marks->mark_of_id, *event) : PMS_NONE;
        if (mark != PMS_NONE && marks->fds.items[mark * marks->rings.count] >= 0 && ids[1] > 0)
            PMS_TRY(pms_vector_push(seen, (struct pms_sighting){ids[0], ids[1], mark}));
        at += PMS_MAX(header->size, sizeof(*header));
    }
    __atomic_store_n(&ring->control->data_tail, head, __ATOMIC_SEQ_CST);
    /* The kernel would tell of a loss only with its next record, which may never come. */
    head = __atomic_load_n(&ring->control->data_head, __ATOMIC_SEQ_CST);
    marks->overflowed |= head - tail + LARGEST_RECORD >= marks->data_size;
    return NULL;
}

struct pms_error *pms_marks_read(struct pms_marks *marks, struct pms_sightings *seen)
{
    PMS_FOR_EACH (ring, &marks->rings)
        PMS_TRY(read_ring(marks, ring, seen));
    return NULL;
}

void pms_marks_release(struct pms_marks *marks)
{
    PMS_FOR_EACH (fd, &marks->fds)
        pms_close(fd);
    unmap_rings(marks);
    PMS_FOR_EACH (ring, &marks->rings)
        close(ring->fd);
    pms_vector_release(&marks->rings);
    pms_vector_release(&marks->fds);
    pms_map_release(&marks->mark_of_id);
}

int pms_anchor_open(pid_t task)
{
    union pms_attr attr = dummy_attr();
    attr.fields.read_format = PERF_FORMAT_TOTAL_TIME_RUNNING;
    return pms_perf_open(&attr, (struct pms_open_site){task, -1, -1}, -1);
}

uint64_t pms_anchor_time(int anchor)
{
    uint64_t words[2];
    return read(anchor, words, sizeof(words)) == sizeof(words) ? words[1] : UINT64_MAX;
}
