/* Finding a step's matches, and cutting a text at them. */
#include "tokenizer/text/steps.h"

static bool find_literal(sn_text literal, sn_text text, size_t from, match *found) {
  for (; literal.size && from + literal.size <= text.size; from++) {
    const char *first = memchr(text.bytes + from, literal.bytes[0], text.size - from);
    if (!first) return false;
    from = (size_t)(first - text.bytes);
    if (starts_with(skip(text, from), literal)) break;
  }
  *found = (match){from, from + literal.size};
  return found->end <= text.size;
}

static bool find(workspace *work, const step *by, sn_text text, size_t from, match *found) {
  if (by->pattern) return pattern_find(work, by->pattern, text, from, found);
  if (!by->class && !by->length) return find_literal(by->literal, text, from, found);
  for (*found = (match){from, from}; by->class && found->end < text.size; found->begin = found->end)
    if (by->class(next_character(text, &found->end))) return true;
  for (size_t i = 0; i < by->length && found->end < text.size; i++) found->end = character_end(text, found->end);
  return found->end > found->begin;
}

/* A match may be empty, but not where the one before it ended. */
bool next_match(workspace *work, const step *by, sn_text text, match_cursor *cursor) {
  size_t last_end = cursor->found.end;
  for (size_t from = last_end; text.size && work->status == SN_OK; from = character_end(text, from)) {
    if (!find(work, by, text, from, &cursor->found)) return false;
    if (!cursor->has_found || cursor->found.end > last_end) return cursor->has_found = true;
    if (from == text.size) break;
  }
  return false;
}

/* The text alternates between gaps and matches. Each either joins the part that is pending, or begins the next. */
typedef struct {
  const step *by;
  piece whole;
  void (*take)(void *context, piece part);
  void *context;
  match pending;
  bool after_match;
} splitter;

static void flush(splitter *self) {
  if (self->pending.end > self->pending.begin)
    self->take(self->context, part_of(self->whole, self->pending.begin, self->pending.end));
  self->pending.begin = self->pending.end;
}

static void advance(splitter *self, size_t end, bool is_match) {
  is_match = is_match != self->by->invert;
  split_behavior behavior = self->by->behavior;
  bool joins = behavior == SPLIT_CONTIGUOUS      ? is_match == self->after_match
               : behavior == SPLIT_WITH_PREVIOUS ? is_match && !self->after_match
                                                 : behavior == SPLIT_WITH_NEXT && !is_match && self->after_match;
  if (!joins) flush(self);
  self->pending.end = end;
  if (behavior == SPLIT_REMOVED && is_match) self->pending.begin = end;
  self->after_match = is_match;
}

void split(workspace *work, const step *by, piece whole, void (*take)(void *context, piece part), void *context) {
  splitter self = {.by = by, .whole = whole, .take = take, .context = context};
  for (match_cursor cursor = {0}; next_match(work, by, whole.text, &cursor);) {
    if (cursor.found.begin > self.pending.end) advance(&self, cursor.found.begin, false);
    advance(&self, cursor.found.end, true);
  }
  if (self.pending.end < whole.text.size) advance(&self, whole.text.size, false);
  flush(&self);
}
