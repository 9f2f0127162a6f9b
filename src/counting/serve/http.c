#include "counting/serve/http.h"

#include <errno.h>
#include <event2/buffer.h>
#include <event2/bufferevent.h>
#include <event2/http.h>
#include <event2/listener.h>
#include <netdb.h>
#include <netinet/tcp.h>

#include "base/parse.h"

enum { IDLE_SECONDS = 150, LARGEST_REQUEST = 16384, BACKLOG = 1024 };

struct pms_http {
    struct evhttp *server;
    int socket;
    pms_http_document *document;
    void *owner;
    struct pms_text body;
    struct bufferevent *connections[PMS_MAX_CONNECTIONS]; /* oldest first; each holds a reference */
    size_t connection_count;
};

PMS_DEFINE_OWNED(struct pms_http, pms_http_free)
PMS_DEFINE_OWNED(struct addrinfo, freeaddrinfo)

/* evhttp does not say when it is done with a connection, but it then clears the callbacks. */
static bool is_open(struct bufferevent *connection)
{
    bufferevent_event_cb on_event;
    bufferevent_getcb(connection, NULL, NULL, &on_event, NULL);
    return on_event;
}

static void make_room(struct pms_http *http)
{
    size_t kept = 0;
    for (size_t i = 0; i < http->connection_count; i++) {
        if (is_open(http->connections[i]))
            http->connections[kept++] = http->connections[i];
        else
            bufferevent_decref(http->connections[i]);
    }
    http->connection_count = kept;
    if (kept < PMS_MAX_CONNECTIONS)
        return;
    shutdown(bufferevent_getfd(http->connections[0]), SHUT_RDWR);
    bufferevent_decref(http->connections[0]);
    memmove(http->connections, http->connections + 1, --http->connection_count * sizeof(void *));
}

static struct bufferevent *accept_connection(struct event_base *loop, void *argument)
{
    struct pms_http *http = argument;
    make_room(http);
    struct bufferevent *connection = bufferevent_socket_new(loop, -1, 0);
    if (!connection)
        return NULL;
    /* A client that sends without reading must not fill our memory. */
    bufferevent_setwatermark(connection, EV_READ, 0, 2 * LARGEST_REQUEST);
    bufferevent_set_max_single_write(connection, EV_SSIZE_MAX);
    bufferevent_incref(connection);
    return http->connections[http->connection_count++] = connection;
}

static void reply(struct evhttp_request *request, int code, const char *phrase, const char *bytes,
                  size_t size)
{
    struct evkeyvalq *headers = evhttp_request_get_output_headers(request);
    bool with_body = evhttp_request_get_command(request) != EVHTTP_REQ_HEAD;
    if (evhttp_add_header(headers, "Content-Type", "text/plain; version=0.0.4; charset=utf-8") !=
            0 ||
        evhttp_add_header(headers, "X-Content-Type-Options", "nosniff") != 0 ||
        (with_body && evbuffer_add(evhttp_request_get_output_buffer(request), bytes, size) != 0))
        evhttp_send_error(request, HTTP_INTERNAL, NULL);
    else
        evhttp_send_reply(request, code, phrase, NULL);
}

static void answer(struct evhttp_request *request, void *argument)
{
    static const char signpost[] = "pmuscope serves its counts at /metrics\n";
    struct pms_http *http = argument;
    const char *path = evhttp_uri_get_path(evhttp_request_get_evhttp_uri(request));
    if (!path || !pms_equal(path, "/metrics")) {
        bool is_root = path && pms_equal(path, "/");
        reply(request, is_root ? HTTP_OK : HTTP_NOTFOUND, is_root ? "OK" : "Not Found", signpost,
              strlen(signpost));
        return;
    }
    http->body.length = 0;
    http->body.failed = false;
    PMS_OWNED(pms_error_free) struct pms_error *error = http->document(http->owner, &http->body);
    if (error)
        reply(request, HTTP_INTERNAL, "Internal Server Error", pms_error_message(error),
              strlen(pms_error_message(error)));
    else
        reply(request, HTTP_OK, "OK", http->body.bytes, http->body.length);
}

