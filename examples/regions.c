/*
 * Named regions on two threads.   cc -pthread regions.c $(pkg-config --cflags --libs pmuscope)
 * Choose other events with:       pmuscope stat --regions -e cycles,branch-misses -- ./a.out
 */
#include <pmuscope.h>
#include <pthread.h>
#include <stdlib.h>

enum { COUNT = 100000, ROUNDS = 3 };

static int compare(const void *a, const void *b)
{
    return *(const int *)a - *(const int *)b;
}

static void *work(void *regions)
{
    int *numbers = malloc(COUNT * sizeof(int));
    for (int round = 0; numbers && round < ROUNDS; round++) {
        pms_region_begin(regions, "round");
        pms_region_begin(regions, "fill");
        for (int i = 0; i < COUNT; i++)
            numbers[i] = i * 7919 % 10007;
        pms_region_end(regions, "fill");
        pms_region_begin(regions, "sort");
        qsort(numbers, COUNT, sizeof(int), compare);
        pms_region_end(regions, "sort");
        pms_region_end(regions, "round");
    }
    free(numbers);
    return NULL;
}

int main(void)
{
    struct pms_regions *regions;
    struct pms_error *error = pms_regions_open("task-clock,page-faults,instructions", &regions);
    if (!error) {
        pthread_t other;
        int failed = pthread_create(&other, NULL, work, regions);
        work(regions);
        if (!failed)
            pthread_join(other, NULL);
        error = pms_regions_print(regions, PMS_PRINT_TEXT, stdout);
        pms_regions_close(regions);
    }
    if (error)
        fprintf(stderr, "%s\n", pms_error_message(error));
    pms_error_free(error);
    return error != NULL;
}
