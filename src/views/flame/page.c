/* The flame graph's page: its markup, and the data that flame.js draws. */
#include "render/page.h"
#include "render/json.h"
#include "render/shorten.h"
#include "views/flame/flame.h"

static const char style[] =
#include "flame.css.h"
    ;
static const char markup[] =
#include "flame.html.h"
    ;
static const char script[] =
#include "flame.js.h"
    ;

enum column { LABEL, DEPTH, SAMPLES, PERIOD, BEFORE };

static uint64_t cell_of(const struct pms_call_node *node, enum column column)
{
    /* The page's label 0 is the root's. */
    const uint64_t cells[] = {node->depth ? node->label + 1 : 0, node->depth, node->own.samples,
                              node->own.period, node->baseline.period};
    return cells[column];
}

static struct pms_error *add_graph(struct pms_json *json, const struct pms_flame *flame,
                                   size_t event, struct pms_sink *sink)
{
    static const char *const columns[] = {"label", "depth", "samples", "period", "before"};
    PMS_SCOPED(pms_call_tree_release) struct pms_call_tree tree = {0};
    PMS_TRY(pms_flame_tree(flame, event, &tree));
    pms_json_begin_object(json, NULL);
    pms_json_string(json, "event", flame->events.items[event].name);
    for (enum column column = LABEL; column <= (flame->compared ? BEFORE : PERIOD); column++) {
        pms_json_begin_array(json, columns[column]);
        PMS_FOR_EACH (node, &tree.nodes) {
            pms_json_unsigned(json, NULL, cell_of(node, column));
            PMS_TRY(pms_sink_drain(sink));
        }
        pms_json_end_array(json);
    }
    pms_json_end_object(json);
    return NULL;
}

/* For a frame too narrow for its name: a short form, split before the function, or else null. */
static void add_captions(struct pms_json *json, const struct pms_flame *flame)
{
    PMS_SCOPED(pms_text_release) struct pms_text caption = {0};
    pms_json_begin_array(json, "captions");
    pms_json_null(json, NULL);
    PMS_FOR_EACH (label, &flame->ranked) {
        caption.length = 0;
        pms_text_add(&caption, label->bytes);
        size_t whole = caption.length, function = pms_abbreviate_name(&caption, 0);
        if (caption.failed || (caption.length == whole && !function)) {
            pms_json_null(json, NULL);
            continue;
        }
        pms_json_begin_array(json, NULL);
        pms_json_string(json, NULL, pms_text_string(&caption) + function);
        caption.length = function;
        pms_json_string(json, NULL, pms_text_string(&caption));
        pms_json_end_array(json);
    }
    pms_json_end_array(json);
    json->out->failed |= caption.failed;
}

static void add_labels(struct pms_json *json, const struct pms_flame *flame)
{
    static const char *const kinds[] = {[PMS_KIND_THREAD] = "thread",
                                        [PMS_KIND_USER] = "user",
                                        [PMS_KIND_KERNEL] = "kernel",
                                        [PMS_KIND_INLINED] = "inlined"};
    pms_json_begin_array(json, "names");
    pms_json_string(json, NULL, "all");
    PMS_FOR_EACH (label, &flame->ranked)
        pms_json_string(json, NULL, label->bytes);
    pms_json_end_array(json);
    pms_json_begin_array(json, "kinds");
    pms_json_string(json, NULL, kinds[PMS_KIND_THREAD]);
    PMS_FOR_EACH (label, &flame->ranked)
        pms_json_string(json, NULL, kinds[(unsigned char)label->bytes[label->size - 1]]);
    pms_json_end_array(json);
}

struct pms_error *pms_flame_page(const struct pms_flame *flame, const struct pms_indexes *events,
                                 const char *title, struct pms_sink *sink)
{
    pms_page_begin(&sink->text, title, style);
    pms_text_add(&sink->text, markup);
    pms_text_add(&sink->text, "<script type=\"application/json\" id=\"data\">");
    struct pms_json json = pms_json_begin_document(&sink->text);
    add_labels(&json, flame);
    add_captions(&json, flame);
    pms_json_begin_array(&json, "graphs");
    PMS_FOR_EACH (event, events)
        PMS_TRY(add_graph(&json, flame, *event, sink));
    pms_json_end_array(&json);
    pms_json_end_document(&json);
    pms_text_add(&sink->text, "</script>\n");
    pms_page_end(&sink->text, script);
    return NULL;
}
