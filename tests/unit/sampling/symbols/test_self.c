/* Symbols, members and call chains of this very program, whose truth the compiler knows. */
#include "check.h"

#include <dlfcn.h>
#include <execinfo.h>
#include <fcntl.h>
#include <link.h>
#include <signal.h>
#include <ucontext.h>

#include "sampling/symbols/symbols.h"
#include "sampling/symbols/unwind.h"

#define KEPT __attribute__((noinline, used))

static struct pms_symbols *symbols;

struct place {
    uint64_t address;
    struct pms_mapping mapping;
};

static int find_mapping(struct dl_phdr_info *file, __attribute__((unused)) size_t size,
                        void *context)
{
    struct place *place = context;
    for (size_t i = 0; i < file->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &file->dlpi_phdr[i];
        uint64_t start = file->dlpi_addr + segment->p_vaddr;
        if (segment->p_type == PT_LOAD && place->address - start < segment->p_memsz) {
            const char *path = !*file->dlpi_name              ? "/proc/self/exe"
                               : strchr(file->dlpi_name, '/') ? file->dlpi_name
                                                              : "[vdso]";
            place->mapping =
                (struct pms_mapping){path, start, segment->p_offset, .executable = true};
            return 1;
        }
    }
    return 0;
}

static struct pms_object *locate(__attribute__((unused)) void *context, uint64_t address,
                                 uint64_t *shift)
{
    struct place place = {address};
    struct pms_object *object = NULL;
    if (dl_iterate_phdr(find_mapping, &place))
        assert_ok(pms_symbols_object(symbols, &place.mapping, &object, shift));
    return object;
}

static const char *function_at(uint64_t address)
{
    uint64_t shift;
    struct pms_object *object = locate(NULL, address, &shift);
    const struct pms_symbol *symbol;
    assert_ok(pms_object_symbol(object, address - shift, &symbol));
    return symbol ? symbol->name : "none";
}

TEST(functions_are_named_in_the_program_and_its_libraries)
{
    assert_string_equal(function_at((uintptr_t)find_mapping + 1), "find_mapping");
    assert_string_equal(function_at((uintptr_t)dlsym(RTLD_DEFAULT, "_cmocka_run_group_tests")),
                        "_cmocka_run_group_tests");
}

TEST(another_build_is_not_used_and_the_user_is_told)
{
    struct place place = {(uintptr_t)find_mapping};
    dl_iterate_phdr(find_mapping, &place);
    place.mapping.build_id = pms_build_id_from("another build", 13);
    struct pms_object *object;
    const struct pms_symbol *symbol;
    uint64_t shift;
    assert_ok(pms_symbols_object(symbols, &place.mapping, &object, &shift));
    assert_ok(pms_object_symbol(object, place.address - shift, &symbol));
    assert_null(symbol);
    assert_true(pms_object_is_absent(object));
    PMS_SCOPED(pms_text_release) struct pms_text reason = {0};
    pms_object_explain_absence(object, &reason);
    assert_non_null(strstr(pms_text_string(&reason), "has changed"));
}

__attribute__((used)) static struct {
    char tag;
    struct {
        long misses;
        union {
            int hits;
            char bytes[8];
        };
    } slots[3][5];
    unsigned low : 9, high : 7;
} statistics;

static void assert_member(const void *address, const char *path, size_t size)
{
    uint64_t shift, into;
    struct pms_object *object = locate(NULL, (uintptr_t)find_mapping, &shift);
    const struct pms_symbol *variable;
    struct pms_data_member member;
    assert_ok(pms_object_variable(object, shift, (uintptr_t)address, &variable, &into));
    assert_string_equal(variable->name, "statistics");
    assert_int_equal(into, (const char *)address - (const char *)&statistics);
    assert_ok(pms_object_member(object, variable, into, &member));
    assert_string_equal(member.path, path);
    assert_int_equal(member.size, size);
    assert_in_range(into, member.offset, member.offset + size - 1);
}

TEST(members_are_named_in_uninitialised_data)
{
    assert_member(&statistics.tag, ".tag", 1);
    assert_member(&statistics.tag + 1, "", sizeof(statistics));
    assert_member(&statistics.slots[2][3].misses, ".slots[2][3].misses", sizeof(long));
    assert_member(&statistics.slots[0][4].bytes[1], ".slots[0][4].hits", sizeof(int));
    assert_member(&statistics.slots[0][4].bytes[6], ".slots[0][4].bytes[6]", 1);
    assert_member(&statistics.slots + 1, ".low", 2);
}

static KEPT uint64_t own_return_address(void)
{
    __asm__ volatile("");
    return (uintptr_t)__builtin_return_address(0);
}

static inline __attribute__((always_inline)) uint64_t inlined(unsigned *line)
{
    return *line = __LINE__, own_return_address();
}

