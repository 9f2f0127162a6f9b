/* Owns the symbols and the debug information of made-up memory recordings. It is never run. */
#define LINE __attribute__((aligned(64)))

struct {
    int per_thread[16];
} false_shared LINE;

struct {
    long lock, owner, limit, unused[5];
} true_shared LINE;

struct {
    long left, gap[7], right, rest[7];
} neighbours __attribute__((aligned(128)));

long table[4096] LINE, scratch[512] LINE;

#define FUNCTION(name)                                                                             \
    long name(long *words);                                                                        \
    long name(long *words)                                                                         \
    {                                                                                              \
        long sum = __LINE__;                                                                       \
        for (int i = 0; i < 64; i++)                                                               \
            sum += words[i]++;                                                                     \
        return sum;                                                                                \
    }

FUNCTION(bump_own_counter)
FUNCTION(take_lock)
FUNCTION(scan_heap)
FUNCTION(read_table)
FUNCTION(forward_store)
FUNCTION(alias_load)

int main(void)
{
    return 0;
}
