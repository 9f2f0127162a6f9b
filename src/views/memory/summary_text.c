/* `mem report` for people. */
#include "views/memory/columns.h"
#include "views/memory/summary.h"

enum { COUNT_WIDTH = 12, SHARE_WIDTH = 8, MEAN_WIDTH = 9, LATENCY_WIDTH = 6, LEVEL_WIDTH = 12 };

struct printer {
    const struct pms_memory_summary *summary;
    const struct pms_memory_style *style;
    struct pms_sink *sink;
    struct pms_text *out, *scratch;
};

static void print_latencies(struct pms_text *out, const struct pms_latencies *latencies)
{
    pms_column_number(out, pms_ratio(latencies->sum, latencies->count), 1, MEAN_WIDTH);
    pms_column_number(out, pms_latencies_percentile(latencies, 50), 0, LATENCY_WIDTH);
    pms_column_number(out, pms_latencies_percentile(latencies, 90), 0, LATENCY_WIDTH);
    pms_column_number(out, pms_latencies_percentile(latencies, 99), 0, LATENCY_WIDTH);
}

static void print_levels(const struct printer *printer, enum pms_memory_operation operation)
{
    const struct pms_operation_sums *sums = &printer->summary->totals.of[operation];
    struct pms_text *out = printer->out;
    if (!sums->samples)
        return;
    pms_heading(printer->sink, operation == PMS_LOADS ? "Loads by level" : "Stores by level");
    pms_text_printf(out, "%42s  %25s  %25s\n", "Share of    ", "Cache latency",
                    "Instruction latency");
    pms_text_add(out, "  Level            Samples samples latency     mean   p50   p90   p99"
                      "     mean   p50   p90   p99\n");
    for (size_t level = 0; level <= PMS_LEVEL_COUNT; level++) {
        const struct pms_level_latencies *latencies = &printer->summary->levels[operation][level];
        bool all = level == PMS_LEVEL_COUNT;
        uint64_t samples = all ? sums->samples : sums->by_level[level];
        if (!samples)
            continue;
        pms_column_text(out, all ? "all" : pms_memory_level_name(level), LEVEL_WIDTH);
        pms_column_number(out, (double)samples, 0, COUNT_WIDTH);
        pms_column_percent(out, pms_ratio(samples, sums->samples), SHARE_WIDTH);
        pms_column_percent(out, pms_ratio(latencies->cache.sum, sums->latency), SHARE_WIDTH);
        print_latencies(out, &latencies->cache);
        print_latencies(out, &latencies->instruction);
        pms_text_char(out, '\n');
    }
}

static struct pms_error *name_code(const struct printer *printer, uint32_t location)
{
    return pms_code_text(printer->summary->tables, location, printer->style, printer->scratch);
}

