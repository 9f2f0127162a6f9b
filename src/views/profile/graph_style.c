#include "views/profile/graph_style.h"

#include "base/parse.h"

/* perf takes any beginning of a word. Gives the index of the first that matches, or -1. */
static int find_word(const char *word, const char *const *choices)
{
    for (int i = 0; choices[i]; i++)
        if (strncasecmp(word, choices[i], strlen(word)) == 0)
            return i;
    return -1;
}

#define FIND_WORD(word, ...) find_word(word, (const char *const[]){__VA_ARGS__, NULL})

static bool apply_word(const char *word, struct pms_graph_style *style)
{
    int shape = FIND_WORD(word, "graph", "fractal", "flat", "folded", "none");
    int order = FIND_WORD(word, "caller", "callee");
    int key = FIND_WORD(word, "function", "address", "srcline");
    int value = FIND_WORD(word, "percent", "period", "count");
    if (shape >= 0)
        style->shape = (enum pms_graph_shape)shape;
    else if (order >= 0)
        style->order = order ? PMS_ORDER_CALLEE : PMS_ORDER_CALLER;
    else if (key >= 0)
        style->by_line = key > 0;
    else if (value >= 0)
        style->value = (enum pms_graph_value)value;
    return shape >= 0 || order >= 0 || key >= 0 || value >= 0;
}

struct pms_error *pms_graph_style_parse(const char *list, struct pms_graph_style *style)
{
    PMS_SCOPED(pms_arena_release) struct pms_arena arena = {0};
    PMS_SCOPED(pms_vector_release) struct pms_strings words = {0};
    PMS_TRY(pms_split(&arena, list, ",", &words));
    unsigned numbers = 0;
    PMS_FOR_EACH (word, &words) {
        if (apply_word(*word, style))
            continue;
        bool understood = numbers++ ? numbers == 2 && pms_parse_unsigned(*word, &style->limit)
                                    : pms_parse_real(*word, &style->threshold) &&
                                          style->threshold >= 0 && style->threshold <= 100;
        if (!understood)
            return pms_error_new(PMS_ERROR_INVALID,
                                 "cannot use '%s'; the words are graph, fractal, flat, folded or "
                                 "none;\na least percentage, then a most branches; caller or "
                                 "callee; function or srcline;\nand percent, period or count",
                                 *word);
    }
    return NULL;
}
