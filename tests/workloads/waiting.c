/*
 * Programs that wait in known ways. Each prints, as JSON, the microseconds that its own timers give
 * its functions, summed over its threads.
 *
 *     waiting server | states | polls | pool | stuck | phases
 *     waiting switches | requests | naps COUNT MICROSECONDS
 */
#include <poll.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/select.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define STEP __attribute__((noinline)) static void
#define TIMED(step)                                                                                \
    do {                                                                                           \
        long start = now();                                                                        \
        step();                                                                                    \
        account(#step, now() - start);                                                             \
    } while (0)

enum { MOST_STEPS = 8, POOL = 200, POLL_MS = 300, MILLISECOND = 1000 };

static struct {
    const char *_Atomic name;
    atomic_long time;
} steps[MOST_STEPS];
static pthread_mutex_t table = PTHREAD_MUTEX_INITIALIZER;
static volatile long sink;
static int there[2], back[2];
static long turns, turn_length;

static long now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * 1000000000 + time.tv_nsec;
}

static void account(const char *name, long time)
{
    int step = 0;
    for (const char *known = NULL;
         !atomic_compare_exchange_strong(&steps[step].name, &known, name) &&
         strcmp(known, name) != 0;
         known = NULL)
        step++;
    steps[step].time += time;
}

/* Time that the kernel or another program takes does not count, so it makes this last longer. */
static inline __attribute__((always_inline)) void spin(long microseconds)
{
    for (long left = microseconds * 1000, last = now(), time; left > 0; last = time) {
        for (int i = 0; i < 200; i++)
            sink++;
        time = now();
        left -= time - last < 2000 ? time - last : 1;
    }
}

static pthread_t start(void *(*function)(void *))
{
    pthread_t thread;
    if (pthread_create(&thread, NULL, function, NULL) != 0)
        exit(1);
    return thread;
}

static void run_threads(void *(*function)(void *), int count)
{
    pthread_t threads[4];
    for (int i = 0; i < count; i++)
        threads[i] = start(function);
    for (int i = 0; i < count; i++)
        pthread_join(threads[i], NULL);
}

STEP compute(void)
{
    for (long i = 0; i < 20000000; i++)
        sink++; /* the hottest line */
}

STEP take_lock(void)
{
    sink = pthread_mutex_lock(&table);
}

STEP ask_backend(void)
{
    sink = usleep(60 * MILLISECOND);
}

STEP release_lock(void)
{
    sink = pthread_mutex_unlock(&table);
}

static void *serve(void *unused)
{
    for (int round = 0; round < 3; round++) {
        TIMED(compute);
        TIMED(take_lock);
        TIMED(ask_backend);
        release_lock();
    }
    return unused;
}

STEP read_pipe(void)
{
    sink = read(there[0], &(char){0}, 1);
}

STEP read_socket(void)
{
    sink = read(back[0], &(char){0}, 1);
}

STEP await_child(void)
{
    sink = wait(NULL);
}

static void wait_in_each_state(void)
{
    socketpair(AF_UNIX, SOCK_STREAM, 0, back);
    if (!fork()) {
        usleep(150 * MILLISECOND);
        sink = write(there[1], "", 1);
        usleep(150 * MILLISECOND);
        sink = write(back[1], "", 1);
        usleep(150 * MILLISECOND);
        _exit(0);
    }
    TIMED(read_pipe);
    TIMED(read_socket);
    TIMED(await_child);
    TIMED(ask_backend);
}

STEP poll_pipe(void)
{
    sink = poll(&(struct pollfd){there[0], POLLIN}, 1, POLL_MS);
}

STEP poll_nothing(void)
{
    sink = poll(NULL, 0, POLL_MS);
}

STEP select_socket(void)
{
    fd_set set = {0};
    FD_SET(back[0], &set);
    sink = select(back[0] + 1, &set, NULL, NULL, &(struct timeval){0, (long)POLL_MS * MILLISECOND});
}

