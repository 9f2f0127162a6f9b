#include "check.h"
#include "render/plain.h"
#include "render/table.h"

static const struct pms_table_column columns[] = {
    {"sym", "Symbol", PMS_COLUMN_NAME},
    {"samples", "Samples", PMS_COLUMN_RIGHT | PMS_COLUMN_GROUPED, 2},
    {"share", "Share", PMS_COLUMN_RIGHT | PMS_COLUMN_PERCENT, 2, .decimals = 1},
    {"hot"},
};

static struct pms_error *fill(struct pms_table *table, const void *owner, size_t row)
{
    static const char *const names[] = {"py::dedupe:/home/someone/shop/clean.py", "=世界<b>,|"};
    (void)owner;
    pms_cell_text(table, names[row]);
    pms_cell_unsigned(table, row ? 7 : 12345);
    pms_cell_real(table, row ? PMS_NO_VALUE : 0.25);
    pms_cell_bool(table, !row);
    pms_row_end(table);
    return NULL;
}

static void assert_drawn(enum pms_format format, const char *expected)
{
    PMS_SCOPED(pms_sink_release) struct pms_sink sink = {0};
    PMS_SCOPED(pms_table_release) struct pms_table table = {&sink, format, "rows"};
    assert_ok(pms_table_describe(&table, columns, PMS_LENGTH(columns)));
    assert_ok(pms_table_print(&table, 2, fill, NULL));
    assert_string_equal(pms_text_string(&sink.text), expected);
}

TEST(one_description_gives_every_form)
{
    assert_drawn(PMS_FORMAT_TEXT, "Symbol                                  Samples  Share\n"
                                  "py::dedupe:/home/someone/shop/clean.py   12,345  25.0%\n"
                                  "=世界<b>,|                                    7      -\n");
    assert_drawn(PMS_FORMAT_CSV, "sym,samples,share,hot\n"
                                 "py::dedupe:/home/someone/shop/clean.py,12345,0.25,1\n"
                                 "\"'=世界<b>,|\",7,,0\n");
    assert_drawn(
        PMS_FORMAT_JSON,
        "{\"version\": 1, \"rows\": [{\"sym\": \"py::dedupe:/home/someone/shop/clean.py\", "
        "\"samples\": 12345, \"share\": 0.25, \"hot\": true}, {\"sym\": \"=世界\\u003cb>,|\", "
        "\"samples\": 7, \"share\": null, \"hot\": false}]}\n");
    assert_drawn(PMS_FORMAT_HTML,
                 "<table class=\"rows\"><thead><tr><th>Symbol<th class=\"number\">Samples"
                 "<th class=\"number\">Share</tr></thead>\n<tbody>\n"
                 "<tr><td><code>py::dedupe:/home/someone/shop/clean.py</code></td>"
                 "<td class=\"number\">12,345</td><td class=\"number\">25.0%</td></tr>\n"
                 "<tr><td><code>=世界&#60;b&#62;,|</code></td><td class=\"number\">7</td>"
                 "<td class=\"number\">-</td></tr>\n</tbody></table>");
    assert_drawn(PMS_FORMAT_MARKDOWN,
                 "| Symbol | Samples | Share |\n|---|---:|---:|\n"
                 "| py::dedupe:/home/someone/shop/clean.py | 12,345 | 25.0% |\n"
                 "| =世界&#60;b&#62;,&#124; | 7 | - |\n");
}

static const char *draw_row(struct pms_table *table, size_t width, size_t row)
{
    table->sink->text.length = 0;
    pms_table_fit(table, width);
    assert_ok(fill(table, NULL, row));
    return pms_text_string(&table->sink->text);
}

