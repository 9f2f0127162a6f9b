/*
 * usage: sampled MODE AMOUNT
 * Work whose samples have a known home. AMOUNT is in milliseconds of CPU time, or pages to touch.
 */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

#define KEPT __attribute__((noinline))

static long amount;
static volatile long sink;

static int busy(void)
{
    struct timespec used;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
    return used.tv_sec * 1000 + used.tv_nsec / 1000000 < amount;
}

static inline __attribute__((always_inline)) void count_inline(void)
{
    for (int i = 0; i < 100000; i++)
        sink += i;
}

static KEPT void spin(void)
{
    while (busy())
        count_inline();
}

static KEPT void *middle(void *result)
{
    spin();
    sink++;
    return result;
}

static KEPT void touch(void)
{
    long page = sysconf(_SC_PAGESIZE);
    char *memory =
        mmap(NULL, amount * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    madvise(memory, amount * page, MADV_NOHUGEPAGE);
    for (long i = 0; i < amount; i++)
        ((volatile char *)memory)[i * page] = 1;
}

/* The C library, its PLT stubs, the vdso and the kernel. */
static KEPT void mix(void)
{
    struct timespec now;
    while (busy()) {
        for (int i = 0; i < 1000; i++) {
            clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
            sink += strtol("12", NULL, 10) + (i % 8 ? getpagesize() : getppid());
        }
    }
}

static void run_generated_code(void)
{
#if defined(__x86_64__)
    const unsigned char loop[] = {0x48, 0xff, 0xcf, 0x75, 0xfb, 0xc3};
#else
    const unsigned loop[] = {0xf1000400, 0x54ffffe1, 0xd65f03c0};
#endif
    char *code = mmap(NULL, sizeof(loop), PROT_READ | PROT_WRITE | PROT_EXEC,
                      MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    memcpy(code, loop, sizeof(loop));
    __builtin___clear_cache(code, code + sizeof(loop));
    printf("%d %lx %zx\n", getpid(), (unsigned long)code, sizeof(loop));
    fflush(stdout);
    while (busy())
        ((void (*)(long))code)(100000);
}

int main(int argc, char **argv)
{
    if (argc != 3)
        return 2;
    amount = strtol(argv[2], NULL, 10);
    if (strcmp(argv[1], "touch") == 0) {
        touch();
    } else if (strcmp(argv[1], "mix") == 0) {
        mix();
    } else if (strcmp(argv[1], "jit") == 0) {
        run_generated_code();
    } else if (strcmp(argv[1], "threads") == 0) {
        pthread_t thread;
        pthread_create(&thread, NULL, middle, NULL);
        puts("ready");
        fflush(stdout);
        middle(NULL);
        pthread_join(thread, NULL);
    } else {
        middle(NULL);
    }
    return 0;
}
