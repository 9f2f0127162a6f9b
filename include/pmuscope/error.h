/* Errors. A function that can fail returns NULL on success, or an error that the caller frees. */
#ifndef PMUSCOPE_ERROR_H
#define PMUSCOPE_ERROR_H

#define PMS_API __attribute__((visibility("default")))

#ifdef __cplusplus
extern "C" {
#endif

struct pms_error;

enum pms_error_code {
    PMS_ERROR_NO_MEMORY = 1,
    PMS_ERROR_SYSTEM,      /* a system call failed; see pms_error_errno() */
    PMS_ERROR_INVALID,     /* bad syntax, a bad value or a damaged file */
    PMS_ERROR_NOT_FOUND,   /* no such event, metric, PMU, file or process */
    PMS_ERROR_UNSUPPORTED, /* this machine cannot do it */
    PMS_ERROR_PERMISSION,  /* this user may not do it */
    PMS_ERROR_LIMIT,       /* past a documented limit of size or nesting */
};

PMS_API enum pms_error_code pms_error_code(const struct pms_error *error);

/* The cause and, where one is known, the remedy. Lives as long as the error. */
PMS_API const char *pms_error_message(const struct pms_error *error);

/* The errno behind the error, or 0. */
PMS_API int pms_error_errno(const struct pms_error *error);

/* Accepts NULL. */
PMS_API void pms_error_free(struct pms_error *error);

#ifdef __cplusplus
}
#endif

#endif
