/* The language of metric formulas: perf's, with what Intel's and Arm's files need besides. */
#pragma once

#include "base/arena.h"
#include "base/text.h"
#include "base/vector.h"

#define PMS_MAX_EXPR_LENGTH (1 << 20)
/* Of brackets, calls, signs and conditionals. A sum may have any number of terms. */
#define PMS_MAX_EXPR_DEPTH 256
/* How long a chain of metrics that refer to each other may be. */
#define PMS_MAX_METRIC_DEPTH 256

enum pms_expr_operation {
    PMS_OP_NUMBER,
    PMS_OP_INPUT,
    PMS_OP_NEGATE,
    PMS_OP_NOT,
    PMS_OP_OR,
    PMS_OP_XOR,
    PMS_OP_AND,
    PMS_OP_LESS,
    PMS_OP_LESS_EQUAL,
    PMS_OP_GREATER,
    PMS_OP_GREATER_EQUAL,
    PMS_OP_EQUAL,
    PMS_OP_UNEQUAL,
    PMS_OP_SHIFT_LEFT,
    PMS_OP_SHIFT_RIGHT,
    PMS_OP_ADD,
    PMS_OP_SUBTRACT,
    PMS_OP_MULTIPLY,
    PMS_OP_DIVIDE,
    PMS_OP_REMAINDER,
    PMS_OP_RATIO,
    PMS_OP_MIN,
    PMS_OP_MAX,
    PMS_OP_CHOOSE, /* the condition, the value if it holds, the value if not */
};

/* Operands are indexes of earlier steps; that of PMS_OP_INPUT is the index of a name or input. */
struct pms_step {
    enum pms_expr_operation operation;
    uint32_t operands[3];
    double number;
};

static inline unsigned pms_step_arity(const struct pms_step *step)
{
    if (step->operation <= PMS_OP_INPUT)
        return 0;
    if (step->operation <= PMS_OP_NOT)
        return 1;
    return step->operation == PMS_OP_CHOOSE ? 3 : 2;
}

/* Facts of the machine or of the run, written #smt_on and so on in any letter case. */
enum pms_literal {
    PMS_LITERAL_SMT_ON,
    PMS_LITERAL_CORE_WIDE,
    PMS_LITERAL_TARGET_CPU,
    PMS_LITERAL_NUM_CPUS,
    PMS_LITERAL_NUM_CPUS_ONLINE,
    PMS_LITERAL_NUM_CORES,
    PMS_LITERAL_NUM_DIES,
    PMS_LITERAL_NUM_PACKAGES,
    PMS_LITERAL_SLOTS,
    PMS_LITERAL_HAS_PMEM,
    PMS_LITERAL_SYSTEM_TSC_FREQ,
    PMS_LITERALS
};

/* In lower case, without the #. */
const char *pms_literal_name(enum pms_literal literal);

/* Whose counts a name stands for. A zeroed view is the scope that the metric is computed for. */
struct pms_expr_view {
    enum { PMS_VIEW_HERE, PMS_VIEW_MACHINE, PMS_VIEW_DIE, PMS_VIEW_SOCKET, PMS_VIEW_NODE } anchor;
    int number;  /* of the die, socket or node */
    int inverse; /* 1: every scope of that kind but this one */
};

/* What `inner` means when it is written inside `outer`. */
struct pms_expr_view pms_expr_view_within(struct pms_expr_view outer, struct pms_expr_view inner);

struct pms_expr_name {
    enum {
        PMS_NAME_VALUE,        /* an event or a metric */
        PMS_NAME_SOURCE_COUNT, /* the argument of source_count() */
        PMS_NAME_AGGR_NR,      /* of aggr_nr() */
        PMS_NAME_ENABLED_TIME, /* of enabled_time() */
        PMS_NAME_SCALED,       /* of scaled() */
        PMS_NAME_HAS_EVENT,    /* of has_event() */
        PMS_NAME_CPU_ID,       /* of strcmp_cpuid_str() */
        PMS_NAME_LITERAL,
    } kind;
    const char *text; /* without escapes, and with pmu@terms@ as pmu/terms/ */
    enum pms_literal literal;
    struct pms_expr_view view;
    bool is_factor;    /* it stands right beside a * or a / */
    size_t start, end; /* where it stands in the formula, in bytes */
};

/* Whether the formula needs a count, or a metric, of this name. */
static inline bool pms_name_is_input(const struct pms_expr_name *name)
{
    return name->kind < PMS_NAME_HAS_EVENT;
}

/* A zeroed one is empty. */
struct pms_expr {
    PMS_VECTOR(struct pms_step) steps;      /* the last gives the value */
    PMS_VECTOR(struct pms_expr_name) names; /* each occurrence, from left to right */
    struct pms_arena arena;
};

/* Replaces the contents of `expr`. An error's message gives the position, counted from 1. */
PMS_MUST_USE struct pms_error *pms_expr_parse(const char *text, struct pms_expr *expr);
void pms_expr_release(struct pms_expr *expr);

/* Appends an event or metric name, "cpu/event=0x3c/k" for one, as a formula must spell it. */
void pms_expr_escape(struct pms_text *out, const char *name);
