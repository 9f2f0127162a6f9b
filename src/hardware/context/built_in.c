#include "hardware/context/built_in.h"

_Alignas(8) static const char bytes[] =
#include "built-in.index.h"
    ;

struct pms_error *pms_built_in_index(struct pms_index *index)
{
    return pms_index_open(bytes, sizeof(bytes) - 1, index);
}
