#include "views/wall/summary.h"

#include "sampling/stream/runtimes.h"

/* A thread that also worked is idle if that is this many times less than its rest, and than the
 * busiest thread's work. */
enum { NEGLIGIBLE_WORK = 20 };

struct pms_error *pms_wall_summary_new(struct pms_stream *stream, struct pms_wall_summary **made)
{
    struct pms_wall_summary *summary = *made = PMS_NEED(calloc(1, sizeof(*summary)));
    summary->stream = stream;
    summary->own_code.tables = summary->own_inlined.tables = pms_stream_tables(stream);
    return NULL;
}

static void release_table(struct pms_wall_table *table)
{
    PMS_FOR_EACH (row, &table->rows)
        pms_vector_release(&row->wakers);
    pms_vector_release(&table->rows);
    pms_intern_release(&table->keys);
}

void pms_wall_summary_free(struct pms_wall_summary *summary)
{
    if (!summary)
        return;
    release_table(&summary->running);
    release_table(&summary->waiting);
    release_table(&summary->wakers);
    release_table(&summary->idle);
    pms_vector_release(&summary->own_code);
    pms_own_inlined_release(&summary->own_inlined);
    pms_vector_release(&summary->by_thread);
    pms_vector_release(&summary->names);
    pms_map_release(&summary->known_wakers);
    pms_intern_release(&summary->generated_names);
    pms_vector_release(&summary->first_so_named);
    free(summary);
}

static struct pms_error *count(struct pms_wall_table *table, struct pms_wall_key key, uint64_t time,
                               size_t *index)
{
    PMS_TRY(pms_vector_reserve(&table->rows, 1));
    PMS_TRY(pms_intern_add(&table->keys, &key, sizeof(key), index));
    if (*index == table->rows.count)
        table->rows.items[table->rows.count++] = (struct pms_wall_row){key};
    table->rows.items[*index].time += time;
    table->rows.items[*index].count++;
    return NULL;
}

/* A runtime compiles a function several times, and anew in each process. All of that is one row. */
static struct pms_error *find_function(struct pms_wall_summary *summary,
                                       struct pms_call_stack stack, uint32_t depth,
                                       struct pms_wall_function *found)
{
    const struct pms_stream_tables *tables = summary->own_code.tables;
    if (depth >= stack.depth)
        return NULL;
    struct pms_location at = tables->locations.items[stack.frames[depth]];
    *found = (struct pms_wall_function){at.function, at.dso};
    const char *name = tables->functions.items[at.function].name;
    if (!name || !pms_dso_is_generated(&tables->dsos.items[at.dso]))
        return NULL;
    size_t index;
    PMS_TRY(pms_intern_add(&summary->generated_names, name, strlen(name), &index));
    if (index == summary->first_so_named.count)
        PMS_TRY(pms_vector_push(&summary->first_so_named, *found));
    *found = summary->first_so_named.items[index];
    return NULL;
}

struct pms_error *pms_wall_add_inlined(struct pms_wall_summary *summary, uint32_t location,
                                       struct pms_wall_function *functions, size_t *count)
{
    struct pms_inlined_pair pair;
    PMS_TRY(pms_own_inlined_find(&summary->own_inlined, location, &pair));
    for (size_t i = 0; i < PMS_LENGTH(pair.names) && pair.names[i]; i++)
        functions[(*count)++] = (struct pms_wall_function){.inlined = pair.names[i]};
    return NULL;
}

/* The function that waits, and its caller, may have been inlined into the frames on the stack. */
static struct pms_error *prefer_inlined(struct pms_wall_summary *summary,
                                        struct pms_call_stack stack, struct pms_own_frames own,
                                        struct pms_wall_key *key)
{
    struct pms_wall_function found[4] = {0};
    size_t count = 0;
    for (uint32_t depth = 0; !own.generated && depth < stack.depth && count < 2; depth++) {
        PMS_TRY(pms_wall_add_inlined(summary, stack.frames[depth], found, &count));
        if (own.found && (depth == own.innermost || depth == own.caller))
            found[count++] = depth == own.innermost ? key->function : key->caller;
    }
    if (found[0].inlined || found[1].inlined) {
        key->function = found[0];
        key->caller = found[1];
    }
    return NULL;
}

static bool is_named(const struct pms_stream_tables *tables, uint32_t location)
{
    struct pms_location at = tables->locations.items[location];
    const struct pms_function *function = &tables->functions.items[at.function];
    return function->name && !tables->dsos.items[at.dso].kernel &&
           !(function->symbol && function->symbol->stripped);
}

static enum pms_wall_cause find_cause(const struct pms_stream_tables *tables,
                                      struct pms_call_stack stack, struct pms_own_frames own)
{
    const char *object =
        tables->dsos.items[tables->locations.items[stack.frames[own.innermost]].dso].name;
    if (pms_starts_with(object, "libgomp") || pms_starts_with(object, "libomp"))
        return PMS_WAITS_IN_OPENMP;
    for (uint32_t depth = 0; own.generated && depth < own.innermost; depth++) {
        const char *name =
            tables->functions.items[tables->locations.items[stack.frames[depth]].function].name;
        if (name && pms_starts_with(name, "take_gil"))
            return PMS_WAITS_FOR_GIL;
    }
    return PMS_WAITS_BY_ITSELF;
}

