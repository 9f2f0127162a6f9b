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

/* What the kernel may hold for a client that does not read. */
enum { MOST_UNSENT_BYTES = 256 << 10 };

struct connection {
    struct bufferevent *stream; /* holds a reference */
    uint64_t reply_made;        /* of the last reply that it was given */
};

struct pms_http {
    struct evhttp *server;
    int socket;
    struct pms_replies replies;
    struct connection connections[PMS_MAX_CONNECTIONS]; /* oldest first */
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

static void forget(struct pms_http *http, struct connection *connection)
{
    bufferevent_decref(connection->stream);
    const struct connection *end = http->connections + --http->connection_count;
    memmove(connection, connection + 1, (size_t)(end - connection) * sizeof(*connection));
}

/* evhttp then finds it broken, and frees it with all that it had yet to send. */
static void cut_off(struct pms_http *http, struct connection *connection)
{
    int fd = bufferevent_getfd(connection->stream);
    setsockopt(fd, SOL_SOCKET, SO_LINGER, &(struct linger){.l_onoff = 1}, sizeof(struct linger));
    shutdown(fd, SHUT_RDWR);
    forget(http, connection);
}

static struct connection *find_connection(struct pms_http *http, struct evhttp_connection *client)
{
    const struct bufferevent *stream = evhttp_connection_get_bufferevent(client);
    for (size_t i = 0; i < http->connection_count; i++)
        if (http->connections[i].stream == stream)
            return &http->connections[i];
    return NULL;
}

/* Our reference would keep its reply alive. Only a connection that has asked for one gets here. */
static void on_close(struct evhttp_connection *client, void *http)
{
    struct connection *connection = find_connection(http, client);
    if (connection)
        forget(http, connection);
}

static void make_room(struct pms_http *http)
{
    for (size_t i = http->connection_count; i--;)
        if (!is_open(http->connections[i].stream))
            forget(http, &http->connections[i]);
    if (http->connection_count == PMS_MAX_CONNECTIONS)
        cut_off(http, http->connections);
}

static void cut_off_slowest_readers(struct pms_http *http)
{
    for (uint64_t made; (made = pms_replies_abandon_excess(&http->replies));) {
        for (size_t i = http->connection_count; i--;) {
            struct connection *connection = &http->connections[i];
            if (connection->reply_made == made &&
                evbuffer_get_length(bufferevent_get_output(connection->stream)))
                cut_off(http, connection);
        }
    }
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
    http->connections[http->connection_count++] = (struct connection){connection};
    return connection;
}

static bool wants_body(const struct evhttp_request *request)
{
    return evhttp_request_get_command(request) != EVHTTP_REQ_HEAD;
}

/* `filled` says that the body could be added. */
static void send_reply(struct evhttp_request *request, int code, const char *phrase, bool filled)
{
    struct evkeyvalq *headers = evhttp_request_get_output_headers(request);
    if (!filled ||
        evhttp_add_header(headers, "Content-Type", "text/plain; version=0.0.4; charset=utf-8") !=
            0 ||
        evhttp_add_header(headers, "X-Content-Type-Options", "nosniff") != 0)
        evhttp_send_error(request, HTTP_INTERNAL, NULL);
    else
        evhttp_send_reply(request, code, phrase, NULL);
}

static void send_words(struct evhttp_request *request, int code, const char *phrase,
                       const char *words)
{
    struct evbuffer *body = evhttp_request_get_output_buffer(request);
    send_reply(request, code, phrase,
               !wants_body(request) || evbuffer_add(body, words, strlen(words)) == 0);
}

static void on_sent(__attribute__((unused)) const void *bytes, __attribute__((unused)) size_t size,
                    void *reply)
{
    pms_reply_leave(reply);
}

static void send_shared(struct pms_http *http, struct evhttp_request *request,
                        struct pms_reply *reply)
{
    struct evhttp_connection *client = evhttp_request_get_connection(request);
    struct connection *connection = find_connection(http, client);
    if (connection)
        connection->reply_made = reply->made;
    evhttp_connection_set_closecb(client, on_close, http);
    bool with_body = wants_body(request) && reply->text.length;
    bool lent = with_body &&
                evbuffer_add_reference(evhttp_request_get_output_buffer(request), reply->text.bytes,
                                       reply->text.length, on_sent, reply) == 0;
    if (!lent)
        pms_reply_leave(reply);
    send_reply(request, HTTP_OK, "OK", lent == with_body);
    cut_off_slowest_readers(http);
}

static void answer(struct evhttp_request *request, void *argument)
{
    static const char signpost[] = "pmuscope serves its counts at /metrics\n";
    struct pms_http *http = argument;
    const char *path = evhttp_uri_get_path(evhttp_request_get_evhttp_uri(request));
    if (!path || !pms_equal(path, "/metrics")) {
        bool is_root = path && pms_equal(path, "/");
        send_words(request, is_root ? HTTP_OK : HTTP_NOTFOUND, is_root ? "OK" : "Not Found",
                   signpost);
        return;
    }
    struct pms_reply *reply;
    PMS_OWNED(pms_error_free) struct pms_error *error = pms_replies_take(&http->replies, &reply);
    if (error)
        send_words(request, HTTP_INTERNAL, "Internal Server Error", pms_error_message(error));
    else
        send_shared(http, request, reply);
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
                                pms_reply_writer *document, void *owner, struct pms_http **http)
{
    PMS_OWNED(freeaddrinfo) struct addrinfo *found = NULL;
    PMS_TRY(resolve(address, &found));
    PMS_OWNED(pms_http_free) struct pms_http *made = PMS_NEED(calloc(1, sizeof(*made)));
    made->replies = (struct pms_replies){document, owner};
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
    setsockopt(made->socket, IPPROTO_TCP, TCP_NOTSENT_LOWAT, &(int){MOST_UNSENT_BYTES},
               sizeof(int));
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

void pms_http_trim(struct pms_http *http)
{
    pms_text_release(&http->replies.spare);
}

void pms_http_free(struct pms_http *http)
{
    if (!http)
        return;
    if (http->server)
        evhttp_free(http->server);
    for (size_t i = 0; i < http->connection_count; i++)
        bufferevent_decref(http->connections[i].stream);
    pms_replies_release(&http->replies);
    free(http);
}
