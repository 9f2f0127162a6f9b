#include "sampling/record/moved_code.h"

#include "sampling/symbols/elf_file.h"
#include "sampling/symbols/mapped_file.h"
#include "sampling/symbols/symbols.h"

static bool find_code_offset(const struct pms_loaded_file *loaded, pid_t task,
                             struct pms_mmap_body *body)
{
    struct pms_build_id id;
    PMS_CLOSED int fd = pms_mapped_file_open(
        &(struct pms_mapped_file){loaded->path, .inode = loaded->inode, .task = task}, &id);
    PMS_OWNED(elf_end) Elf *elf = pms_elf_reading(fd);
    uint64_t page = (uint64_t)getpagesize(), address = 0;
    GElf_Phdr segment;
    for (int i = 0; gelf_getphdr(elf, i, &segment); i++) {
        if (segment.p_type != PT_LOAD)
            continue;
        uint64_t start = segment.p_vaddr - segment.p_vaddr % page;
        address = address ?: body->start - loaded->start + start;
        if (segment.p_flags & PF_X && address >= start &&
            address < segment.p_vaddr + segment.p_filesz) {
            body->page_offset = address - segment.p_vaddr + segment.p_offset;
            return true;
        }
    }
    return false;
}

const char *pms_trace_moved_code(struct pms_loaded_file *loaded, pid_t task, const char *path,
                                 struct pms_mmap_body *body)
{
    bool anonymous = pms_path_is_anonymous(path);
    bool moved = anonymous && body->protection & PROT_EXEC && loaded->path &&
                 body->start == loaded->end && find_code_offset(loaded, task, body);
    if (!anonymous && body->file.inode && !body->page_offset &&
        (body->file.inode != loaded->inode || body->start != loaded->end))
        *loaded = (struct pms_loaded_file){path, body->file.inode, body->start};
    else if (!moved && body->file.inode != loaded->inode)
        *loaded = (struct pms_loaded_file){0};
    loaded->end = body->start + body->size;
    if (moved)
        body->file.inode = loaded->inode;
    return moved ? loaded->path : path;
}
