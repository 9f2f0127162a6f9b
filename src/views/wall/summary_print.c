#include "base/clock.h"
#include "render/shorten.h"
#include "render/table.h"
#include "sampling/stream/runtimes.h"
#include "views/profile/frames.h"
#include "views/wall/summary.h"

enum {
    GAP = 2,
    TIME_WIDTH = 9,
    SHARE_WIDTH = 6,
    WIDEST_NAME = 48,
    FRAMES_OF_A_WAKER = 3,
    PROGRAMS_SHOWN = 4
};
#define LEAST_SHARE 0.001
#define LEAST_SHARE_OF_TABLE 0.01
#define LEAST_SHARE_OF_PROGRAM 0.02
#define NOTABLE_SHARE_OF_LOCKS 0.1

struct part {
    const struct pms_wall_summary *summary;
    const struct pms_wall_row *rows;
};

static void add_time(struct pms_text *out, uint64_t time)
{
    bool long_time = time >= PMS_SECOND;
    pms_text_fixed(out, (double)time / (double)(long_time ? PMS_SECOND : PMS_MILLISECOND),
                   long_time ? 2 : 1);
    pms_text_add(out, long_time ? " s" : " ms");
}

static void add_share(struct pms_text *out, uint64_t time, uint64_t whole)
{
    pms_text_fixed(out, 100.0 * (double)time / (double)whole, 1);
    pms_text_char(out, '%');
}

static void add_function(struct pms_text *out, const struct pms_wall_summary *summary,
                         struct pms_wall_function code)
{
    const struct pms_stream_tables *tables = summary->own_code.tables;
    if (code.inlined)
        pms_text_add(out, pms_intern_text(&summary->own_inlined.names, code.inlined - 1));
    else
        pms_add_code_name(out, tables->functions.items[code.function].name,
                          tables->dsos.items[code.dso].name);
}

/*
 * Runtimes end a function's name with the whole path of its file, and glibc with a version. The
 * file's own name stays if there is room.
 */
static void add_short_function(struct pms_text *out, const struct pms_wall_summary *summary,
                               struct pms_wall_function code)
{
    size_t start = out->length;
    add_function(out, summary, code);
    const char *text = pms_text_string(out), *name = text + PMS_MIN(start, strlen(text));
    const char *path = strstr(name, ":/") ?: strstr(name, " /") ?: strstr(name, " node:");
    const char *folder_end = path ? strrchr(path, '/') : NULL;
    if (strstr(name, "@GLIBC"))
        out->length = (size_t)(strchr(name, '@') - text);
    else if (path && (size_t)(path - name) + strlen(folder_end ?: path) > WIDEST_NAME)
        out->length = (size_t)(path - text);
    else if (folder_end)
        pms_text_splice(out, (size_t)(path + 1 - text), (size_t)(folder_end + 1 - text), ' ', 0);
    pms_shorten_name(out, start, WIDEST_NAME);
}

static struct pms_wall_function function_of(const struct pms_wall_summary *summary,
                                            uint32_t location)
{
    struct pms_location at = summary->own_code.tables->locations.items[location];
    return (struct pms_wall_function){at.function, at.dso};
}

static void add_states(struct pms_text *out, const struct pms_wall_summary *summary)
{
    bool shown[PMS_STATE_COUNT] = {0};
    for (const char *lead = ": ";; lead = ", ") {
        size_t next = 0;
        for (size_t state = 0; state < PMS_STATE_COUNT; state++)
            if (!shown[state] &&
                (shown[next] || summary->by_state[state] > summary->by_state[next]))
                next = state;
        if (shown[next] || !summary->total ||
            (double)summary->by_state[next] < LEAST_SHARE * (double)summary->total)
            return;
        shown[next] = true;
        pms_text_printf(out, "%s%s ", lead, pms_thread_state_name(next));
        add_share(out, summary->by_state[next], summary->total);
    }
}

