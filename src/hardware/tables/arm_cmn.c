/* Arm's telemetry specifications for CMN meshes, which describe each type of node apart. */
#include <inttypes.h>
#include <stdio.h>

#include "hardware/tables/arm.h"

#define CYCLES "SYS_CMN_CYCLES"

/* Node types, and the codes from which on Linux counts an HN-P's events with those of HN-I. */
enum { DTC = 3, HNF = 5, HNP = 0x11, FIRST_HNI_CODE = 0x20 };

struct mesh {
    struct json_object *countable; /* the events and metrics so far, as a dictionary */
    struct json_object *filters;   /* of the component in hand */
    uint64_t node_type;
    char topic[32];
    size_t left_out;
};

static struct pms_error *add_event_row(struct pms_arm_part *part, struct pms_catalog_row row,
                                       uint64_t node_type, uint64_t code, struct pms_place place)
{
    struct mesh *mesh = part->mesh;
    char terms[64];
    snprintf(terms, sizeof(terms), "eventid=0x%" PRIx64 ",type=0x%" PRIx64, code, node_type);
    row.value = terms;
    row.topic = mesh->topic;
    PMS_TRY(pms_parsed_define(mesh->countable, row.name, "event"));
    return pms_draft_add_row(part->reader->draft, part->reader->table, PMS_ROW_EVENT,
                             part->selector, &row, place);
}

static struct pms_error *add_event(struct pms_arm_part *part, const char *name,
                                   struct json_object *item, struct pms_place place)
{
    struct mesh *mesh = part->mesh;
    if (json_object_get_boolean(json_object_object_get(item, "system")))
        return NULL;
    uint64_t code;
    PMS_TRY(pms_arm_event_code(item, &code));
    if (!mesh->node_type)
        return pms_error_new(PMS_ERROR_INVALID, "its component has no device_id");
    if (mesh->node_type == HNP && code >= FIRST_HNI_CODE)
        return NULL;
    return add_event_row(part, pms_arm_row(name, item), mesh->node_type, code, place);
}

/* `usable` is false for a filter that the driver would ignore. */
static struct pms_error *define_filter(const struct mesh *mesh, struct json_object *use,
                                       struct json_object *meanings, bool *usable)
{
    const char *event = pms_parsed_text(use, "event"), *name = pms_parsed_text(use, "filter_name");
    struct json_object *chosen = json_object_object_get(use, "encodings");
    struct json_object *filter = json_object_object_get(mesh->filters, name);
    uint64_t value;
    const char *choice = pms_parsed_length(chosen) == 1
                             ? json_object_get_string(json_object_array_get_idx(chosen, 0))
                             : NULL;
    *usable = choice && pms_parsed_number(json_object_object_get(
                                              json_object_object_get(filter, "encodings"), choice),
                                          "encoding", &value);
    if (!*usable || !value)
        return NULL;
    *usable = mesh->node_type != HNF || !pms_equal(name, "hbt_lbt_filter");
    char filtered[2 * PMS_LONGEST_ROW_NAME];
    snprintf(filtered, sizeof(filtered), "%.255s@occupid\\=%" PRIu64 "@", event, value);
    return pms_parsed_define(meanings, event, filtered);
}

/* Watchpoints need the port of each node, which Linux does not tell. */
static struct pms_error *has_all_inputs(struct pms_arm_part *part, const char *formula, bool *has)
{
    const struct mesh *mesh = part->mesh;
    struct pms_expr *parsed = &part->reader->draft->formula;
    PMS_TRY(pms_expr_parse(formula, parsed));
    *has = true;
    PMS_FOR_EACH (name, &parsed->names)
        *has &= name->kind != PMS_NAME_VALUE || *pms_parsed_text(mesh->countable, name->text);
    return NULL;
}

static struct pms_error *add_metric(struct pms_arm_part *part, const char *name,
                                    struct json_object *item, struct pms_place place)
{
    struct mesh *mesh = part->mesh;
    if (*pms_parsed_text(mesh->countable, name))
        return NULL;
    const char *written = pms_parsed_text(item, "formula");
    PMS_OWNED(json_object_put) struct json_object *meanings = PMS_NEED(json_object_new_object());
    /* In kilohertz, since it multiplies rates per thousand cycles. */
    PMS_TRY(pms_parsed_define(meanings, "SYS_FREQUENCY", "(" CYCLES " / duration_time / 1000)"));
    bool usable = false;
    PMS_TRY(has_all_inputs(part, written, &usable));
    struct json_object *filters = json_object_object_get(item, "filters");
    for (size_t i = 0; usable && i < pms_parsed_length(filters); i++)
        PMS_TRY(define_filter(mesh, json_object_array_get_idx(filters, i), meanings, &usable));
    mesh->left_out += !usable;
    if (!usable)
        return NULL;
    PMS_SCOPED(pms_text_release) struct pms_text formula = {0};
    PMS_TRY(pms_reader_substitute(part->reader, written, meanings, &formula));
    PMS_TRY(pms_parsed_define(mesh->countable, name, "metric"));
    return pms_arm_add_metric(part, name, item, pms_text_string(&formula), place);
}

