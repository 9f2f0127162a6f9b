/* One hot loop, inlined into busy() in two pieces, beside a long function that nothing calls. */
static volatile long total;

#define TEN(statement)                                                                             \
    statement statement statement statement statement statement statement statement statement      \
        statement

static inline __attribute__((always_inline)) void only_in_unused(volatile int *place)
{
    TEN(TEN(*place += 0x1003; *place ^= 0x1005; *place -= 0x1007; *place |= 0x1009;))
}

void unused(volatile int *place);
void unused(volatile int *place)
{
    *place = 1;
    only_in_unused(place);
    only_in_unused(place);
}

__attribute__((noinline, cold)) static void rare(void)
{
    total = 0;
}

static inline __attribute__((always_inline)) void folded_in(long count)
{
    for (long i = 0; i < count; i++) {        /* hot */
        total += i;                           /* hot */
        if (__builtin_expect(i == -count, 0)) /* hot */
            rare();
    }
}

__attribute__((noinline)) static void busy(long count)
{
    folded_in(count);
    total++;
}

int main(int argc, __attribute__((unused)) char **argv)
{
    busy(60000000L * argc);
    return 0;
}
