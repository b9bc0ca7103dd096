/* The HTTP server. One thread runs libevent's loop, and does all but run the models:
 *
 *   connections.c  accepts connections, and bounds their number, their time and their buffers
 *   access.c       decides who may ask
 *   routes.c       answers a request, or makes a job of it, and sends the jobs' output
 *   server.c       sets all this up, and ends it on a signal */
#ifndef SINTER_CLI_SERVE_SERVER_H
#define SINTER_CLI_SERVE_SERVER_H

#include "serve/worker.h"

#include <event2/buffer.h>
#include <event2/bufferevent.h>
#include <event2/event.h>
#include <event2/http.h>
#include <event2/listener.h>

enum { MAX_BODY_BYTES = 4 << 20, MAX_HEADER_BYTES = 32 << 10, MAX_UNSENT_BYTES = 8 << 20 };

typedef struct {
  const char *host, *api_key, *allowed_origin;
  int64_t port, max_requests, max_connections;
  double timeout;
} server_settings;

typedef struct connection {
  struct server *server;
  struct connection *next;
  struct bufferevent *socket;
  struct evhttp_connection *http; /* NULL until it is adopted */
  struct event *deadline;
  struct evbuffer_cb_entry *watch;
  bool has_input;                 /* some of a request has come */
  bool is_answering;              /* from the end of a request until its response has gone out */
  struct evhttp_request *request; /* until the response is complete */
  job *job;
} connection;

typedef struct server {
  server_settings settings;
  served_model writer, embedder;
  worker worker;
  char url[80];
  long long started;

  struct event_base *base;
  struct evhttp *http;
  struct evhttp_bound_socket *bound; /* NULL once the server is ending */
  connection *connections;
  int64_t connection_count;
  job *jobs;
  int64_t load; /* the choices of all jobs */
} server;

/* server.c */

/* Takes the port. Close the server also after a failure. */
sn_status open_server(server *s);
/* Returns after SIGTERM or SIGINT, once the requests under way have been answered. `on_ready` is called first. */
sn_status run_server(server *s, void (*on_ready)(const server *s));
void close_server(server *s);
void end_if_drained(server *s);

/* access.c */

/* Refuses what is no address, and one beyond loopback without a key. `address` is optional. */
sn_status check_address(const server_settings *settings, struct sockaddr_storage *address, int *size);
/* For every request: whether it comes from a web page that may not use the server. */
bool check_origin(const server_settings *settings, struct evhttp_request *request, api_error *error);
bool check_key(const server_settings *settings, struct evhttp_request *request, api_error *error);

/* connections.c */

/* For evhttp_set_bevcb. */
struct bufferevent *accept_connection(struct event_base *base, void *context);
/* Stops the clock of the request's connection, and returns that. */
connection *begin_answer(server *s, struct evhttp_request *request);
/* While a job runs: notices if the client leaves. */
void watch_for_leaving(connection *c);
/* Returns the request, for the caller's last word, after which the connection may be gone. */
struct evhttp_request *end_answer(connection *c);
/* In the loop's next turn. */
void close_soon(connection *c);

/* routes.c. Both are callbacks of libevent that take the server. */
void on_request(struct evhttp_request *request, void *context);
void on_output(evutil_socket_t bell, short what, void *context);

#endif
