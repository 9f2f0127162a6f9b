/*
 * A small runtime. It puts two functions at one address in turn, each of which calls spin() without
 * a frame pointer, and describes them in a jitdump file. With an argument, a child generates the
 * second.
 */
#include <fcntl.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

/* push %rbp; xor %ebp,%ebp; call *%rdi; pop %rbp; ret */
static const uint8_t code[] = {0x55, 0x31, 0xed, 0xff, 0xd7, 0x5d, 0xc3};

/* clang-format off */
static const uint8_t eh_frame[] = {
    20, 0, 0, 0, 0, 0, 0, 0, 1, 'z', 'R', 0, 1, 0x78, 16, 1, 0x1b, 0x0c, 7, 8, 0x90, 1, 0, 0,
    28, 0, 0, 0, 28, 0, 0, 0, 0xd8, 0xff, 0xff, 0xff, sizeof(code), 0, 0, 0, 0,
    0x41, 0x0e, 16, 0x86, 2, 0x45, 0x0e, 8, 0, 0, 0, 0, 0, 0, 0,
};
/* clang-format on */

static FILE *dump;
static volatile long total;

static uint64_t nanoseconds(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

static void put(const void *bytes, size_t size)
{
    fwrite(bytes, 1, size, dump);
}

#define PUT(type, ...) put((type[]){__VA_ARGS__}, sizeof((type[]){__VA_ARGS__}))

static void begin_record(uint32_t kind, size_t size)
{
    PUT(uint32_t, kind, 16 + size);
    PUT(uint64_t, nanoseconds(CLOCK_MONOTONIC));
}

static void open_dump(void)
{
    char name[32];
    snprintf(name, sizeof(name), "jit-%d.dump", getpid());
    dump = fopen(name, "w+");
    PUT(uint32_t, 0x4a695444, 1, 40, 62, 0, getpid());
    PUT(uint64_t, 0, 0);
    fflush(dump);
    (void)!mmap(NULL, 4096, PROT_READ | PROT_EXEC, MAP_PRIVATE, fileno(dump), 0);
}

static void describe(uint64_t address, const char *name, uint32_t line)
{
    begin_record(2, 32 + sizeof("source.toy"));
    PUT(uint64_t, address, 1, address);
    PUT(uint32_t, line, 0);
    put("source.toy", sizeof("source.toy"));
    begin_record(4, 24 + sizeof(eh_frame));
    PUT(uint64_t, sizeof(eh_frame), 0, sizeof(eh_frame));
    put(eh_frame, sizeof(eh_frame));
    begin_record(0, 40 + strlen(name) + 1 + sizeof(code));
    PUT(uint32_t, getpid(), getpid());
    PUT(uint64_t, address, address, sizeof(code), line);
    put(name, strlen(name) + 1);
    put(code, sizeof(code));
    fflush(dump);
}

#define SPIN(name)                                                                                 \
    __attribute__((noinline)) static void name(void)                                               \
    {                                                                                              \
        uint64_t end = nanoseconds(CLOCK_THREAD_CPUTIME_ID) + 100000000;                           \
        while (nanoseconds(CLOCK_THREAD_CPUTIME_ID) < end)                                         \
            for (int i = 0; i < 100000; i++)                                                       \
                total += __LINE__;                                                                 \
    }
SPIN(spin_first)
SPIN(spin_second)

int main(int argc, __attribute__((unused)) char **argv)
{
    void *page =
        mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    void (*generated)(void (*)(void)) = memcpy(page, code, sizeof(code));
    open_dump();
    describe((uintptr_t)page, "first", 11);
    generated(spin_first);
    if (argc > 1 && fork())
        return wait(NULL) < 0;
    if (argc > 1)
        open_dump();
    describe((uintptr_t)page, "second", 22);
    generated(spin_second);
    return 0;
}