static void name_data(const struct printer *printer, const struct pms_data_region *region)
{
    static const char *const units[] = {"bytes", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
    pms_data_region_text(printer->summary->tables, region, printer->scratch);
    double size = (double)(region->end - region->start);
    size_t unit = 0;
    for (; size >= 1024; unit++)
        size /= 1024;
    if (size <= 0)
        return;
    pms_text_add(printer->scratch, " (");
    pms_text_fixed(printer->scratch, size, size < 10 && size != (double)(int)size);
    pms_text_printf(printer->scratch, " %s)", units[unit]);
}

static void print_rest(const struct printer *printer, size_t count)
{
    if (count > printer->style->rows)
        pms_text_printf(printer->out, "  and %zu more; see --top\n", count - printer->style->rows);
}

static struct pms_error *print_rows(const struct printer *printer, bool code)
{
    const struct pms_memory_summary *summary = printer->summary;
    const struct pms_memory_rows *rows = code ? &summary->code : &summary->data;
    struct pms_text *out = printer->out;
    const char *latency = summary->costed == PMS_LOADS ? "load latency" : "store latency";
    pms_text_printf(printer->scratch, "Worst %s, by %s", code ? "code" : "data",
                    summary->timed ? latency : "samples");
    pms_heading(printer->sink, pms_text_hand_over(printer->scratch, out));
    pms_text_printf(out, "   Share       Loads      Stores     Mean  Mostly        %s\n",
                    code ? "Function (worst line)" : "Variable or mapping");
    for (size_t i = 0; i < PMS_MIN(rows->count, printer->style->rows); i++) {
        const struct pms_memory_row *row = &rows->items[i];
        pms_column_percent(out, pms_ratio(row->cost, summary->cost), SHARE_WIDTH);
        pms_column_number(out, (double)row->accesses.of[PMS_LOADS].samples, 0, COUNT_WIDTH);
        pms_column_number(out, (double)row->accesses.of[PMS_STORES].samples, 0, COUNT_WIDTH);
        pms_column_number(out, pms_mean_latency(&row->accesses.of[summary->costed]), 1, MEAN_WIDTH);
        pms_column_text(out, pms_memory_level_name(pms_memory_row_level(summary, row)),
                        LEVEL_WIDTH);
        if (code)
            PMS_TRY(name_code(printer, row->location));
        else
            name_data(printer, &row->region);
        pms_column_last(out, printer->scratch, printer->style->whole_names);
        PMS_TRY(pms_sink_drain(printer->sink));
    }
    print_rest(printer, rows->count);
    return NULL;
}

static struct pms_error *print_blocked(const struct printer *printer, enum pms_block_cause cause)
{
    const struct pms_memory_summary *summary = printer->summary;
    const struct pms_blocked_list *list = &summary->blocked[cause];
    struct pms_text *out = printer->out, *scratch = printer->scratch;
    bool by_data = cause == PMS_BLOCKED_BY_DATA;
    uint64_t total = by_data ? summary->totals.blocked_by_data : summary->totals.blocked_by_address;
    if (!total)
        return NULL;
    pms_text_printf(scratch, "Loads blocked by %s:", by_data ? "data" : "address");
    pms_column_number(scratch, (double)total, 0, 0);
    pms_text_char(scratch, ',');
    pms_column_percent(scratch, pms_ratio(total, summary->totals.of[PMS_LOADS].samples), 0);
    pms_text_add(scratch, " of loads");
    pms_heading(printer->sink, pms_text_hand_over(scratch, out));
    pms_text_add(scratch, pms_block_explanation(cause));
    pms_paragraph(out, scratch, 2);
    pms_text_add(out, "       Loads    Cache   Instr.  Data                      Code\n");
    for (size_t i = 0; i < PMS_MIN(list->count, printer->style->rows); i++) {
        const struct pms_blocked_loads *loads = &list->items[i];
        pms_column_number(out, (double)loads->samples, 0, COUNT_WIDTH);
        pms_column_number(out, pms_measured_mean(loads->cache_latency, loads->samples), 1,
                          MEAN_WIDTH);
        pms_column_number(out, pms_measured_mean(loads->instruction_latency, loads->samples), 1,
                          MEAN_WIDTH);
        pms_data_region_text(summary->tables, &loads->region, scratch);
        pms_column_text(out, pms_text_hand_over(scratch, out), 2 * LEVEL_WIDTH);
        PMS_TRY(name_code(printer, loads->location));
        pms_column_last(out, scratch, printer->style->whole_names);
    }
    print_rest(printer, list->count);
    return NULL;
}

struct pms_error *pms_memory_summary_text(const struct pms_memory_summary *summary,
                                          const struct pms_memory_style *style,
                                          struct pms_sink *sink)
{
    PMS_SCOPED(pms_text_release) struct pms_text scratch = {0};
    const struct printer printer = {summary, style, sink, &sink->text, &scratch};
    const struct pms_accesses *totals = &summary->totals;
    pms_text_add(&scratch, "Sampled ");
    pms_counted(&scratch, totals->of[PMS_LOADS].samples, "load");
    pms_text_add(&scratch, " and ");
    pms_counted(&scratch, totals->of[PMS_STORES].samples, "store");
    pms_text_char(&scratch, ':');
    pms_column_number(&scratch, (double)totals->locked, 0, 0);
    pms_text_add(&scratch, " locked,");
    pms_column_number(&scratch, (double)totals->tlb_misses, 0, 0);
    pms_text_add(&scratch, " missed the TLB. Latencies are in cycles.");
    pms_paragraph(&sink->text, &scratch, 0);
    if (!pms_accesses_count(totals))
        return NULL;
    print_levels(&printer, PMS_LOADS);
    print_levels(&printer, PMS_STORES);
    PMS_TRY(print_rows(&printer, true));
    PMS_TRY(print_rows(&printer, false));
    PMS_TRY(print_blocked(&printer, PMS_BLOCKED_BY_DATA));
    return print_blocked(&printer, PMS_BLOCKED_BY_ADDRESS);
}