STEP epoll_pipe(void)
{
    struct epoll_event event = {EPOLLIN};
    int set = epoll_create1(0);
    epoll_ctl(set, EPOLL_CTL_ADD, there[0], &event);
    sink = epoll_wait(set, &event, 1, POLL_MS);
}

static void poll_each_kind(void)
{
    socketpair(AF_UNIX, SOCK_STREAM, 0, back);
    TIMED(poll_pipe);
    TIMED(select_socket);
    TIMED(poll_nothing);
    TIMED(epoll_pipe);
}

static atomic_int started;

static void *await_work(void *unused)
{
    started++;
    read_pipe();
    return unused;
}

/* It rests for most of the run, however long it took to start. */
static void keep_pool(void)
{
    long begin = now();
    for (int i = 0; i < POOL; i++)
        start(await_work);
    while (started < POOL)
        TIMED(ask_backend);
    long end = now() + 2 * (now() - begin);
    for (int i = 0; i < 10 || now() < end; i++)
        TIMED(ask_backend);
}

static void *poll_backend(void *unused)
{
    for (;;)
        ask_backend();
    return unused;
}

static void *share_work(void *unused)
{
    compute();
    return unused;
}

STEP work_alone(void)
{
    spin(100 * MILLISECOND);
}

STEP await_answer(void)
{
    sink = write(there[1], "", 1) + read(back[0], &(char){0}, 1);
}

static void *answer(void *unused)
{
    for (long turn = 0; turn < turns; turn++) {
        read_pipe();
        spin(turn_length);
        sink = write(back[1], "", 1);
    }
    return unused;
}

STEP take_turns(void)
{
    sink = pipe(back);
    pthread_t other = start(answer);
    for (long turn = 0; turn < turns; turn++) {
        spin(turn_length);
        await_answer();
    }
    pthread_join(other, NULL);
}

STEP parse_request(void)
{
    spin(turn_length / 4);
}

STEP run_query(void)
{
    spin(turn_length / 2);
}

STEP write_answer(void)
{
    spin(turn_length / 4);
}

static void *serve_request(void *unused)
{
    TIMED(parse_request);
    TIMED(run_query);
    TIMED(write_answer);
    return unused;
}

STEP take_nap(void)
{
    sink = usleep((useconds_t)turn_length);
}

static void *nap(void *unused)
{
    TIMED(take_nap);
    return unused;
}

STEP serve_requests(void)
{
    for (long turn = 0; turn < turns; turn++)
        run_threads(serve_request, 1);
}

int main(int count, char **arguments)
{
    const char *way = count > 1 ? arguments[1] : "";
    turns = count == 4 ? strtol(arguments[2], NULL, 10) : 0;
    turn_length = count == 4 ? strtol(arguments[3], NULL, 10) : 0;
    sink = pipe(there);
    if (strcmp(way, "server") == 0) {
        run_threads(serve, 3);
    } else if (strcmp(way, "states") == 0) {
        wait_in_each_state();
    } else if (strcmp(way, "polls") == 0) {
        poll_each_kind();
    } else if (strcmp(way, "pool") == 0) {
        keep_pool();
    } else if (strcmp(way, "stuck") == 0) {
        start(poll_backend);
        puts("ready");
        fflush(stdout);
        read_pipe();
    } else if (strcmp(way, "phases") == 0) {
        TIMED(work_alone);
        run_threads(share_work, 2);
    } else if (strcmp(way, "requests") == 0) {
        TIMED(serve_requests);
    } else if (strcmp(way, "naps") == 0) {
        while (turns--)
            run_threads(nap, 1);
    } else if (strcmp(way, "switches") == 0) {
        turns /= 2;
        TIMED(take_turns);
        for (int i = 0; i < 6; i++)
            TIMED(ask_backend);
    }
    for (int step = 0; steps[step].name; step++)
        printf("%s\"%s\": %ld", step ? ", " : "{", steps[step].name, steps[step].time / 1000);
    puts("}");
}
