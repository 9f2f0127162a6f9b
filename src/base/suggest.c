#include "base/suggest.h"

#include <ctype.h>

static bool alike(char a, char b)
{
    return tolower((unsigned char)a) == tolower((unsigned char)b);
}

/* Insertions, deletions, replacements and swaps of neighbours each cost one. */
static size_t edit_distance(const char *a, size_t a_length, const char *b, size_t b_length)
{
    size_t rows[3][PMS_LONGEST_SUGGESTION + 1];
    for (size_t j = 0; j <= b_length; j++)
        rows[0][j] = j;
    for (size_t i = 1; i <= a_length; i++) {
        size_t *row = rows[i % 3], *above = rows[(i + 2) % 3], *two_above = rows[(i + 1) % 3];
        row[0] = i;
        for (size_t j = 1; j <= b_length; j++) {
            size_t cost = PMS_MIN(above[j], row[j - 1]) + 1;
            cost = PMS_MIN(cost, above[j - 1] + !alike(a[i - 1], b[j - 1]));
            if (i > 1 && j > 1 && alike(a[i - 1], b[j - 2]) && alike(a[i - 2], b[j - 1]))
                cost = PMS_MIN(cost, two_above[j - 2] + 1);
            row[j] = cost;
        }
    }
    return rows[a_length % 3][b_length];
}

void pms_suggestion_offer(struct pms_suggestion *suggestion, const char *name)
{
    size_t typed_length = strlen(suggestion->typed), length = strlen(name);
    size_t too_far = suggestion->best[0] ? suggestion->distance : PMS_MIN(typed_length / 4, 3) + 2;
    if (length > PMS_LONGEST_SUGGESTION ||
        PMS_MAX(length, typed_length) - PMS_MIN(length, typed_length) >= too_far)
        return;
    size_t distance = edit_distance(suggestion->typed, typed_length, name, length);
    if (distance < too_far) {
        memcpy(suggestion->best, name, length + 1);
        suggestion->distance = distance;
    }
}
