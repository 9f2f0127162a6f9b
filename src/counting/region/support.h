/* What meters and regions both need of the process around them. */
#pragma once

#include <errno.h>
#include <stdio.h>
#include <sys/mman.h>

#include <pmuscope/region.h>

#include "render/sink.h"

/*
 * A zeroed page that fork() zeroes again in the child. It tells a child apart at the cost of one
 * load, where pthread_atfork() would need a list of all meters.
 */
PMS_MUST_USE static inline struct pms_error *pms_fork_page_new(void **page)
{
    size_t size = (size_t)getpagesize();
    void *mapped = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (mapped == MAP_FAILED)
        return pms_error_no_memory();
    *page = mapped;
    if (madvise(mapped, size, MADV_WIPEONFORK) != 0)
        return pms_error_system(errno, "counting inside a program needs Linux 4.14");
    return NULL;
}

static inline void pms_fork_page_free(void *page)
{
    if (page)
        munmap(page, (size_t)getpagesize());
}

PMS_MUST_USE static inline struct pms_error *pms_print_format_check(enum pms_print_format format)
{
    _Static_assert((int)PMS_PRINT_CSV == PMS_FORMAT_CSV && (int)PMS_PRINT_JSON == PMS_FORMAT_JSON,
                   "the public formats are cast to the internal ones");
    if ((unsigned)format > PMS_PRINT_JSON)
        return pms_error_new(PMS_ERROR_INVALID, "there is no format %d", (int)format);
    return NULL;
}

PMS_MUST_USE static inline struct pms_error *pms_print_text(const struct pms_text *text,
                                                            FILE *stream)
{
    PMS_TRY(pms_text_check(text));
    if (fwrite(text->bytes, 1, text->length, stream) != text->length || fflush(stream) != 0)
        return pms_error_system(errno, "cannot write the counts");
    return NULL;
}
