#include "hardware/tables/plist.h"

#include <errno.h>

enum { TRAILER_SIZE = 32, DATA = 0x4, ARRAY = 0xa, DICTIONARY = 0xd };

/*
 * Objects of a binary list may be shared, and libplist copies each for every use, by recursion. So
 * a small file could take all of the memory or of the stack; this walk measures it first.
 */
struct binary_walk {
    const struct pms_imported_file *file;
    uint64_t offset_size, reference_size, table;
    uint64_t values, bytes;
};

/* Big-endian. What lies outside the file reads as 0, and libplist then refuses it. */
static uint64_t number_at(const struct pms_imported_file *file, uint64_t at, uint64_t size)
{
    uint64_t number = 0;
    for (uint64_t i = 0; at < file->size && i < size && i < file->size - at; i++)
        number = number << 8 | (unsigned char)file->bytes[at + i];
    return number;
}

static bool object_is_within_limits(struct binary_walk *walk, uint64_t object, unsigned depth)
{
    if (depth > PMS_MAX_PLIST_DEPTH || ++walk->values > PMS_MAX_PLIST_VALUES)
        return false;
    uint64_t at =
        number_at(walk->file, walk->table + object * walk->offset_size, walk->offset_size);
    uint64_t marker = number_at(walk->file, at++, 1), type = marker >> 4, count = marker & 0xf;
    if (type >= DATA && count == 0xf) {
        uint64_t size = UINT64_C(1) << (number_at(walk->file, at++, 1) & 0xf);
        count = number_at(walk->file, at, PMS_MIN(size, 16));
        at += size;
    }
    if (count > PMS_MAX_PLIST_BYTES)
        return false;
    if (type < ARRAY)
        return (walk->bytes += count) <= PMS_MAX_PLIST_BYTES;
    for (uint64_t i = 0; i < (type == DICTIONARY ? 2 * count : count); i++) {
        uint64_t member =
            number_at(walk->file, at + i * walk->reference_size, walk->reference_size);
        if (!object_is_within_limits(walk, member, depth + 1))
            return false;
    }
    return true;
}

static bool binary_is_within_limits(const struct pms_imported_file *file)
{
    uint64_t trailer = file->size - TRAILER_SIZE;
    struct binary_walk walk = {file, number_at(file, trailer + 6, 1),
                               number_at(file, trailer + 7, 1), number_at(file, trailer + 24, 8)};
    return file->size > TRAILER_SIZE && walk.offset_size <= 8 && walk.reference_size <= 8 &&
           object_is_within_limits(&walk, number_at(file, trailer + 16, 8), 0);
}

static bool xml_is_within_limits(const struct pms_imported_file *file)
{
    unsigned depth = 0;
    const char *end = file->bytes + file->size;
    for (const char *tag = file->bytes; (tag = memchr(tag, '<', end - tag)); tag++) {
        if (pms_starts_with(tag, "<dict") || pms_starts_with(tag, "<array"))
            depth += tag[strcspn(tag, "/>")] != '/';
        else if (depth && (pms_starts_with(tag, "</dict") || pms_starts_with(tag, "</array")))
            depth--;
        if (depth > PMS_MAX_PLIST_DEPTH)
            return false;
    }
    return true;
}

struct pms_error *pms_plist_parse(const struct pms_imported_file *file, plist_t *root)
{
    *root = NULL;
    bool binary = pms_starts_with(file->bytes, "bplist");
    if (file->size > PMS_MAX_PLIST_BYTES ||
        !(binary ? binary_is_within_limits(file) : xml_is_within_limits(file)))
        return pms_error_new(PMS_ERROR_LIMIT,
                             "it is damaged, or past the limit of %d MiB in %d levels",
                             PMS_MAX_PLIST_BYTES >> 20, PMS_MAX_PLIST_DEPTH);
    errno = 0;
    (binary ? plist_from_bin : plist_from_xml)(file->bytes, (uint32_t)file->size, root);
    if (errno == ENOMEM)
        return pms_error_no_memory();
    return *root ? NULL : pms_error_new(PMS_ERROR_INVALID, "it is damaged or cut short");
}

plist_t pms_plist_get(plist_t dictionary, const char *key, plist_type type)
{
    plist_t value = plist_dict_get_item(dictionary, key);
    return plist_get_node_type(value) == type ? value : NULL;
}

const char *pms_plist_text(plist_t dictionary, const char *key)
{
    plist_t value = pms_plist_get(dictionary, key, PLIST_STRING);
    return (value ? plist_get_string_ptr(value, NULL) : NULL) ?: "";
}

bool pms_plist_number(plist_t dictionary, const char *key, uint64_t *number)
{
    plist_t value = pms_plist_get(dictionary, key, PLIST_UINT);
    if (value)
        plist_get_uint_val(value, number);
    return value != NULL;
}