/* In a build or a script, which program runs says more than any of its functions. */
static void add_programs(struct pms_text *out, const struct pms_wall_summary *summary)
{
    uint64_t running = summary->by_state[PMS_STATE_RUNNING];
    const struct pms_wall_name *names = summary->names.items;
    size_t count = 0, programs = 0;
    while (count < PMS_MIN(summary->names.count, (size_t)PROGRAMS_SHOWN) &&
           (double)names[count].ran > LEAST_SHARE_OF_PROGRAM * (double)running)
        programs += names[count++].is_program;
    for (size_t i = 0; programs > 1 && i < count; i++) {
        pms_text_printf(out, "%s%s ", i ? ", " : " Of the running time: ",
                        summary->own_code.tables->comms.items[names[i].comm]);
        add_share(out, names[i].ran, running);
    }
    pms_text_add(out, programs > 1 ? "." : "");
}

struct pms_error *pms_wall_print_states(const struct pms_wall_summary *summary,
                                        struct pms_sink *sink)
{
    if (!summary->total && !summary->idle_time)
        return NULL;
    PMS_SCOPED(pms_text_release) struct pms_text text = {0};
    pms_text_printf(&text, "%zu thread%s spent ", summary->threads, pms_plural(summary->threads));
    add_time(&text, summary->total);
    add_states(&text, summary);
    pms_text_char(&text, '.');
    add_programs(&text, summary);
    if (summary->idle_threads) {
        pms_text_printf(&text, " Set apart: %zu idle thread%s, with ", summary->idle_threads,
                        pms_plural(summary->idle_threads));
        add_time(&text, summary->idle_time - summary->rest_of_workers);
        pms_text_add(&text, " of waiting");
        const struct pms_wall_row *longest = summary->idle.rows.items;
        if (summary->idle.rows.count && longest->time > summary->idle_time / 2) {
            pms_text_add(&text, ", mostly in ");
            add_short_function(&text, summary, longest->key.function);
        }
        pms_text_char(&text, '.');
    }
    if ((double)summary->rest_of_workers > LEAST_SHARE_OF_TABLE * (double)summary->total) {
        pms_text_add(&text, summary->idle_threads ? " Also set apart: " : " Set apart: ");
        add_time(&text, summary->rest_of_workers);
        pms_text_add(&text, " in which working threads had nothing to do.");
    }
    PMS_TRY(pms_text_check(&text));
    pms_sink_paragraph(sink, pms_text_string(&text), 0);
    pms_text_char(&sink->text, '\n');
    return NULL;
}

static const struct pms_wall_row *begin_row(struct pms_table *table, const struct part *part,
                                            size_t index)
{
    const struct pms_wall_row *row = &part->rows[index];
    add_time(pms_cell_draft(table), row->time);
    pms_cell_verbatim(table);
    add_share(pms_cell_draft(table), row->time, part->summary->total);
    pms_cell_verbatim(table);
    return row;
}

static void put_function(struct pms_table *table, const struct part *part,
                         struct pms_wall_function code)
{
    add_short_function(pms_cell_draft(table), part->summary, code);
    pms_cell_drafted(table);
}

static void put_waiter(struct pms_table *table, const struct part *part,
                       const struct pms_wall_key *key)
{
    if (key->cause == PMS_WAITS_BY_ITSELF)
        put_function(table, part, key->function);
    else
        pms_cell_text(table, key->cause == PMS_WAITS_FOR_GIL ? "[waiting for the GIL]"
                                                             : "[OpenMP: a barrier, or no work]");
}

static struct pms_error *fill_running(struct pms_table *table, const void *owner, size_t index)
{
    const struct part *part = owner;
    const struct pms_wall_row *row = begin_row(table, part, index);
    const struct pms_dso *dso = &part->summary->own_code.tables->dsos.items[row->key.function.dso];
    put_function(table, part, row->key.function);
    pms_cell_text(table, pms_dso_is_generated(dso) ? "[JIT]" : dso->object ? dso->name : NULL);
    pms_row_end(table);
    return NULL;
}

