/* ArchStdEvent: an entry takes what it does not say itself from the top of its tree. */
#include <ctype.h>

#include "hardware/tables/entry.h"

static size_t fold(const char *name, char folded[PMS_LONGEST_ROW_NAME])
{
    size_t length = strnlen(name, PMS_LONGEST_ROW_NAME);
    for (size_t i = 0; i < length; i++)
        folded[i] = (char)tolower((unsigned char)name[i]);
    return length;
}

/* Problems go to a draft that is thrown away: these files are also read as tables. */
static struct pms_error *read_file(struct pms_reader *reader, const struct pms_imported_file *file)
{
    struct pms_standard_rows *standard = reader->standard;
    PMS_SCOPED(pms_draft_release) struct pms_draft unheard = {0};
    PMS_FOR_EACH_MEMBER (outline, NULL, pms_place_of_root(file)) {
        if (pms_place_character(outline.member.place) != '{')
            continue;
        PMS_OWNED(json_object_put) struct json_object *object = NULL;
        PMS_TRY(pms_outline_member_parse(&unheard, reader->tokener, &outline.member, &object));
        struct pms_draft_entry entry = {.place = outline.member.place};
        bool usable = false;
        if (object)
            PMS_TRY(pms_draft_entry_fill(&unheard, object, &entry, &usable));
        const char *name = entry.values[PMS_KEY_EVENT_NAME] ?: entry.values[PMS_KEY_METRIC_NAME];
        if (!usable || !name)
            continue;
        char folded[PMS_LONGEST_ROW_NAME];
        size_t id;
        PMS_TRY(pms_intern_add(&standard->names, folded, fold(name, folded), &id));
        if (id < standard->entries.count)
            continue;
        PMS_TRY(pms_vector_push(&standard->entries, entry));
        PMS_TRY(pms_vector_push(&standard->objects, object));
        object = NULL;
    }
    return NULL;
}

struct pms_error *pms_draft_entry_inherit(struct pms_reader *reader, struct pms_draft_entry *entry)
{
    struct pms_standard_rows *standard = reader->standard;
    if (!standard->read)
        PMS_FOR_EACH (file, &standard->files)
            PMS_TRY(read_file(reader, *file));
    standard->read = true;
    char folded[PMS_LONGEST_ROW_NAME];
    size_t id =
        pms_intern_find(&standard->names, folded, fold(entry->values[PMS_KEY_STANDARD], folded));
    if (id == PMS_NONE)
        return pms_draft_entry_fault(entry, PMS_KEY_STANDARD, "is in no file beside mapfile.csv");
    const struct pms_draft_entry *inherited = &standard->entries.items[id];
    for (enum pms_entry_key key = 0; key < PMS_KEYS; key++)
        if (key < PMS_ENCODING_KEYS || !entry->values[key])
            entry->values[key] = inherited->values[key];
    return NULL;
}

void pms_standard_rows_release(struct pms_standard_rows *standard)
{
    PMS_FOR_EACH (object, &standard->objects)
        json_object_put(*object);
    pms_vector_release(&standard->objects);
    pms_vector_release(&standard->entries);
    pms_vector_release(&standard->files);
    pms_intern_release(&standard->names);
}
