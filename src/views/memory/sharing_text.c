/* `c2c report` for people. */
#include <inttypes.h>

#include "views/memory/columns.h"
#include "views/memory/sharing_print.h"

enum { TOTAL_WIDTH = 14, NARROWEST_COLUMN = 7, WIDEST_THREADS = 15, NODES_WIDTH = 5, INDENT = 4 };

void pms_sharing_totals(const struct pms_sharing *sharing,
                        struct pms_total totals[PMS_SHARING_TOTALS])
{
    const struct pms_accesses *sums = &sharing->totals;
    const uint64_t *loads = sums->of[PMS_LOADS].by_level;
    const struct pms_total all[PMS_SHARING_TOTALS] = {
        {"Loads", sums->of[PMS_LOADS].samples},
        {"Stores", sums->of[PMS_STORES].samples},
        {"Local HITM", loads[PMS_LEVEL_LOCAL_HITM]},
        {"Remote HITM", loads[PMS_LEVEL_REMOTE_HITM]},
        {"Local DRAM", loads[PMS_LEVEL_LOCAL_DRAM]},
        {"Remote DRAM", loads[PMS_LEVEL_REMOTE_DRAM]},
        {"Blocked by data", sums->blocked_by_data},
        {"Blocked by address", sums->blocked_by_address},
        {"Locked", sums->locked},
        {"Peer snoops", loads[PMS_LEVEL_LOCAL_PEER] + loads[PMS_LEVEL_REMOTE_PEER]},
    };
    memcpy(totals, all, sizeof(all));
}

void pms_sharing_overview(const struct pms_sharing *sharing, size_t shown, struct pms_text *out)
{
    if (sharing->options.ranking == PMS_RANK_WRITERS)
        pms_text_add(out, "No sample found its line in another core's cache (HITM), so lines are "
                          "judged by the threads that write and read them. ");
    if (!sharing->lines.count) {
        pms_text_add(out, "No cache line is contended.");
        return;
    }
    pms_counted(out, sharing->lines.count, "contended line");
    pms_text_printf(out, " of %u bytes, by %s", sharing->options.line_size,
                    pms_ranking_name(sharing));
    if (shown && shown < sharing->lines.count)
        pms_text_printf(out, "; the worst %zu follow, and --top or --show-all gives more", shown);
    pms_text_char(out, '.');
}

void pms_line_title(const struct pms_sharing *sharing, const struct pms_line *line,
                    struct pms_text *out)
{
    const char *verdict = pms_sharing_name(line->verdict);
    const char *variable = sharing->tables->functions.items[line->region.variable].name;
    pms_text_printf(out, "%s, line 0x%" PRIx64 ": %s sharing",
                    variable ? variable : sharing->tables->dsos.items[line->region.dso].name,
                    line->address, verdict ? verdict : "unknown");
}

void pms_line_overview(const struct pms_sharing *sharing, const struct pms_line *line,
                       struct pms_text *out)
{
    const struct pms_operation_sums *loads = &line->accesses.of[PMS_LOADS];
    const struct pms_line_users *users = &line->users;
    pms_text_fixed(out, 100 * pms_ratio(line->score, sharing->score), 1);
    pms_text_printf(out, "%% of all %s. ", pms_ranking_name(sharing));
    pms_counted(out, loads->samples, "load");
    if (pms_accesses_hitm(&line->accesses)) {
        pms_text_add(out, " (");
        pms_text_grouped(out, (double)loads->by_level[PMS_LEVEL_LOCAL_HITM], 0);
        pms_text_add(out, " local and ");
        pms_text_grouped(out, (double)loads->by_level[PMS_LEVEL_REMOTE_HITM], 0);
        pms_text_add(out, " remote HITM)");
    }
    pms_text_add(out, " and ");
    pms_counted(out, line->accesses.of[PMS_STORES].samples, "store");
    pms_text_add(out, " by ");
    pms_counted(out, users->tids.count, "thread");
    pms_text_add(out, users->pids.count == 1 ? " of process " : " of processes ");
    pms_cpuset_format(users->pids, out);
    if (users->nodes.count)
        pms_text_add(out, users->nodes.count == 1 ? " on node " : " on nodes ");
    pms_cpuset_format(users->nodes, out);
    pms_text_char(out, '.');
}

void pms_line_row_code(const struct pms_sharing *sharing, const struct pms_line_row *row,
                       struct pms_text *out)
{
    if (sharing->options.coalesce & PMS_COALESCE_ADDRESS && row->code.function)
        pms_text_printf(out, "0x%" PRIx64 " ", row->code.offset);
    pms_code_name_text(&row->code, out);
    pms_text_add(out, row->other_code ? " and others" : "");
}