TEST(inlined_frames_come_with_their_lines)
{
    unsigned inner_line, outer_line = __LINE__ + 1;
    uint64_t address = inlined(&inner_line) - 1, shift;
    struct pms_object *object = locate(NULL, address, &shift);
    struct pms_source_frames source;
    assert_ok(pms_object_source(object, address - shift, &source));
    assert_int_equal(source.count, 2);
    assert_string_equal(source.items[0].function, "inlined");
    assert_int_equal(source.items[0].line, inner_line);
    assert_string_equal(source.items[1].function, __func__);
    assert_int_equal(source.items[1].line, outer_line);
    assert_true(pms_ends_with(source.items[1].file, "test_self.c"));
}

/* What a sample would hold, and what the compiler's own unwinder saw at the same moment. */
static struct {
    uint64_t registers[64], mask;
    char stack[1 << 17];
    size_t stack_size;
    void *truth[64];
    int depth;
} captured;

static KEPT void capture(__attribute__((unused)) int signal_number)
{
    ucontext_t context;
    getcontext(&context);
#if defined(__x86_64__)
    const greg_t *saved = context.uc_mcontext.gregs;
    const uint64_t values[] = {saved[REG_RBX], saved[REG_RBP], saved[REG_RSP], saved[REG_RIP]};
    uint64_t stack_pointer = values[2];
    captured.mask = 0x1c2;
#else
    const mcontext_t *saved = &context.uc_mcontext;
    const uint64_t values[] = {saved->regs[29], saved->regs[30], saved->sp, saved->regs[30]};
    uint64_t stack_pointer = values[2];
    captured.mask = UINT64_C(15) << 29;
#endif
    memcpy(captured.registers, values, sizeof(values));
    /* The kernel copies it, and stops where the stack ends. */
    PMS_CLOSED int memory = open("/proc/self/mem", O_RDONLY);
    captured.stack_size =
        (size_t)pread(memory, captured.stack, sizeof(captured.stack), (off_t)stack_pointer);
    captured.depth = backtrace(captured.truth, PMS_LENGTH(captured.truth));
}

static KEPT int compare_and_capture(const void *a, const void *b)
{
    capture(0);
    return a < b;
}

static struct pms_error *find_rule(void *context, uint64_t address, bool in_call,
                                   const struct pms_frame_rule **rule)
{
    uint64_t shift;
    struct pms_object *object = locate(context, address, &shift);
    *rule = NULL;
    return object ? pms_object_frame_rule(object, address - shift, in_call, rule) : NULL;
}

static size_t unwind(uint64_t *chain, size_t stack_size)
{
    struct pms_unwind_input input = {pms_architecture_named(NULL),
                                     captured.mask,
                                     captured.registers,
                                     captured.stack,
                                     stack_size,
                                     find_rule};
    struct pms_unwound unwound = {chain, PMS_UNWIND_DEPTH};
    assert_ok(pms_unwind(&input, &unwound));
    assert_int_equal(unwound.whole, pms_equal(function_at(chain[unwound.count - 1]), "_start"));
    return unwound.count;
}

TEST(unwinding_through_the_c_library_agrees_with_backtrace)
{
    uint64_t chain[PMS_UNWIND_DEPTH];
    qsort(chain, 2, sizeof(*chain), compare_and_capture);
    size_t count = unwind(chain, captured.stack_size);
    assert_string_equal(function_at(chain[0]), "capture");
    assert_string_equal(function_at(chain[count - 1]), "_start");
    assert_in_range(count, captured.depth - 1, captured.depth); /* a sanitizer adds a frame */
    for (size_t back = 1; back < count; back++)
        assert_int_equal(chain[count - back] + 1, (uintptr_t)captured.truth[captured.depth - back]);
}

TEST(a_short_stack_copy_gives_the_start_of_the_chain)
{
    uint64_t whole[PMS_UNWIND_DEPTH], part[PMS_UNWIND_DEPTH];
    capture(0);
    size_t whole_count = unwind(whole, captured.stack_size);
    assert_int_equal(unwind(part, 0), 1);
    for (size_t size = 0; size < captured.stack_size; size += 149) {
        size_t count = unwind(part, size);
        assert_in_range(count, 1, whole_count);
        assert_memory_equal(part, whole, count * sizeof(*part));
    }
}

TEST(unwinding_passes_through_a_signal_handler)
{
    uint64_t chain[PMS_UNWIND_DEPTH];
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = capture}, NULL);
    raise(SIGUSR1);
    assert_string_equal(function_at(chain[unwind(chain, captured.stack_size) - 1]), "_start");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(functions_are_named_in_the_program_and_its_libraries),
        cmocka_unit_test(another_build_is_not_used_and_the_user_is_told),
        cmocka_unit_test(members_are_named_in_uninitialised_data),
        cmocka_unit_test(inlined_frames_come_with_their_lines),
        cmocka_unit_test(unwinding_through_the_c_library_agrees_with_backtrace),
        cmocka_unit_test(a_short_stack_copy_gives_the_start_of_the_chain),
        cmocka_unit_test(unwinding_passes_through_a_signal_handler),
    };
    unsetenv("DEBUGINFOD_URLS");
    if (pms_symbols_new(NULL, &symbols))
        return 1;
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    pms_symbols_free(symbols);
    return failures;
}