static struct pms_error *fill_waiting(struct pms_table *table, const void *owner, size_t index)
{
    const struct part *part = owner;
    const struct pms_wall_row *row = begin_row(table, part, index);
    pms_cell_text(table, pms_thread_state_name(row->key.state));
    if (row->key.state == PMS_STATE_RUNNABLE)
        pms_cell_text(table, "[waiting for a CPU]");
    else
        put_waiter(table, part, &row->key);
    if (row->key.caller.function != PMS_UNKNOWN_ID || row->key.caller.inlined)
        put_function(table, part, row->key.caller);
    pms_row_end(table);
    return NULL;
}

/* The stack starts at the library's function that the program called, such as an unlock. */
static struct pms_error *fill_waker(struct pms_table *table, const void *owner, size_t index)
{
    const struct part *part = owner;
    struct pms_wall_summary *summary = (struct pms_wall_summary *)part->summary;
    const struct pms_wall_row *row = begin_row(table, part, index);
    const char *comm = summary->own_code.tables->comms.items[row->key.waker_comm];
    put_waiter(table, part, &row->key);
    if (row->wakers.count == 1)
        pms_cell_printf(table, "%s %d", comm, row->wakers.items[0]);
    else
        pms_cell_printf(table, "%s (%zu threads)", comm, row->wakers.count);
    struct pms_call_stack stack = pms_stream_stack(summary->stream, row->key.waker_stack);
    struct pms_own_frames own;
    PMS_TRY(pms_own_frames_find(&summary->own_code, stack, &own));
    uint32_t depth = own.innermost - (own.innermost && !own.generated);
    struct pms_text *draft = pms_cell_draft(table);
    for (size_t shown = 0; shown < FRAMES_OF_A_WAKER && depth < stack.depth;) {
        struct pms_wall_function here[3];
        size_t count = 0;
        if (!own.generated)
            PMS_TRY(pms_wall_add_inlined(summary, stack.frames[depth], here, &count));
        here[count++] = function_of(summary, stack.frames[depth]);
        depth = !own.generated ? depth + 1 : shown ? stack.depth : own.caller;
        for (size_t i = 0; i < count && shown < FRAMES_OF_A_WAKER; i++) {
            pms_text_add(draft, shown++ ? " < " : "");
            add_short_function(draft, summary, here[i]);
        }
    }
    pms_cell_drafted(table);
    pms_row_end(table);
    return NULL;
}

struct layout {
    const char *title;
    pms_table_filler *fill;
    struct pms_table_column columns[3];
};

static struct pms_error *print_part(const struct pms_wall_summary *summary,
                                    const struct pms_wall_table *rows, const struct layout *layout,
                                    size_t most_rows, struct pms_sink *sink)
{
    uint64_t sum = 0;
    PMS_FOR_EACH (row, &rows->rows)
        sum += row->key.state == PMS_STATE_CHILD ? 0 : row->time;
    /* A wait for a child says little, as the child's time is here too. A last row stands for it. */
    PMS_SCOPED(pms_vector_release) PMS_VECTOR(struct pms_wall_row) shown = {0};
    const struct pms_wall_row *child = NULL;
    PMS_FOR_EACH (row, &rows->rows) {
        if (shown.count + !!child == most_rows ||
            (row > rows->rows.items && (double)row->time < LEAST_SHARE_OF_TABLE * (double)sum))
            break;
        if (row->key.state == PMS_STATE_CHILD)
            child = child ?: row;
        else
            PMS_TRY(pms_vector_push(&shown, *row));
    }
    if (child)
        PMS_TRY(pms_vector_push(&shown, *child));
    if (!shown.count)
        return NULL;
    const struct pms_table_column times[] = {
        {NULL, layout->title, PMS_COLUMN_RIGHT, 0, TIME_WIDTH},
        {NULL, "Share", PMS_COLUMN_RIGHT, GAP, SHARE_WIDTH},
    };
    PMS_SCOPED(pms_table_release) struct pms_table table = {sink, .title_style = PMS_BOLD};
    PMS_TRY(pms_table_describe(&table, times, PMS_LENGTH(times)));
    for (size_t i = 0; i < PMS_LENGTH(layout->columns) && layout->columns[i].title; i++)
        PMS_TRY(pms_table_describe(&table, &layout->columns[i], 1));
    PMS_TRY(
        pms_table_print(&table, shown.count, layout->fill, &(struct part){summary, shown.items}));
    pms_text_char(&sink->text, '\n');
    return NULL;
}