/* A metric may name one further on, so passes go on while they add any. */
static struct pms_error *read_metrics(struct pms_arm_part *part)
{
    struct mesh *mesh = part->mesh;
    struct pms_draft *draft = part->reader->draft;
    size_t left_out = mesh->left_out, problems = draft->problem_counts[PMS_LEFT_OUT], before;
    unsigned passes = 0;
    do {
        before = draft->row_counts[PMS_ROW_METRIC];
        mesh->left_out = left_out;
        PMS_TRY(pms_arm_read_items(part, "metrics", add_metric));
    } while (mesh->left_out > left_out && draft->row_counts[PMS_ROW_METRIC] > before &&
             draft->problem_counts[PMS_LEFT_OUT] == problems && ++passes < PMS_MAX_JSON_DEPTH);
    return NULL;
}

static struct pms_error *read_component(struct pms_arm_part part,
                                        const struct pms_outline_member *member)
{
    struct mesh *mesh = part.mesh;
    part.place = member->place;
    PMS_OWNED(json_object_put) struct json_object *product = NULL;
    PMS_OWNED(json_object_put) struct json_object *filters = NULL;
    PMS_TRY(pms_reader_check_outline(part.reader, part.place));
    PMS_TRY(pms_reader_part(part.reader, part.place, "product_configuration", &product));
    PMS_TRY(pms_reader_part(part.reader, part.place, "filter_specification", &filters));
    if (!pms_parsed_number(product, "device_id", &mesh->node_type))
        mesh->node_type = 0;
    mesh->filters = json_object_object_get(filters, "filters");
    snprintf(mesh->topic, sizeof(mesh->topic), "%.*s", (int)member->key_length, member->key ?: "");
    PMS_TRY(pms_arm_read_groups(&part));
    PMS_TRY(pms_arm_read_items(&part, "events", add_event));
    struct pms_error *error = read_metrics(&part);
    mesh->filters = NULL;
    return error;
}

/* The PMU's identifier is the part's number, then its revision. */
static struct pms_error *identify(struct pms_arm_part *part)
{
    static const char *const parts[][2] = {
        {"600AE", "438.*"}, {"600", "434.*"}, {"650", "436.*"},
        {"CI", "43a.*"},    {"700", "43c.*"}, {"S3", "43e.*"},
    };
    PMS_OWNED(json_object_put) struct json_object *product = NULL;
    PMS_TRY(pms_reader_part(part->reader, part->place, "product_configuration", &product));
    for (size_t i = 0; i < PMS_LENGTH(parts) && !part->selector.compat; i++)
        if (strcasestr(pms_parsed_text(product, "product_name"), parts[i][0]))
            part->selector.compat = parts[i][1];
    return NULL;
}

struct pms_error *pms_read_arm_cmn(struct pms_reader *reader)
{
    PMS_OWNED(json_object_put) struct json_object *groups = PMS_NEED(json_object_new_object());
    PMS_OWNED(json_object_put) struct json_object *countable = PMS_NEED(json_object_new_object());
    struct mesh mesh = {countable};
    struct pms_arm_part part = {
        reader, pms_place_of_root(reader->file), {"arm_cmn"}, groups, &mesh};
    PMS_TRY(pms_reader_check_outline(reader, part.place));
    PMS_TRY(identify(&part));
    if (!part.selector.compat)
        return pms_draft_report(reader->draft, part.place, PMS_LEFT_OUT,
                                "the product_name is of no known mesh");
    struct pms_catalog_row cycles = {.name = CYCLES, .brief = "Cycles of the mesh", .scale = 1};
    PMS_TRY(add_event_row(&part, cycles, DTC, 0, part.place));
    PMS_TRY(pms_parsed_define(countable, "SYS_FREQUENCY", "constant"));
    PMS_TRY(pms_arm_read_groups(&part));
    PMS_FOR_EACH_MEMBER (outline, reader->draft,
                         pms_outline_member_find(part.place, "components").place)
        PMS_TRY(read_component(part, &outline.member));
    PMS_TRY(read_metrics(&part));
    if (!mesh.left_out)
        return NULL;
    return pms_draft_report(reader->draft, (struct pms_place){reader->file, PMS_NONE}, PMS_NOTICE,
                            "%zu metrics are left out: they need watchpoints or filters that "
                            "Linux cannot set for a whole type of node",
                            mesh.left_out);
}
