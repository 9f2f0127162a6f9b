/* How a report shows call graphs: the words of perf's -g. */
#pragma once

#include "base/error.h"

enum pms_graph_shape {
    PMS_GRAPH_TREE,    /* shares are of the event */
    PMS_GRAPH_FRACTAL, /* shares are of the parent */
    PMS_GRAPH_FLAT,    /* whole stacks, a frame on each line */
    PMS_GRAPH_FOLDED,  /* whole stacks, each on a line */
    PMS_GRAPH_NONE,
};

/* By default, as in perf: callers first where rows include their children, else callees first. */
enum pms_graph_order { PMS_ORDER_DEFAULT, PMS_ORDER_CALLER, PMS_ORDER_CALLEE };

enum pms_graph_value { PMS_VALUE_PERCENT, PMS_VALUE_PERIOD, PMS_VALUE_COUNT };

struct pms_graph_style {
    enum pms_graph_shape shape;
    enum pms_graph_order order;
    enum pms_graph_value value;
    bool by_line;     /* calls from different lines are different branches */
    double threshold; /* in percent; lighter branches are left out */
    uint64_t limit;   /* of branches from a frame, or of whole stacks; 0 for none */
};

#define PMS_DEFAULT_GRAPH_THRESHOLD 0.5

/* Changes what a list such as "fractal,2,callee" names. */
PMS_MUST_USE struct pms_error *pms_graph_style_parse(const char *list,
                                                     struct pms_graph_style *style);