#define FUNCTION_COLUMN                                                                            \
    {                                                                                              \
        NULL, "Function", PMS_COLUMN_NAME, GAP                                                     \
    }

struct pms_error *pms_wall_print_functions(const struct pms_wall_summary *summary, size_t most_rows,
                                           struct pms_sink *sink)
{
    static const struct layout running = {
        "Running", fill_running, {FUNCTION_COLUMN, {NULL, "Object", PMS_COLUMN_NAME, GAP}}};
    static const struct layout waiting = {
        "Waiting",
        fill_waiting,
        {{NULL, "State", 0, GAP}, FUNCTION_COLUMN, {NULL, "Called from", PMS_COLUMN_NAME, GAP}}};
    PMS_TRY(print_part(summary, &summary->running, &running, most_rows, sink));
    return print_part(summary, &summary->waiting, &waiting, most_rows, sink);
}

struct pms_error *pms_wall_print_wakers(const struct pms_wall_summary *summary, size_t most_rows,
                                        struct pms_sink *sink)
{
    static const struct layout wakers = {
        "Locked",
        fill_waker,
        {FUNCTION_COLUMN, {NULL, "Woken by", 0, GAP}, {NULL, "From", PMS_COLUMN_WORDS, GAP}}};
    /* Where wake-ups were only sampled, a short row may stand for most of the waits for locks. */
    double total = (double)summary->total;
    if (summary->wakers.rows.count &&
        (double)summary->wakers.rows.items[0].time < LEAST_SHARE * total &&
        (double)summary->by_state[PMS_STATE_LOCK] < NOTABLE_SHARE_OF_LOCKS * total)
        return NULL;
    return print_part(summary, &summary->wakers, &wakers, most_rows, sink);
}

static void put_json_function(struct pms_json *json, const char *key,
                              const struct pms_wall_summary *summary, struct pms_wall_function code)
{
    PMS_SCOPED(pms_text_release) struct pms_text name = {0};
    add_function(&name, summary, code);
    pms_json_string(json, key, pms_text_string(&name));
    json->out->failed |= name.failed;
}

static void put_json_waker(struct pms_json *json, const struct pms_wall_summary *summary,
                           const struct pms_wall_row *row)
{
    pms_json_begin_object(json, NULL);
    put_json_function(json, "waiter", summary, row->key.function);
    pms_json_unsigned(json, "samples", row->count);
    pms_json_unsigned(json, "period", row->time);
    pms_json_string(json, "comm", summary->own_code.tables->comms.items[row->key.waker_comm]);
    pms_json_begin_array(json, "tids");
    PMS_FOR_EACH (tid, &row->wakers)
        pms_json_unsigned(json, NULL, (uint32_t)*tid);
    pms_json_end_array(json);
    pms_json_begin_array(json, "stack");
    struct pms_call_stack stack = pms_stream_stack(summary->stream, row->key.waker_stack);
    for (uint32_t depth = 0; depth < stack.depth; depth++)
        put_json_function(json, NULL, summary, function_of(summary, stack.frames[depth]));
    pms_json_end_array(json);
    pms_json_end_object(json);
}

void pms_wall_summary_json(const struct pms_wall_summary *summary, struct pms_json *json)
{
    pms_json_begin_object(json, "states");
    for (size_t state = 0; state < PMS_STATE_COUNT; state++)
        pms_json_unsigned(json, pms_thread_state_name(state), summary->by_state[state]);
    pms_json_end_object(json);
    pms_json_unsigned(json, "idle_threads", summary->idle_threads);
    pms_json_begin_array(json, "wakers");
    PMS_FOR_EACH (row, &summary->wakers.rows)
        put_json_waker(json, summary, row);
    pms_json_end_array(json);
}
