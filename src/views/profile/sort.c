#include "views/profile/sort.h"

#include "base/parse.h"
#include "base/suggest.h"
#include "views/profile/key_kind.h"

#define WEIGHED PERF_SAMPLE_WEIGHT | PERF_SAMPLE_WEIGHT_STRUCT, "-W"
#define TIMED PERF_SAMPLE_WEIGHT_STRUCT, "-W"
#define ADDRESSED PERF_SAMPLE_ADDR, "-d"
#define SOURCED DATA_SOURCE, SOURCE_FIELD, PERF_SAMPLE_DATA_SRC, "-d"

static const struct pms_key_kind kinds[] = {
    {"pid", "Pid:Command", PID, TASK},
    {"tid", "Tid:Command", TID, TASK},
    {"comm", "Command", COMM, COMM_NAME},
    {"dso", "Shared Object", DSO, TEXT},
    {"sym", "Symbol", SYMBOL, MARKED_TEXT, .alias = "symbol"},
    {"symoff", "Symbol Offset", SYMBOL_OFFSET, MARKED_TEXT},
    {"cpu", "CPU", CPU, NUMBER, PERF_SAMPLE_CPU, "--sample-cpu"},
    {"srcline", "Source:Line", SOURCE_LINE, TEXT},
    {"srcfile", "Source File", SOURCE_FILE, TEXT},
    {"local_weight", "Local Weight", WEIGHT, NUMBER, WEIGHED},
    {"weight", "Weight", WEIGHT, SUMMED, WEIGHED},
    {"local_ins_lat", "Local INSTR Latency", INSTRUCTION_LATENCY, NUMBER, TIMED},
    {"ins_lat", "INSTR Latency", INSTRUCTION_LATENCY, SUMMED, TIMED},
    {"local_retire_lat", "Local Retire Latency", RETIRE_LATENCY, NUMBER, TIMED,
     .alias = "local_p_stage_cyc"},
    {"retire_lat", "Retire Latency", RETIRE_LATENCY, SUMMED, TIMED, .alias = "p_stage_cyc"},
    {"mem", "Memory access", SOURCED, PMS_SOURCE_MEM},
    {"op", "Mem Op", SOURCED, PMS_SOURCE_OP},
    {"snoop", "Snoop", SOURCED, PMS_SOURCE_SNOOP},
    {"tlb", "TLB access", SOURCED, PMS_SOURCE_TLB},
    {"locked", "Locked", SOURCED, PMS_SOURCE_LOCKED},
    {"blocked", "Blocked", SOURCED, PMS_SOURCE_BLOCKED},
    {"symbol_daddr", "Data Symbol", DATA_SYMBOL, MARKED_TEXT, ADDRESSED},
    {"dso_daddr", "Data Object", DATA_OBJECT, TEXT, ADDRESSED},
    {"dcacheline", "Data Cacheline", DATA_LINE, MARKED_TEXT, ADDRESSED},
    {"phys_daddr", "Data Physical Address", PHYSICAL_ADDRESS, ADDRESS, PERF_SAMPLE_PHYS_ADDR,
     "--phys-data"},
    {"data_page_size", "Data Page Size", DATA_PAGE_SIZE, PAGE_BYTES, PERF_SAMPLE_DATA_PAGE_SIZE,
     "--data-page-size"},
    {"code_page_size", "Code Page Size", CODE_PAGE_SIZE, PAGE_BYTES, PERF_SAMPLE_CODE_PAGE_SIZE,
     "--code-page-size"},
};
_Static_assert(PMS_LENGTH(kinds) <= PMS_MAX_KEYS, "every key fits a sort");

static struct pms_error *unknown_key(const char *word)
{
    struct pms_suggestion nearest = {.typed = word};
    PMS_SCOPED(pms_text_release) struct pms_text known = {0};
    for (size_t i = 0; i < PMS_LENGTH(kinds); i++) {
        pms_suggestion_offer(&nearest, kinds[i].name);
        pms_text_printf(&known, "%s%s", i ? ", " : "", kinds[i].name);
    }
    if (nearest.best[0])
        return pms_error_new(PMS_ERROR_INVALID, "unknown sort key '%s'; did you mean %s?", word,
                             nearest.best);
    return pms_error_new(PMS_ERROR_INVALID, "unknown sort key '%s'; the keys are %s", word,
                         pms_text_string(&known));
}

static struct pms_error *add_key(struct pms_sort *sort, const char *word)
{
    if (pms_equal_any_case(word, "overhead")) /* rows are always in that order */
        return NULL;
    for (const struct pms_key_kind *kind = kinds; kind < kinds + PMS_LENGTH(kinds); kind++) {
        bool by_alias = kind->alias && pms_equal_any_case(word, kind->alias);
        if (!by_alias && strncasecmp(word, kind->name, strlen(word)) != 0)
            continue;
        for (size_t i = 0; i < sort->count; i++)
            if (sort->items[i].kind == kind)
                return NULL;
        sort->items[sort->count++] = (struct pms_sort_key){
            .kind = kind,
            .name = by_alias ? kind->alias : kind->name,
            .title = kind->title,
            .of_frames = kind->origin >= DSO,
            .of_access = kind->origin > CPU && kind->origin < DSO,
            .numeric = kind->meaning <= SUMMED,
            .needs_offsets = kind->origin == SYMBOL_OFFSET,
            .needs_lines = kind->origin == SOURCE_LINE || kind->origin == SOURCE_FILE,
        };
        return NULL;
    }
    return unknown_key(word);
}

struct pms_error *pms_sort_parse(const char *list, const char *defaults, struct pms_sort *sort)
{
    PMS_SCOPED(pms_arena_release) struct pms_arena arena = {0};
    PMS_SCOPED(pms_vector_release) struct pms_strings words = {0};
    if (!list || *list == '+')
        PMS_TRY(pms_split(&arena, defaults, ",", &words));
    if (list)
        PMS_TRY(pms_split(&arena, list + (*list == '+'), ", ", &words));
    sort->count = 0;
    PMS_FOR_EACH (word, &words)
        PMS_TRY(add_key(sort, *word));
    return sort->count ? NULL : pms_error_new(PMS_ERROR_INVALID, "no sort key in '%s'", list);
}

const char *pms_key_missing(const struct pms_sort_key *key,
                            const struct pms_perfdata_header *header)
{
    PMS_FOR_EACH (event, &header->events) {
        if (event->attr.sample_type & key->kind->needs)
            return NULL;
    }
    return key->kind->recorded_by;
}
