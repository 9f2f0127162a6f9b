/* Describes where the kernel, its modules and its BPF programs lie. */
#include <linux/bpf.h>
#include <stdio.h>
#include <sys/syscall.h>

#include "base/file.h"
#include "base/parse.h"
#include "sampling/record/side_band.h"
#include "sampling/symbols/optional.h"
#include "sampling/symbols/running_kernel.h"

enum { MOST_BPF_FUNCTIONS = 256, LONGEST_LINE = 1024 };

/* From the start of the kernel's code to the end of its data; 0 if that is hidden. */
static uint64_t image_size(void)
{
    PMS_OWNED(fclose) FILE *regions = fopen("/proc/iomem", "re");
    uint64_t start = 0, end = 0;
    for (char line[LONGEST_LINE]; regions && fgets(line, sizeof(line), regions);) {
        if (!strstr(line, ": Kernel "))
            continue;
        char *dash;
        uint64_t first = strtoull(line, &dash, 16);
        start = start ?: first;
        end = strtoull(dash + 1, NULL, 16) + 1;
    }
    return start ? end - start : 0;
}

static struct pms_error *describe(struct pms_side_band *band, const char *module, const char *name,
                                  const char *anchor, struct pms_mmap_body body)
{
    struct pms_binary binary = {name, .pid = -1};
    PMS_TRY(pms_build_id_of_running(module, &binary.id));
    PMS_TRY(pms_binaries_add(band->binaries, binary, NULL));
    char path[LONGEST_LINE];
    snprintf(path, sizeof(path), "%s%s", name, anchor);
    body.pid = -1;
    body.protection = PROT_READ | PROT_EXEC;
    pms_side_band_mmap(band, body, path, &binary.id);
    return NULL;
}

struct module {
    const char *name;
    uint64_t start, size;
};

static int compare_modules(const void *a, const void *b)
{
    return PMS_COMPARE(((const struct module *)a)->start, ((const struct module *)b)->start);
}

/* "ext4 983040 1 - Live 0xffffffffc0a00000" */
static struct pms_error *describe_modules(struct pms_side_band *band)
{
    PMS_SCOPED(pms_arena_release) struct pms_arena arena = {0};
    PMS_SCOPED(pms_vector_release) struct pms_strings lines = {0}, words = {0};
    PMS_SCOPED(pms_vector_release) PMS_VECTOR(struct module) modules = {0};
    const char *text;
    PMS_TRY(pms_unless_mishap(pms_file_value(&arena, AT_FDCWD, "/proc/modules", &text)));
    PMS_TRY(pms_split(&arena, text ?: "", "\n", &lines));
    PMS_FOR_EACH (line, &lines) {
        words.count = 0;
        PMS_TRY(pms_split(&arena, *line, " ", &words));
        struct module module = {words.items[0]};
        if (words.count > 5 && pms_parse_unsigned(words.items[1], &module.size) &&
            pms_parse_hex(words.items[5], &module.start) && module.start)
            PMS_TRY(pms_vector_push(&modules, module));
    }
    pms_vector_sort(&modules, compare_modules);
    PMS_FOR_EACH (module, &modules) {
        /* The size includes data that lies elsewhere. */
        if (module != pms_vector_last(&modules))
            module->size = PMS_MIN(module->size, module[1].start - module->start);
        PMS_TRY(describe(band, module->name,
                         PMS_NEED(pms_arena_printf(&arena, "[%s]", module->name)), "",
                         (struct pms_mmap_body){.start = module->start, .size = module->size}));
    }
    return NULL;
}

struct pms_error *pms_side_band_kernel(struct pms_side_band *band, bool *visible)
{
    const char *anchor;
    uint64_t start = pms_running_kernel_start(&anchor);
    *visible = start != 0;
    if (!start)
        return NULL;
    uint64_t size = image_size() ?: pms_running_kernel_symbol("_etext") - start;
    PMS_TRY(describe(band, NULL, PMS_KERNEL_NAME, anchor,
                     (struct pms_mmap_body){.start = start,
                                            .size = PMS_MIN(size, UINT64_MAX - start),
                                            .page_offset = start}));
    return describe_modules(band);
}

static int call_bpf(int command, union bpf_attr *request)
{
    return (int)syscall(SYS_bpf, command, request, sizeof(*request));
}

/* The functions are named as the kernel names those that are loaded later. */
static void describe_program(struct pms_side_band *band, uint32_t id)
{
    union bpf_attr request;
    memset(&request, 0, sizeof(request));
    request.prog_id = id;
    PMS_CLOSED int fd = call_bpf(BPF_PROG_GET_FD_BY_ID, &request);
    uint64_t starts[MOST_BPF_FUNCTIONS] = {0};
    uint32_t sizes[MOST_BPF_FUNCTIONS] = {0};
    uint8_t tags[MOST_BPF_FUNCTIONS][BPF_TAG_SIZE] = {0};
    struct bpf_prog_info program = {
        .nr_jited_ksyms = MOST_BPF_FUNCTIONS,
        .jited_ksyms = (uintptr_t)starts,
        .nr_jited_func_lens = MOST_BPF_FUNCTIONS,
        .jited_func_lens = (uintptr_t)sizes,
        .nr_prog_tags = MOST_BPF_FUNCTIONS,
        .prog_tags = (uintptr_t)tags,
    };
    request.info.bpf_fd = (uint32_t)fd;
    request.info.info_len = sizeof(program);
    request.info.info = (uintptr_t)&program;
    if (fd < 0 || call_bpf(BPF_OBJ_GET_INFO_BY_FD, &request) != 0)
        return;
    for (size_t i = 0; i < MOST_BPF_FUNCTIONS && starts[i]; i++) {
        struct {
            uint64_t start;
            uint32_t size;
            uint16_t kind, flags;
        } body = {starts[i], sizes[i], PERF_RECORD_KSYMBOL_TYPE_BPF};
        struct pms_build_id tag = pms_build_id_from(tags[i], BPF_TAG_SIZE);
        char name[LONGEST_LINE];
        snprintf(name, sizeof(name), "bpf_prog_%s%s%s", pms_build_id_text(&tag).hex,
                 !i && *program.name ? "_" : "", i ? "" : program.name);
        pms_side_band_put(band, PERF_RECORD_KSYMBOL, 0, &body, sizeof(body), name);
    }
}

void pms_side_band_bpf(struct pms_side_band *band)
{
    union bpf_attr request;
    memset(&request, 0, sizeof(request));
    for (; call_bpf(BPF_PROG_GET_NEXT_ID, &request) == 0; request.start_id = request.next_id)
        describe_program(band, request.next_id);
}
