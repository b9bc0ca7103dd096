#include "language/engine/reply.h"

#include <stdlib.h>
#include <string.h>

static void drop_given(reply_text *reply) {
  if (!reply->given) return;
  memmove(reply->bytes, reply->bytes + reply->given, reply->size -= reply->given);
  reply->given = 0;
}

bool reply_text_add(reply_text *reply, sn_text more) {
  drop_given(reply);
  if (reply->size + more.size > reply->capacity) {
    size_t capacity = 2 * (reply->size + more.size);
    char *grown = realloc(reply->bytes, capacity);
    if (!grown) return false;
    reply->bytes = grown;
    reply->capacity = capacity;
  }
  if (more.size) memcpy(reply->bytes + reply->size, more.bytes, more.size);
  reply->size += more.size;
  return true;
}

sn_text reply_text_take(reply_text *reply, const char *const *stops, size_t stop_count, bool ends, bool *stopped) {
  drop_given(reply);
  *stopped = false;
  if (!reply->size) return (sn_text){"", 0};
  size_t end = reply->size;
  for (size_t start = 0; start < reply->size && !*stopped; start++)
    for (size_t i = 0; i < stop_count && !*stopped; i++) {
      size_t same = 0;
      while (stops[i][same] && start + same < reply->size && stops[i][same] == reply->bytes[start + same]) same++;
      *stopped = !stops[i][same];
      if (*stopped || (!ends && start + same == reply->size && start < end)) end = start;
    }
  reply->given = ends || *stopped ? end : sn_utf8_whole_size(reply->bytes, end);
  return (sn_text){reply->bytes, reply->given};
}
