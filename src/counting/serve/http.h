/* Serves one document at /metrics, to clients that may be slow, many or malformed. */
#pragma once

#include <event2/event.h>

#include "counting/serve/replies.h"

/* Beyond this many connections, each new one displaces the oldest. */
#define PMS_MAX_CONNECTIONS 256

struct pms_http;

/* `address` is HOST:PORT or [HOST]:PORT. Without a host it is loopback; port 0 picks a free one. */
PMS_MUST_USE struct pms_error *pms_http_open(struct event_base *loop, const char *address,
                                             pms_reply_writer *document, void *owner,
                                             struct pms_http **http);

/* Appends the address that it listens on. */
void pms_http_address(const struct pms_http *http, struct pms_text *out);

/* Frees the memory that is kept for the next reply. */
void pms_http_trim(struct pms_http *http);

void pms_http_free(struct pms_http *http);
