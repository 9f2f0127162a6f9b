/* Sequences of instructions that tell how a frame looks where there is no unwind table. */
#pragma once

#include "base/common.h"
#include "sampling/symbols/architecture.h"

/* How many bytes the functions that take no size look at. */
enum { PMS_CODE_GLIMPSE = 16 };

/* Where the last instruction that sets up the frame pointer starts, or PMS_NONE. */
size_t pms_last_frame_setup(enum pms_architecture architecture, const unsigned char *code,
                            size_t size);

/* Whether a program's first instructions start here: those of the C library or the loader. */
bool pms_is_program_start(enum pms_architecture architecture, const unsigned char *code);

/* Whether these are the last bytes up to the call with which a new thread begins, after clone. */
bool pms_ends_thread_start(enum pms_architecture architecture, const unsigned char *code);

/* Whether clone's system call starts here, after which the new thread takes another way. */
bool pms_is_clone_call(enum pms_architecture architecture, const unsigned char *code);

/* Whether the system call that ends a signal handler starts here. */
bool pms_is_signal_return(enum pms_architecture architecture, const unsigned char *code);
