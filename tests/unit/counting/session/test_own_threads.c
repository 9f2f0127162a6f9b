#include "check.h"

#include <pmuscope.h>
#include <pthread.h>
#include <stdatomic.h>
#include <sys/resource.h>

enum { MOST_THREADS = 400, WRITES = 10, STACK = 1 << 18 };

/* Each of the crowd's threads writes `watched` so many times, once the gate has closed. */
struct crowd {
    pthread_t starter, threads[MOST_THREADS];
    atomic_size_t count;
    atomic_bool complete;
    int gate[2];
    _Atomic uint64_t watched;
};

static void *work(void *argument)
{
    struct crowd *crowd = argument;
    char byte;
    if (read(crowd->gate[0], &byte, 1) == 0)
        for (uint64_t i = 0; i < WRITES; i++)
            atomic_store_explicit(&crowd->watched, i, memory_order_relaxed);
    return NULL;
}

static void *start_threads(void *argument)
{
    struct crowd *crowd = argument;
    pthread_attr_t small;
    pthread_attr_init(&small);
    pthread_attr_setstacksize(&small, STACK);
    while (crowd->count < MOST_THREADS && !crowd->complete &&
           pthread_create(&crowd->threads[crowd->count], &small, work, crowd) == 0) {
        crowd->count++;
        usleep(300);
    }
    pthread_attr_destroy(&small);
    return NULL;
}

static void gather(struct crowd *crowd, size_t least)
{
    assert_int_equal(pipe(crowd->gate), 0);
    assert_int_equal(pthread_create(&crowd->starter, NULL, start_threads, crowd), 0);
    while (crowd->count < least)
        usleep(100);
}

static void let_work(struct crowd *crowd)
{
    crowd->complete = true;
    pthread_join(crowd->starter, NULL);
    close(crowd->gate[1]);
    for (size_t i = 0; i < crowd->count; i++)
        pthread_join(crowd->threads[i], NULL);
    close(crowd->gate[0]);
}

struct watch {
    struct pms_context *context;
    struct pms_request *request;
    struct pms_session *session;
};

static struct pms_error *attach_to_self(struct watch *watch, const char *events)
{
    char self[16];
    snprintf(self, sizeof(self), "%d", getpid());
    assert_ok(pms_context_open(NULL, &watch->context));
    assert_ok(pms_request_new(watch->context, &watch->request));
    assert_ok(pms_request_add_events(watch->request, events));
    return pms_session_open(watch->request,
                            &(struct pms_target){sizeof(struct pms_target), .processes = self},
                            &watch->session);
}

static void release(struct watch *watch)
{
    pms_session_free(watch->session);
    pms_request_free(watch->request);
    pms_context_free(watch->context);
}

TEST(a_program_that_is_starting_threads_counts_each_once)
{
    struct crowd crowd = {0};
    struct watch watch = {0};
    char event[64];
    snprintf(event, sizeof(event), "mem:%p/8:w:u", (void *)&crowd.watched);
    gather(&crowd, 50);
    assert_ok(attach_to_self(&watch, event));
    assert_ok(pms_session_start(watch.session));
    let_work(&crowd);
    const struct pms_result *result;
    assert_ok(pms_session_read(watch.session, &result));
    assert_int_equal(pms_result_count(result, 0)->raw, WRITES * crowd.count);
    release(&watch);
}

TEST(the_limit_on_descriptors_is_named_and_left_alone)
{
    struct crowd crowd = {0};
    struct watch watch = {0};
    struct rlimit before, after;
    getrlimit(RLIMIT_NOFILE, &before);
    setrlimit(RLIMIT_NOFILE, &(struct rlimit){40, before.rlim_max});
    gather(&crowd, 50);
    struct pms_error *error = attach_to_self(&watch, "page-faults:u");
    getrlimit(RLIMIT_NOFILE, &after);
    setrlimit(RLIMIT_NOFILE, &before);
    let_work(&crowd);
    assert_fails(error, "descriptor limit of 40");
    assert_int_equal(after.rlim_cur, 40);
    release(&watch);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_program_that_is_starting_threads_counts_each_once),
        cmocka_unit_test(the_limit_on_descriptors_is_named_and_left_alone),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
