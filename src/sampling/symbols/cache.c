#include "sampling/symbols/cache.h"

struct pms_error *pms_cache_folder(struct pms_arena *arena, const char **folder)
{
    const char *chosen = secure_getenv("PERF_BUILDID_DIR"), *home = secure_getenv("HOME");
    *folder = NULL;
    if (chosen && *chosen)
        *folder = chosen;
    else if (home && *home)
        *folder = PMS_NEED(pms_arena_printf(arena, "%s/.debug", home));
    return NULL;
}

char *pms_build_id_path(struct pms_arena *arena, const char *folder, const struct pms_build_id *id,
                        const char *suffix)
{
    struct pms_build_id_text text = pms_build_id_text(id);
    return pms_arena_printf(arena, "%s/.build-id/%.2s/%s%s", folder, text.hex, text.hex + 2,
                            suffix);
}
