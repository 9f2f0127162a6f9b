#include "check.h"
#include "render/shorten.h"
#include "render/width.h"

static const struct {
    const char *name, *function;
    size_t width;
    const char *shortened;
} names[] = {
    {"[.] py::slow_dedupe:/home/someone/projects/shop/backend/services/orders/clean.py",
     "slow_dedupe", 48, "[.] py::slow_dedupe:.../services/orders/clean.py"},
    {"py::Parser.parse.<locals>.<listcomp>:/usr/lib/python3.12/site-packages/x/parse.py",
     "<listcomp>", 52, "py::Parser.parse.<locals>.<listcomp>:.../x/parse.py"},
    {"py::load:/Users/a b/My Documents/very long folder name/another long one/tool.py", "load", 24,
     "py::load:... one/tool.py"},
    {"java.lang.String com.example.shop.orders.OrderService.renderInvoice(com.example.Order, int)",
     "renderInvoice", 44, "...orders.OrderService.renderInvoice(...)"},
    {"Lorg/springframework/beans/factory/support/AbstractBeanFactory;::doGetBean", "doGetBean", 40,
     ".../AbstractBeanFactory;::doGetBean"},
    {"github.com/prometheus/prometheus/tsdb/chunkenc.(*xorIterator).readValue.func1", "readValue",
     44, ".../chunkenc.(*xorIterator).readValue.func1"},
    {"<alloc::vec::Vec<T,A> as alloc::vec::spec_extend::SpecExtend<T,I>>::spec_extend",
     "spec_extend", 40, "<alloc::vec::Vec<T...<T,I>>::spec_extend"},
    {"tokio::runtime::scheduler::multi_thread::worker::Context::run_task::{{closure}}", "run_task",
     44, "...worker::Context::run_task::{{closure}}"},
    {"std::map<int, std::string, std::less<int> >::find", "find", 30, "std::map<...>::find"},
    {"(anonymous namespace)::storage::detail::PageCache::evict(unsigned long, bool) const", "evict",
     40, "...detail::PageCache::evict(...) const"},
    {"boost::multiprecision::backends::cpp_int_backend<0u, 0u>::operator<<=", "operator<<=", 40,
     "...cpp_int_backend<...>::operator<<="},
    {"JS:*processItems /srv/app/node_modules/@scope/package/dist/lib/items.js:120:17",
     "processItems", 44, "JS:*processItems .../lib/items.js:120:17"},
    {"engine::physics::solver::Island::solve (inlined)", "solve", 30, "...Island::solve (inlined)"},
    {"a_function_with_a_very_long_name_and_no_package.constprop.0", "", 31,
     "a_function_wit...ge.constprop.0"},
    {"/usr/lib/x86_64-linux-gnu/gdk-pixbuf-2.0/loaders/libpixbufloader-svg.so", "", 40,
     ".../loaders/libpixbufloader-svg.so"},
    {"py::集計する:/home/利用者/仕事/在庫管理/集計.py", "集計する", 30, "py::集計する:.../集計.py"},
};

static const char *shorten(struct pms_text *text, const char *name, size_t width)
{
    text->length = 0;
    pms_text_printf(text, "a/line/before %s", name);
    pms_shorten_name(text, strlen("a/line/before "), width);
    assert_true(pms_starts_with(pms_text_string(text), "a/line/before "));
    assert_in_range(pms_text_width(text, strlen("a/line/before ")), 0, width);
    return text->bytes + strlen("a/line/before ");
}

TEST(paths_and_packages_go_first)
{
    PMS_SCOPED(pms_text_release) struct pms_text text = {0};
    for (size_t i = 0; i < PMS_LENGTH(names); i++)
        assert_string_equal(shorten(&text, names[i].name, names[i].width), names[i].shortened);
}

TEST(the_function_stays_at_every_width_that_can_hold_it)
{
    PMS_SCOPED(pms_text_release) struct pms_text text = {0};
    for (size_t i = 0; i < PMS_LENGTH(names); i++) {
        for (size_t width = 26; width < 100; width++) {
            const char *shortened = shorten(&text, names[i].name, width);
            if (!strstr(shortened, names[i].function))
                fail_msg("%s lacks %s", shortened, names[i].function);
        }
    }
}

TEST(any_name_fits_and_keeps_its_characters_whole)
{
    static const char *const pieces[] = {
        "a", "name", "::", ":",  ".", "/",   " ", "<", ">",        "(",    ")",   "[",
        "]", "{",    "}",  "界", "é", "+0x", "1", "-", "operator", "[.] ", "...", "\xcc\x81"};
    PMS_SCOPED(pms_text_release) struct pms_text name = {0};
    PMS_SCOPED(pms_text_release) struct pms_text text = {0};
    uint64_t seed = 1;
    for (int round = 0; round < 50000; round++) {
        name.length = 0;
        for (uint64_t count = random_below(&seed, 30); count--;)
            pms_text_add(&name, pieces[random_below(&seed, PMS_LENGTH(pieces))]);
        size_t width = random_below(&seed, 40);
        const char *shortened = shorten(&text, pms_text_string(&name), width);
        if (pms_text_width(&name, 0) <= width)
            assert_string_equal(shortened, name.bytes);
        for (const unsigned char *at = (const unsigned char *)shortened; *at; at++) {
            assert_int_not_equal(*at & 0xc0, 0x80);
            for (int more = (*at >= 0xc0) + (*at >= 0xe0); more--;)
                assert_int_equal(*++at & 0xc0, 0x80);
        }
    }
}

TEST(wide_characters_take_two_columns_and_accents_none)
{
    PMS_SCOPED(pms_text_release) struct pms_text text = {0};
    pms_text_add(&text, "a long plain start, then né and █");
    assert_int_equal(pms_text_width(&text, 2), 31);
    pms_text_add(&text, "世界🔥e\xcc\x81");
    assert_int_equal(pms_text_width(&text, 2), 38);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(paths_and_packages_go_first),
        cmocka_unit_test(the_function_stays_at_every_width_that_can_hold_it),
        cmocka_unit_test(any_name_fits_and_keeps_its_characters_whole),
        cmocka_unit_test(wide_characters_take_two_columns_and_accents_none),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