static struct pms_error *count_waker(struct pms_wall_summary *summary, struct pms_wall_key key,
                                     const struct pms_sample *sample)
{
    size_t row;
    key.caller = (struct pms_wall_function){0};
    key.waker_comm = sample->waker->comm;
    key.waker_stack = sample->waker->stack;
    PMS_TRY(count(&summary->wakers, key, sample->wall_ns, &row));
    uint64_t pair = (uint64_t)row << 32 | (uint32_t)sample->waker->tid;
    if (pms_map_get(&summary->known_wakers, pair) != PMS_NONE)
        return NULL;
    PMS_TRY(pms_map_put(&summary->known_wakers, pair, 0));
    return pms_vector_push(&summary->wakers.rows.items[row].wakers, sample->waker->tid);
}

static struct pms_error *count_name(struct pms_wall_summary *summary,
                                    const struct pms_sample *sample)
{
    if (sample->comm >= summary->names.count)
        PMS_TRY(pms_vector_resize(&summary->names, (size_t)sample->comm + 1));
    struct pms_wall_name *name = &summary->names.items[sample->comm];
    *name = (struct pms_wall_name){sample->comm, name->ran + sample->wall_ns,
                                   name->is_program || sample->tid == sample->pid};
    return NULL;
}

/* What looks like a wait for work may be one that matters, so its place is kept. */
static struct pms_error *count_idle(struct pms_wall_summary *summary,
                                    const struct pms_sample *sample)
{
    if (sample->state != PMS_STATE_LOCK)
        return NULL;
    struct pms_call_stack stack = pms_stream_whole_stack(summary->stream);
    struct pms_own_frames own;
    struct pms_wall_key key = {0};
    size_t row;
    PMS_TRY(pms_own_frames_find(&summary->own_code, stack, &own));
    PMS_TRY(find_function(summary, stack, own.innermost, &key.function));
    PMS_TRY(prefer_inlined(summary, stack, own, &key));
    key.caller = (struct pms_wall_function){0};
    return count(&summary->idle, key, sample->wall_ns, &row);
}

struct pms_error *pms_wall_summary_add(struct pms_wall_summary *summary,
                                       const struct pms_sample *sample)
{
    if (!sample->wall_ns)
        return NULL;
    if (sample->thread >= summary->by_thread.count)
        PMS_TRY(pms_vector_resize(&summary->by_thread, (size_t)sample->thread + 1));
    struct pms_wall_thread *thread = &summary->by_thread.items[sample->thread];
    *(sample->idle ? &thread->idled : &thread->worked) += sample->wall_ns;
    *(sample->idle ? &summary->idle_time : &summary->total) += sample->wall_ns;
    if (sample->idle)
        return count_idle(summary, sample);
    summary->by_state[sample->state] += sample->wall_ns;
    struct pms_wall_key key = {sample->state};
    size_t row;
    /* Where a thread happened to lose its CPU says nothing of why, so one row has all of that. */
    if (sample->state == PMS_STATE_RUNNABLE)
        return count(&summary->waiting, key, sample->wall_ns, &row);
    bool runs = sample->state == PMS_STATE_RUNNING;
    if (runs)
        PMS_TRY(count_name(summary, sample));

    struct pms_call_stack stack = pms_stream_whole_stack(summary->stream);
    struct pms_own_frames own;
    PMS_TRY(pms_own_frames_find(&summary->own_code, stack, &own));
    /* In a stripped program, the call that it made says more than its address. */
    if (own.innermost && !is_named(summary->own_code.tables, stack.frames[own.innermost]) &&
        is_named(summary->own_code.tables, stack.frames[own.innermost - 1]))
        own = (struct pms_own_frames){own.innermost - 1, own.innermost, .found = true};
    PMS_TRY(
        find_function(summary, stack, runs && !own.generated ? 0 : own.innermost, &key.function));
    if (sample->state == PMS_STATE_LOCK)
        key.cause = find_cause(summary->own_code.tables, stack, own);
    if (key.cause == PMS_WAITS_IN_OPENMP)
        return count(&summary->waiting, (struct pms_wall_key){key.state, .cause = key.cause},
                     sample->wall_ns, &row);
    if (!runs) {
        PMS_TRY(find_function(summary, stack, key.cause ? own.innermost : own.caller, &key.caller));
        PMS_TRY(prefer_inlined(summary, stack, own, &key));
    }
    PMS_TRY(count(runs ? &summary->running : &summary->waiting, key, sample->wall_ns, &row));
    return sample->waker ? count_waker(summary, key, sample) : NULL;
}

static int longest_first(const void *left, const void *right)
{
    const struct pms_wall_row *a = left, *b = right;
    return PMS_COMPARE(b->time, a->time) ?: memcmp(&a->key, &b->key, sizeof(a->key));
}

static int busiest_first(const void *left, const void *right)
{
    const struct pms_wall_name *a = left, *b = right;
    return PMS_COMPARE(b->ran, a->ran) ?: PMS_COMPARE(a->comm, b->comm);
}

void pms_wall_summary_finish(struct pms_wall_summary *summary)
{
    uint64_t most = 0;
    PMS_FOR_EACH (thread, &summary->by_thread)
        most = PMS_MAX(most, thread->worked);
    PMS_FOR_EACH (thread, &summary->by_thread) {
        bool works = thread->worked > PMS_MIN(thread->idled, most) / NEGLIGIBLE_WORK;
        summary->threads += works;
        summary->idle_threads += !works && thread->idled;
        summary->rest_of_workers += works ? thread->idled : 0;
    }
    pms_vector_sort(&summary->names, busiest_first);
    pms_vector_sort(&summary->running.rows, longest_first);
    pms_vector_sort(&summary->waiting.rows, longest_first);
    pms_vector_sort(&summary->wakers.rows, longest_first);
    pms_vector_sort(&summary->idle.rows, longest_first);
}
