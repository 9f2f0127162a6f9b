/* The member or element of a variable that lies at an offset, from its DWARF type. */
#include <dwarf.h>
#include <inttypes.h>

#include "sampling/symbols/optional.h"
#include "sampling/symbols/split_units.h"

static bool static_address(Dwarf_Die *variable, Dwarf_Addr *address)
{
    Dwarf_Attribute location, indexed;
    Dwarf_Block expression;
    Dwarf_Op *operations;
    size_t count;
    if (dwarf_formblock(dwarf_attr(variable, DW_AT_location, &location), &expression) != 0 ||
        dwarf_getlocation(&location, &operations, &count) != 0 || count != 1)
        return false;
    *address = operations->number;
    if (operations->atom == DW_OP_addrx || operations->atom == DW_OP_GNU_addr_index)
        return dwarf_getlocation_attr(&location, operations, &indexed) == 0 &&
               dwarf_formaddr(&indexed, address) == 0;
    return operations->atom == DW_OP_addr;
}

static struct pms_error *index_variables(struct pms_debug_info *info, Dwarf_Die *parent,
                                         unsigned depth)
{
    Dwarf_Die entry;
    for (bool more = pms_first_child(parent, depth, &entry); more; more = pms_next_child(&entry)) {
        int tag = dwarf_tag(&entry);
        Dwarf_Addr address;
        if (tag == DW_TAG_variable && static_address(&entry, &address)) {
            PMS_TRY(pms_vector_push(&info->variables, entry));
            PMS_TRY(pms_map_put(&info->variable_by_address, address, info->variables.count - 1));
        } else if (tag == DW_TAG_namespace || tag == DW_TAG_module || tag == DW_TAG_subprogram ||
                   tag == DW_TAG_lexical_block) {
            PMS_TRY(index_variables(info, &entry, depth + 1));
        }
    }
    return NULL;
}

static bool type_of(Dwarf_Die *entry, Dwarf_Die *type, Dwarf_Word *size)
{
    Dwarf_Attribute attribute;
    return dwarf_formref_die(dwarf_attr_integrate(entry, DW_AT_type, &attribute), type) &&
           dwarf_peel_type(type, type) == 0 && dwarf_aggregate_size(type, size) == 0;
}

static bool number_of(Dwarf_Die *entry, unsigned name, Dwarf_Word *value)
{
    Dwarf_Attribute attribute;
    return dwarf_formudata(dwarf_attr(entry, name, &attribute), value) == 0;
}

/* Narrows from the variable towards the byte `into`. */
struct descent {
    Dwarf_Die type;
    uint64_t into, offset, size;
    struct pms_text path;
};

static void release_descent(struct descent *descent)
{
    pms_text_release(&descent->path);
}

static bool enter_element(struct descent *descent)
{
    Dwarf_Die element, dimension;
    Dwarf_Word element_size, length;
    if (!type_of(&descent->type, &element, &element_size) ||
        dwarf_child(&descent->type, &dimension) != 0)
        return false;
    do {
        if (!number_of(&dimension, DW_AT_count, &length)) {
            if (!number_of(&dimension, DW_AT_upper_bound, &length))
                return false;
            length++;
        }
        if (!length || descent->size < length)
            return false;
        descent->size /= length;
        uint64_t index = (descent->into - descent->offset) / descent->size;
        descent->offset += index * descent->size;
        pms_text_printf(&descent->path, "[%" PRIu64 "]", index);
    } while (pms_next_child(&dimension));
    descent->type = element;
    return descent->size == element_size;
}

/* The bytes of a member or a base class. A bit field gets the bytes that it touches. */
static bool place_member(Dwarf_Die *member, Dwarf_Die *type, Dwarf_Word *offset, Dwarf_Word *size)
{
    Dwarf_Word first_bit, bits;
    if (dwarf_hasattr(member, DW_AT_declaration) || !type_of(member, type, size))
        return false;
    *offset = 0;
    if (dwarf_hasattr(member, DW_AT_data_member_location) &&
        !number_of(member, DW_AT_data_member_location, offset))
        return false;
    if (!number_of(member, DW_AT_bit_size, &bits))
        return true;
    /* The older form, which clang writes, counts from the top of the field's storage. */
    if (number_of(member, DW_AT_bit_offset, &first_bit))
        first_bit = (*offset + *size) * 8 - first_bit - bits;
    else if (!number_of(member, DW_AT_data_bit_offset, &first_bit))
        return true;
    *offset = first_bit / 8;
    *size = (first_bit % 8 + bits + 7) / 8;
    return true;
}

/* Members come before base classes, which may be empty or lend their padding. */
static bool enter_member(struct descent *descent, int tag)
{
    Dwarf_Die member, type;
    for (bool more = pms_first_child(&descent->type, 0, &member); more;
         more = pms_next_child(&member)) {
        Dwarf_Word offset, size;
        if (dwarf_tag(&member) != tag || !place_member(&member, &type, &offset, &size) ||
            descent->into - descent->offset - offset >= size)
            continue;
        if (dwarf_diename(&member))
            pms_text_printf(&descent->path, ".%s", dwarf_diename(&member));
        descent->type = type;
        descent->offset += offset;
        descent->size = size;
        return true;
    }
    return false;
}

static bool descend(struct descent *descent)
{
    int tag = dwarf_tag(&descent->type);
    if (tag == DW_TAG_array_type)
        return enter_element(descent);
    return (tag == DW_TAG_structure_type || tag == DW_TAG_class_type || tag == DW_TAG_union_type) &&
           (enter_member(descent, DW_TAG_member) || enter_member(descent, DW_TAG_inheritance));
}

struct pms_error *pms_object_member(struct pms_object *object, const struct pms_symbol *variable,
                                    uint64_t into, struct pms_data_member *member)
{
    *member = (struct pms_data_member){.size = variable->size};
    struct pms_debug_info *info;
    PMS_TRY(pms_object_debug_info(object, &info));
    uint64_t place = ((const struct pms_chosen_symbol *)variable)->address + into;
    size_t found = pms_map_get(&info->member_by_address, place);
    if (found != PMS_NONE) {
        *member = info->members.items[found];
        return NULL;
    }
    uint64_t address = object->kind == PMS_OBJECT_KERNEL
                           ? variable->start - info->slide
                           : ((const struct pms_chosen_symbol *)variable)->address;
    while ((found = pms_map_get(&info->variable_by_address, address)) == PMS_NONE) {
        if (info->units_searched == info->units.count || info->standard_sharing)
            return NULL;
        Dwarf_Die contents;
        PMS_TRY_READING(
            object->path,
            pms_unit_contents(object, &info->units.items[info->units_searched++], &contents));
        PMS_TRY_READING(object->path, index_variables(info, &contents, 0));
    }
    PMS_SCOPED(release_descent) struct descent descent = {.into = into};
    if (!type_of(&info->variables.items[found], &descent.type, &descent.size) ||
        into >= descent.size)
        return NULL;
    for (unsigned depth = 0; depth < PMS_DEEPEST_ENTRY && descend(&descent);)
        depth++;
    const char *path = pms_text_string(&descent.path);
    PMS_TRY(pms_text_check(&descent.path));
    *member = (struct pms_data_member){PMS_NEED(pms_arena_strdup(&object->arena, path)),
                                       descent.offset, descent.size};
    PMS_TRY(pms_vector_push(&info->members, *member));
    return pms_map_put(&info->member_by_address, place, info->members.count - 1);
}
