/* What `tables add` stores: a compiled index, or the sources that it is made from. */
#include "fuzz.h"
#include "hardware/catalog/layers.h"
#include "hardware/tables/draft.h"

static struct pms_error *attach(void *index, struct pms_catalog *catalog)
{
    return pms_catalog_attach(catalog, index, PMS_LAYER_ADDED);
}

static void use_index(struct pms_index *index, unsigned choice)
{
    static struct pms_machine *machines[FUZZ_MACHINES];
    static unsigned uses[FUZZ_MACHINES];
    struct pms_machine **machine = &FUZZ_PICK(machines, choice);
    /* A machine keeps whatever it has been asked, so it is renewed now and then. */
    if (FUZZ_PICK(uses, choice)++ % 1000 == 0) {
        pms_machine_free(*machine);
        FUZZ_REQUIRE(fuzz_ok(pms_machine_open(fuzz_machine(choice), machine)));
    }
    PMS_OWNED(pms_catalog_free) struct pms_catalog *catalog = NULL;
    FUZZ_REQUIRE(fuzz_ok(pms_catalog_new(*machine, attach, index, &catalog)));
    fuzz_use_context(&(struct pms_context){*machine, catalog});
}

static void use_sources(const struct fuzz_input *input)
{
    PMS_SCOPED(pms_sources_release) struct pms_sources sources = {0};
    pms_text_append(&sources.pack, input->bytes, input->size);
    PMS_SCOPED(pms_draft_release) struct pms_draft draft = {&sources};
    PMS_SCOPED(pms_text_release) struct pms_text compiled = {0};
    struct pms_index index;
    if (fuzz_ok(pms_sources_unpack(&sources)) && fuzz_ok(pms_draft_read(&draft)) &&
        fuzz_ok(pms_draft_compile(&draft, &compiled)))
        FUZZ_REQUIRE(fuzz_ok(pms_index_open(compiled.bytes, compiled.length, &index)));
}

void fuzz_index(const struct fuzz_input *input)
{
    struct pms_index index;
    if (fuzz_ok(pms_index_open(input->bytes, input->size, &index)))
        use_index(&index, input->choice);
    else
        use_sources(input);
}
