/* A file that has no name until it is whole, so that no signal or crash leaves a part behind. */
#pragma once

#include "base/privacy.h"

/* Makes it in the folder of `path`. Returns a descriptor to read and write, or -1 with errno. */
int pms_new_file_open(const char *path, mode_t mode);

/* Gives it the name in one step, in place of whatever has it. The descriptor stays usable. */
PMS_MUST_USE struct pms_error *pms_new_file_name(int fd, const char *path);

/*
 * The same, but a file of that name keeps its owner, mode, ACL, other attributes and hard links, as
 * far as `privacy` allows. Where a new file cannot have them, the contents go into the old one.
 */
PMS_MUST_USE struct pms_error *pms_new_file_succeed(int fd, const char *path,
                                                    const struct pms_privacy *privacy);
