/*
 * The perf.data format, as Linux's tools/perf/Documentation/perf.data-file-format.txt describes it.
 * The kernel's own records are in <linux/perf_event.h>.
 */
#pragma once

#include <linux/perf_event.h>

#include "base/common.h"

#define PMS_PERFDATA_MAGIC "PERFILE2"

struct pms_file_section {
    uint64_t offset, size;
};

/* A pipe starts with `magic` and `size` alone, and sends the rest as records. */
#define PMS_PIPE_HEADER_SIZE 16

struct pms_file_header {
    char magic[8];
    uint64_t size;
    uint64_t attr_size; /* a perf_event_attr, and the pms_file_section of its ids */
    struct pms_file_section attrs, data, event_types;
    uint64_t features[4]; /* after the data comes one pms_file_section for each bit set */
};

/* Records that the recorder writes, not the kernel. */
enum pms_user_record {
    PMS_RECORD_FIRST_USER = 64,
    PMS_RECORD_ATTR = 64,
    PMS_RECORD_EVENT_TYPE = 65,
    PMS_RECORD_TRACING_DATA = 66,
    PMS_RECORD_BUILD_ID = 67,
    PMS_RECORD_FINISHED_ROUND = 68,
    PMS_RECORD_AUXTRACE_INFO = 70,
    PMS_RECORD_AUXTRACE = 71,
    PMS_RECORD_EVENT_UPDATE = 78,
    PMS_RECORD_TIME_CONV = 79,
    PMS_RECORD_FEATURE = 80,
    PMS_RECORD_COMPRESSED = 81,
    PMS_RECORD_COMPRESSED2 = 83,
};

enum pms_feature {
    PMS_FEATURE_TRACING_DATA = 1,
    PMS_FEATURE_BUILD_ID = 2,
    PMS_FEATURE_HOSTNAME = 3,
    PMS_FEATURE_OS_RELEASE = 4,
    PMS_FEATURE_VERSION = 5,
    PMS_FEATURE_ARCH = 6,
    PMS_FEATURE_CPU_COUNT = 7,
    PMS_FEATURE_CPU_DESCRIPTION = 8,
    PMS_FEATURE_CPUID = 9,
    PMS_FEATURE_TOTAL_MEMORY = 10,
    PMS_FEATURE_COMMAND_LINE = 11,
    PMS_FEATURE_EVENT_DESCRIPTION = 12,
    PMS_FEATURE_CPU_TOPOLOGY = 13,
    PMS_FEATURE_NUMA_TOPOLOGY = 14,
    PMS_FEATURE_BRANCH_STACK = 15,
    PMS_FEATURE_PMU_MAPPINGS = 16,
    PMS_FEATURE_GROUP_DESCRIPTION = 17,
    PMS_FEATURE_AUXTRACE = 18,
    PMS_FEATURE_SAMPLE_TIME = 21,
    PMS_FEATURE_MEMORY_TOPOLOGY = 22,
    PMS_FEATURE_DIRECTORY = 24,
    PMS_FEATURE_COMPRESSED = 27,
    PMS_FEATURE_HYBRID_TOPOLOGY = 30,
    /* Our own; other readers pass over them. */
    PMS_FEATURE_JIT_FILES = 250,
    PMS_FEATURE_EARLY_SAMPLES = 251,
    PMS_FEATURE_LIMIT = 256,
};

/* One entry of PMS_FEATURE_BUILD_ID, and a PMS_RECORD_BUILD_ID. A padded path follows. */
struct pms_build_id_record {
    struct perf_event_header header;
    int32_t pid;
    unsigned char id[20];
    uint8_t id_size; /* when header.misc has PMS_MISC_BUILD_ID_SIZE; otherwise 20 */
    uint8_t reserved[3];
};
#define PMS_MISC_BUILD_ID_SIZE (1 << 15)

/* A PMS_RECORD_AUXTRACE. Its data follows, outside the record's own size. */
struct pms_auxtrace_record {
    struct perf_event_header header;
    uint64_t size;   /* padded to whole words */
    uint64_t offset; /* in all that the buffer has held */
    uint64_t reference;
    uint32_t buffer;
    int32_t tid, cpu; /* or -1 */
    uint32_t reserved;
};

/* What a PMS_RECORD_AUXTRACE_INFO begins with, if the trace is of Arm SPE. */
#define PMS_AUXTRACE_ARM_SPE 4

/*
 * Our own, for samples that are decoded from Arm SPE and never stored. A bit of sample_type for a
 * last word with the issue and the translation latency, and a pid that leaves it to the tid.
 */
#define PMS_SAMPLE_LATENCY_PARTS (UINT64_C(1) << 63)
#define PMS_PID_OF_THREAD INT32_MIN

/* The kinds of PMS_RECORD_EVENT_UPDATE. */
enum { PMS_UPDATE_UNIT, PMS_UPDATE_SCALE, PMS_UPDATE_NAME, PMS_UPDATE_CPUS };

/* The kernel's text is mapped under this name, with its reference symbol (such as _text) after. */
#define PMS_KERNEL_NAME "[kernel.kallsyms]"

/* Bits of read_format and branch_sample_type that are newer than some distributions' headers. */
#define PMS_FORMAT_LOST (UINT64_C(1) << 4)
#define PMS_BRANCH_COUNTERS (UINT64_C(1) << 19)

/*
 * Since Linux 6.19 the user part of a call chain may come in a later record: a cookie, a count and
 * the addresses. The sample's own chain then ends with this marker and the same cookie.
 */
#define PMS_RECORD_CALLCHAIN_DEFERRED 22
#define PMS_CONTEXT_USER_DEFERRED ((uint64_t)-640)

/* Ends a call chain that is known to be cut short. No code can lie here, and it spells "truncate".
 */
#define PMS_TRUNCATED_ADDRESS UINT64_C(0x7472756e63617465)
