/* The files under sys/ and proc/ that describe a machine. */
#include "fuzz.h"
#include "hardware/machine/snapshot.h"
#include "hardware/machine/topology.h"

static void read_machine(struct pms_machine *machine)
{
    const char *text;
    double hertz;
    fuzz_ok(pms_machine_cpu_id(machine, -1, &text));
    fuzz_ok(pms_machine_architecture(machine, &text));
    fuzz_ok(pms_machine_tsc_hertz(machine, &hertz));
    PMS_SCOPED(pms_snapshot_release) struct pms_snapshot snapshot = {0};
    fuzz_ok(pms_snapshot_capture(machine, &snapshot));

    const struct pms_topology *topology;
    if (!fuzz_ok(pms_machine_topology(machine, &topology)))
        return;
    for (size_t i = 0; i < PMS_MIN(topology->cpus.count, 8); i++) {
        const struct pms_cpu_place *place = &topology->cpus.items[i];
        struct pms_cpu_cache cache;
        FUZZ_REQUIRE(pms_topology_find(topology, place->cpu) == place);
        fuzz_ok(pms_machine_cache(machine, place->cpu, i % 4, &cache));
    }
}

static void read_in_memory(const struct fuzz_files *files, struct pms_arena *arena)
{
    struct pms_machine_file *texts = pms_arena_new(arena, *texts, files->count);
    for (size_t i = 0; i < files->count; i++) {
        const struct fuzz_file *file = &files->items[i];
        texts[i].path = file->path;
        texts[i].text = pms_arena_strndup(arena, file->bytes, file->size);
    }
    struct pms_machine *machine;
    FUZZ_REQUIRE(fuzz_ok(pms_machine_open_files(texts, files->count, &machine)));
    read_machine(machine);
    PMS_OWNED(pms_context_free) struct pms_context *context = NULL;
    if (fuzz_ok(pms_context_open_on(machine, NULL, &context)))
        fuzz_use_context(context);
}

void fuzz_sysfs(const struct fuzz_input *input)
{
    static const char *const lines[] = {
        "plan --machine machine -d -a --per-cache",
        "plan --machine machine -M TopdownL1",
        "plan --machine machine -a --per-die -e uncore_imc/cas_count_read/,cycles",
    };
    PMS_SCOPED(pms_arena_release) struct pms_arena arena = {0};
    PMS_SCOPED(pms_vector_release) struct fuzz_files files = {0};
    fuzz_split(input, &arena, &files);
    /* Folders on disk are slow to make, so few inputs go there. */
    if (input->choice >= PMS_LENGTH(lines)) {
        read_in_memory(&files, &arena);
        return;
    }
    fuzz_write_folder("machine", &files);
    fuzz_command(lines[input->choice]);
}