/* The list where it fits, and else its length. */
static void print_ids(struct pms_text *out, struct pms_cpuset ids, const char *unit, size_t width,
                      struct pms_text *scratch)
{
    pms_cpuset_format(ids, scratch);
    if (scratch->length > width) {
        scratch->length = 0;
        pms_text_printf(scratch, "(%zu%s)", ids.count, unit);
    }
    pms_column_text(out, ids.count ? pms_text_hand_over(scratch, out) : "-", width);
}

/* As narrow as the line's numbers allow, to leave room for the code. */
static size_t count_width(const struct pms_line *line, struct pms_text *scratch)
{
    pms_text_grouped(scratch, (double)pms_accesses_count(&line->accesses), 0);
    size_t width = PMS_MAX(scratch->length + 1, NARROWEST_COLUMN);
    scratch->length = 0;
    return width;
}

static size_t threads_width(const struct pms_line *line, struct pms_text *scratch)
{
    size_t width = NARROWEST_COLUMN;
    PMS_FOR_EACH (row, &line->rows) {
        pms_cpuset_format(row->users.tids, scratch);
        width = PMS_MAX(width, PMS_MIN(scratch->length, WIDEST_THREADS));
        scratch->length = 0;
    }
    return width;
}

static void print_rows(const struct pms_sharing *sharing, const struct pms_line *line,
                       const struct pms_memory_style *style, struct pms_text *scratch,
                       struct pms_text *out)
{
    int counts = (int)count_width(line, scratch), threads = (int)threads_width(line, scratch);
    pms_text_printf(out, "\n    Offset%*s%*s%*s Cycles  %-*s  Nodes  Code\n", counts, "Loads",
                    counts, "Stores", counts, "HITM", threads, "Threads");
    size_t field = PMS_NONE;
    PMS_FOR_EACH (row, &line->rows) {
        if (row->field != field) {
            field = row->field;
            pms_text_printf(out, "    0x%02x", line->fields.items[field].offset);
            pms_text_add(scratch, line->fields.items[field].name);
            pms_column_last(out, scratch, style->whole_names);
        }
        pms_text_repeat(out, ' ', INDENT + strlen("Offset"));
        pms_column_number(out, (double)row->accesses.of[PMS_LOADS].samples, 0, counts);
        pms_column_number(out, (double)row->accesses.of[PMS_STORES].samples, 0, counts);
        pms_column_number(out, (double)pms_accesses_hitm(&row->accesses), 0, counts);
        pms_column_number(out, pms_mean_latency(&row->accesses.of[PMS_LOADS]), 0, NARROWEST_COLUMN);
        print_ids(out, row->users.tids, " threads", threads, scratch);
        print_ids(out, row->users.nodes, "", NODES_WIDTH, scratch);
        pms_line_row_code(sharing, row, scratch);
        pms_column_last(out, scratch, style->whole_names);
    }
}

static void print_totals(const struct pms_sharing *sharing, struct pms_text *out)
{
    struct pms_total totals[PMS_SHARING_TOTALS];
    pms_sharing_totals(sharing, totals);
    for (size_t i = 0; i < PMS_SHARING_TOTALS; i++) {
        pms_text_printf(out, "%s%-18s", i % 2 ? "      " : "", totals[i].name);
        pms_column_number(out, (double)totals[i].count, 0, TOTAL_WIDTH);
        pms_text_add(out, i % 2 ? "\n" : "");
    }
    pms_text_char(out, '\n');
}

struct pms_error *pms_sharing_text(const struct pms_sharing *sharing,
                                   const struct pms_memory_style *style, struct pms_sink *sink)
{
    PMS_SCOPED(pms_text_release) struct pms_text scratch = {0};
    PMS_SCOPED(pms_line_release) struct pms_line line = {0};
    struct pms_text *out = &sink->text;
    print_totals(sharing, out);
    pms_sharing_overview(sharing, style->rows, &scratch);
    pms_paragraph(out, &scratch, 0);
    for (size_t rank = 0; rank < PMS_MIN(sharing->lines.count, style->rows); rank++) {
        PMS_TRY(pms_line_describe(&line, sharing, rank, style));
        pms_sink_style(sink, PMS_BOLD);
        pms_text_printf(out, "\n%zu.", rank + 1);
        pms_line_title(sharing, &line, &scratch);
        pms_column_last(out, &scratch, style->whole_names);
        pms_sink_style(sink, PMS_PLAIN);
        pms_line_overview(sharing, &line, &scratch);
        pms_paragraph(out, &scratch, INDENT);
        pms_sharing_advice(line.verdict, sharing->options.line_size, &scratch);
        pms_paragraph(out, &scratch, INDENT);
        print_rows(sharing, &line, style, &scratch, out);
        PMS_TRY(pms_sink_drain(sink));
    }
    return NULL;
}
