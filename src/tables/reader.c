#include "tables/reader.h"

#include <inttypes.h>
#include <stdio.h>

struct pms_error *pms_reader_object(struct pms_reader *reader, const struct pms_member *member,
                                    struct json_object **object)
{
    *object = NULL;
    if (pms_place_character(member->place) != '{')
        return pms_draft_report(reader->draft, member->place, PMS_LEFT_OUT,
                                "expected an entry in braces");
    return pms_member_parse(reader->draft, reader->tokener, member, object);
}

struct pms_error *pms_reader_counter_rule(struct pms_reader *reader, const char *name,
                                          uint64_t mask, struct pms_selector selector,
                                          struct pms_place place)
{
    char value[sizeof("0xffffffffffffffff")];
    snprintf(value, sizeof(value), "0x%" PRIx64, mask);
    struct pms_row rule = {.name = name, .value = value};
    return mask ? pms_draft_add(reader->draft, reader->table, PMS_ROW_RULE, selector, &rule, place)
                : NULL;
}