TEST(any_row_can_be_drawn_at_any_width_after_one_measuring)
{
    PMS_SCOPED(pms_sink_release) struct pms_sink sink = {.terminal = true, .fd = -1};
    PMS_SCOPED(pms_table_release) struct pms_table table = {&sink};
    assert_ok(pms_table_describe(&table, columns, PMS_LENGTH(columns)));
    assert_ok(pms_table_measure(&table, 2, fill, NULL));
    assert_string_equal(draw_row(&table, 40, 1), "=世界<b>,|                      7      -\n");
    assert_string_equal(draw_row(&table, 40, 0), "py::dedupe:.../clean.py    12,345  25.0%\n");
    const char *whole = "py::dedupe:/home/someone/shop/clean.py   12,345  25.0%\n";
    assert_string_equal(draw_row(&table, 54, 0), whole);
    sink.terminal = false;
    assert_string_equal(draw_row(&table, 40, 0), whole);
}

static struct pms_error *fill_wide(struct pms_table *table, const void *owner, size_t row)
{
    (void)owner;
    pms_cell_lead(table, "└ ");
    pms_cell_text(table, "row");
    for (size_t i = 0; i < 2; i++)
        pms_cell_unsigned(table, row + i);
    pms_row_end(table);
    return NULL;
}

TEST(columns_that_do_not_fit_go_on_below)
{
    static const struct pms_table_column wide[] = {
        {.title = "name"}, {NULL, "a", 0, 1, 60}, {NULL, "b", 0, 1, 60}};
    PMS_SCOPED(pms_sink_release) struct pms_sink sink = {0};
    PMS_SCOPED(pms_table_release) struct pms_table table = {&sink, .in_blocks = true};
    assert_ok(pms_table_describe(&table, wide, PMS_LENGTH(wide)));
    assert_ok(pms_table_print(&table, 1, fill_wide, NULL));
    assert_string_equal(pms_text_string(&sink.text), "name  a\n└ row 0\n\nname  b\n└ row 1\n");
}

TEST(long_cells_break_wrap_and_fold)
{
    static const struct pms_table_column flowing[] = {
        {NULL, "", PMS_COLUMN_BREAKS, 0, 4},
        {NULL, "", PMS_COLUMN_WRAPS, 1},
        {NULL, "", PMS_COLUMN_WRAPS, 1},
        {NULL, "", PMS_COLUMN_JOINED, 1},
    };
    static const char *const rows[][4] = {{"longer", "a", "b", "c"},
                                          {"a", "123456789", "#", "stays"},
                                          {"a", "1234567890123456789012345", "", "b"}};
    PMS_SCOPED(pms_sink_release) struct pms_sink sink = {.terminal = true, .fd = -1};
    PMS_SCOPED(pms_table_release) struct pms_table table = {&sink, .hang = 2};
    assert_ok(pms_table_describe(&table, flowing, PMS_LENGTH(flowing)));
    pms_table_fit(&table, 20);
    for (size_t row = 0; row < PMS_LENGTH(rows); row++) {
        for (size_t i = 0; i < 4; i++)
            pms_cell_text(&table, rows[row][i]);
        pms_row_end(&table);
    }
    assert_string_equal(pms_text_string(&sink.text), "longer\n     a b c\n"
                                                     "a    123456789\n   # stays\n"
                                                     "a\n   12345678901234567\n  89012345  b\n");
}

TEST(any_odd_byte_in_any_place_is_seen)
{
    for (size_t length = 1; length <= 20; length++) {
        for (size_t at = 0; at < 256 * length; at++) {
            char text[20];
            unsigned byte = at % 256;
            memset(text, at % 3 ? ' ' : '~', length);
            text[at / 256] = (char)byte;
            assert_int_equal(pms_is_plain(text, length, ','),
                             byte >= ' ' && byte <= '~' && byte != ',' && byte != '"');
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(one_description_gives_every_form),
        cmocka_unit_test(any_row_can_be_drawn_at_any_width_after_one_measuring),
        cmocka_unit_test(columns_that_do_not_fit_go_on_below),
        cmocka_unit_test(long_cells_break_wrap_and_fold),
        cmocka_unit_test(any_odd_byte_in_any_place_is_seen),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
