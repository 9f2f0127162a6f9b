/* Sort keys: what a report's rows are told apart by. Each gives a sample or a frame a number. */
#pragma once

#include "base/intern.h"
#include "format/json.h"
#include "profile/frames.h"

#define PMS_DEFAULT_SORT "comm,dso,sym"
#define PMS_MEMORY_SORT                                                                            \
    "local_weight,mem,sym,dso,symbol_daddr,dso_daddr,snoop,tlb,locked,blocked,local_ins_lat"

/* More than there are, since none can be chosen twice. */
#define PMS_MAX_KEYS 32

struct pms_sort_key {
    const struct pms_key_kind *kind;
    const char *name; /* as the user spelt it, where it has two names */
    const char *title;
    bool of_frames; /* rather than of samples: callers have values of their own */
    bool of_access; /* differs between samples of one thread on one CPU */
    bool numeric;
    bool needs_lines, needs_offsets;
};

struct pms_sort {
    struct pms_sort_key items[PMS_MAX_KEYS];
    size_t count;
};

/* Takes perf's list, in which a name may be cut short, and a leading + adds to `defaults`. */
PMS_MUST_USE struct pms_error *pms_sort_parse(const char *list, const char *defaults,
                                              struct pms_sort *sort);

/* How to record what the key needs, or NULL when some event of the recording has it. */
const char *pms_key_missing(const struct pms_sort_key *key,
                            const struct pms_perfdata_header *header);

/* What values stand for. Start with the stream. */
struct pms_key_values {
    struct pms_stream *stream;
    struct pms_intern texts;
    struct pms_map process_names, thread_names;
    struct pms_text scratch;
};

void pms_key_values_release(struct pms_key_values *values);

/* Each fills the next of `out` for every key of its sort, and leaves the other keys out. */
PMS_MUST_USE struct pms_error *pms_keys_of_sample(const struct pms_sort *sort,
                                                  struct pms_key_values *values,
                                                  const struct pms_sample *sample, uint64_t *out);
PMS_MUST_USE struct pms_error *pms_keys_of_frame(const struct pms_sort *sort,
                                                 struct pms_key_values *values,
                                                 const struct pms_frame *frame, uint64_t *out);

enum pms_key_form {
    PMS_KEY_DECORATED, /* as in perf's table: "[k] schedule", "1234:bash", "N/A" */
    PMS_KEY_BARE,      /* for programs: "schedule", "1234", "" */
};

/* Not escaped. `samples` is the row's, for the keys that show a sum. */
void pms_key_text(const struct pms_sort_key *key, const struct pms_key_values *values,
                  uint64_t value, uint64_t samples, enum pms_key_form form, struct pms_text *out);

void pms_key_json(const struct pms_sort_key *key, struct pms_key_values *values, uint64_t value,
                  uint64_t samples, struct pms_json *json);

/* "4K", "2M", or "N/A" for 0. */
void pms_page_size_text(uint64_t size, struct pms_text *out);
