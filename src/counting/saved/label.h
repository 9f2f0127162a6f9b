/* What perf's labels of scopes say: "CPU3", "S0-D1", "N1". */
#pragma once

#include <pmuscope/result.h>

struct pms_label {
    enum pms_scope_kind kind; /* PMS_SCOPE_THREAD for any other text */
    int socket, die, node;    /* each valid only where the kind has it */
    bool has_socket, has_die;
};

struct pms_label pms_label_parse(const char *text);
