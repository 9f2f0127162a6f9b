/*
 * Runs a copy of a function, which its JIT map calls "generated". With "containers" it does so in a
 * /tmp of its own, after a crowd of processes in another; else in a child that has given up root.
 */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/mount.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum { CODE_SIZE = 128, CROWD = 300, NOBODY = 65534, UNTIL_NOTICED = 600000 };

static void spin(void)
{
    for (volatile int i = 0; i < 1000000; i++) {
    }
}

static char *generate(void)
{
    char *code = mmap(NULL, CODE_SIZE, PROT_READ | PROT_WRITE | PROT_EXEC,
                      MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (code == MAP_FAILED)
        exit(1);
    memcpy(code, (void *)spin, CODE_SIZE);
    __builtin___clear_cache(code, code + CODE_SIZE);
    return code;
}

static void run_generated(void)
{
    char path[64], *code = generate();
    snprintf(path, sizeof(path), "/tmp/perf-%d.map", getpid());
    FILE *map = fopen(path, "w");
    if (!map)
        exit(1);
    fprintf(map, "%p %x generated\n", (void *)code, CODE_SIZE);
    fclose(map);
    for (clock_t start = clock(); clock() - start < CLOCKS_PER_SEC / 5;)
        ((void (*)(void))code)();
    usleep(UNTIL_NOTICED);
}

static void enter_container(void)
{
    if (unshare(CLONE_NEWNS) || mount("", "/", "", MS_REC | MS_PRIVATE, NULL) ||
        mount("", "/tmp", "tmpfs", 0, NULL))
        exit(1);
}

static void gather_crowd(void)
{
    enter_container();
    generate();
    for (int i = 0; i < CROWD; i++) {
        if (!fork()) {
            usleep(UNTIL_NOTICED);
            _exit(0);
        }
    }
    while (wait(NULL) > 0) {
    }
}

int main(int count, char **words)
{
    int containers = count > 1 && strcmp(words[1], "containers") == 0, status;
    if (containers)
        gather_crowd();
    else
        generate();
    if (fork())
        return wait(&status) < 0 || status;
    usleep(UNTIL_NOTICED);
    if (containers)
        enter_container();
    else if (setuid(NOBODY))
        return 1;
    run_generated();
}