static struct pms_error *resolve(const char *address, struct addrinfo **found)
{
    PMS_FREED char *copy = PMS_NEED(strdup(address));
    char *colon = strrchr(copy, ':'), *host = colon ? copy : NULL;
    const char *port = colon ? colon + 1 : copy;
    if (colon)
        *colon = '\0';
    if (host && *host == '[' && pms_ends_with(host, "]")) {
        colon[-1] = '\0';
        host++;
    }
    uint64_t number;
    if (!pms_parse_unsigned(port, &number) || number > UINT16_MAX)
        return pms_error_new(PMS_ERROR_INVALID, "'%s' is not HOST:PORT, such as 127.0.0.1:9745",
                             address);
    struct addrinfo hints = {.ai_socktype = SOCK_STREAM, .ai_flags = AI_NUMERICSERV};
    int failure = getaddrinfo(host && *host ? host : "127.0.0.1", port, &hints, found);
    if (failure)
        return pms_error_new(PMS_ERROR_NOT_FOUND, "cannot listen on %s: %s", address,
                             gai_strerror(failure));
    return NULL;
}

struct pms_error *pms_http_open(struct event_base *loop, const char *address,
                                pms_http_document *document, void *owner, struct pms_http **http)
{
    PMS_OWNED(freeaddrinfo) struct addrinfo *found = NULL;
    PMS_TRY(resolve(address, &found));
    PMS_OWNED(pms_http_free) struct pms_http *made = PMS_NEED(calloc(1, sizeof(*made)));
    made->document = document;
    made->owner = owner;
    made->server = PMS_NEED(evhttp_new(loop));
    evhttp_set_allowed_methods(made->server, EVHTTP_REQ_GET | EVHTTP_REQ_HEAD);
    evhttp_set_max_headers_size(made->server, LARGEST_REQUEST);
    evhttp_set_max_body_size(made->server, 0);
    evhttp_set_timeout(made->server, IDLE_SECONDS);
    evhttp_set_bevcb(made->server, accept_connection, made);
    evhttp_set_gencb(made->server, answer, made);

    struct evconnlistener *listener = evconnlistener_new_bind(
        loop, NULL, NULL, LEV_OPT_REUSEABLE | LEV_OPT_CLOSE_ON_FREE | LEV_OPT_CLOSE_ON_EXEC,
        BACKLOG, found->ai_addr, (int)found->ai_addrlen);
    if (!listener)
        return pms_error_system(errno, "cannot listen on %s", address);
    if (!evhttp_bind_listener(made->server, listener)) {
        evconnlistener_free(listener);
        return pms_error_no_memory();
    }
    made->socket = evconnlistener_get_fd(listener);
    setsockopt(made->socket, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
    *http = PMS_TAKE(made);
    return NULL;
}

void pms_http_address(const struct pms_http *http, struct pms_text *out)
{
    struct sockaddr_storage bound = {0};
    socklen_t size = sizeof(bound);
    char host[NI_MAXHOST] = "", port[NI_MAXSERV] = "";
    if (getsockname(http->socket, (struct sockaddr *)&bound, &size) == 0)
        getnameinfo((struct sockaddr *)&bound, size, host, sizeof(host), port, sizeof(port),
                    NI_NUMERICHOST | NI_NUMERICSERV);
    pms_text_printf(out, bound.ss_family == AF_INET6 ? "[%s]:%s" : "%s:%s", host, port);
}

void pms_http_free(struct pms_http *http)
{
    if (!http)
        return;
    if (http->server)
        evhttp_free(http->server);
    for (size_t i = 0; i < http->connection_count; i++)
        bufferevent_decref(http->connections[i]);
    pms_text_release(&http->body);
    free(http);
}
