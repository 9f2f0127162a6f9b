/* What Arm's telemetry specifications for cores and for meshes have in common. */
#pragma once

#include "hardware/tables/reader.h"

/* A specification, or one component of a mesh's. */
struct pms_arm_part {
    struct pms_reader *reader;
    struct pms_place place;
    struct pms_selector selector;
    struct json_object *groups; /* a dictionary from each metric to its groups */
    void *mesh;
};

typedef struct pms_error *pms_arm_item_reader(struct pms_arm_part *part, const char *name,
                                              struct json_object *item, struct pms_place place);

/* Reads each member of the part's "events" or "metrics". An error leaves that one out. */
PMS_MUST_USE struct pms_error *pms_arm_read_items(struct pms_arm_part *part, const char *key,
                                                  pms_arm_item_reader *read);

/* Adds the descriptions of the part's metric groups, and notes their members. */
PMS_MUST_USE struct pms_error *pms_arm_read_groups(struct pms_arm_part *part);

/* A row with the item's title and description. */
struct pms_catalog_row pms_arm_row(const char *name, struct json_object *item);

PMS_MUST_USE struct pms_error *pms_arm_add_metric(struct pms_arm_part *part, const char *name,
                                                  struct json_object *item, const char *formula,
                                                  struct pms_place place);

PMS_MUST_USE struct pms_error *pms_arm_event_code(struct json_object *item, uint64_t *code);
