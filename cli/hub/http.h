/* GET requests to the hub, through libcurl, which is opened on first use. */
#ifndef SINTER_CLI_HUB_HTTP_H
#define SINTER_CLI_HUB_HTTP_H

#include "hub/settings.h"

enum { LONGEST_URL = 8192 };

typedef struct {
  const char *url;
  int64_t offset; /* the first byte that is wanted */
  /* Gets each piece of a successful answer, with its place in the file. The first is at `offset`, or at 0 if the server
   * cannot resume. */
  sn_status (*receive)(void *context, int64_t place, const char *bytes, size_t size);
  void *context;

  /* What the request finds. */
  bool cut_off;                /* the connection failed, so another try may get further */
  bool bad_offset;             /* the server has no such byte */
  char next_page[LONGEST_URL]; /* from the Link header, or empty */
} http_request;

typedef struct http_client http_client;

/* The settings must outlive the client. NULL on failure. */
http_client *http_open(const hub_settings *settings);
void http_close(http_client *client);
/* Follows redirects. The token goes only to the scheme, host and port of the endpoint. */
sn_status http_get(http_client *client, http_request *request);

#endif
