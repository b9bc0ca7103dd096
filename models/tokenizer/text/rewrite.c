/* The steps that turn one text into another. */
#include "tokenizer/text/steps.h"

enum { DROPPED = -1 };

static int32_t cleaned_for_bert(int32_t code) {
  if (code == '\t' || code == '\n' || code == '\r') return ' ';
  return code == 0xfffd || is_control(code) ? DROPPED : is_space(code) ? ' ' : code;
}

static int32_t cleaned_for_nmt(int32_t code) {
  if (code == '\t' || code == '\n' || code == '\f' || code == '\r') return ' ';
  if ((code > 0 && code < ' ') || code == 0x7f || code == 0x8f || code == 0x9f) return DROPPED;
  bool is_blank = code == 0x1680 || (code >= 0x200b && code <= 0x200f) || code == 0x2028 || code == 0x2029 ||
                  code == 0x2581 || code == 0xfeff || code == 0xfffd;
  return is_blank ? ' ' : code;
}

/* BERT's list, as `tokenizers` has it: without the first 256 characters of extension E. */
static bool is_ideograph(int32_t code) {
  static const int32_t blocks[][2] = {{0x3400, 0x4dbf},   {0x4e00, 0x9fff},   {0xf900, 0xfaff},  {0x20000, 0x2a6df},
                                      {0x2a700, 0x2b81f}, {0x2b920, 0x2ceaf}, {0x2f800, 0x2fa1f}};
  for (size_t i = 0; i < sizeof blocks / sizeof *blocks && code >= blocks[i][0]; i++)
    if (code <= blocks[i][1]) return true;
  return false;
}

static void put_each_character(workspace *work, buffer *to, const step *by, sn_text text) {
  for (size_t at = 0; at < text.size;) {
    int32_t code = next_character(text, &at);
    bool is_spaced = by->kind == STEP_SPACE_CJK && is_ideograph(code);
    if (by->kind == STEP_BASE_CHARACTERS) code = base_character(code);
    if (by->kind == STEP_CLEAN_BERT) code = cleaned_for_bert(code);
    if (by->kind == STEP_CLEAN_NMT) code = cleaned_for_nmt(code);
    if (code == DROPPED || (by->kind == STEP_DROP && by->class(code))) continue;
    if (is_spaced) put_character(work, to, ' ');
    (by->kind == STEP_LOWERCASE ? put_lowercase : put_character)(work, to, code);
    if (is_spaced) put_character(work, to, ' ');
  }
}

/* The steps that look at a character or a few at a time. */
static void put_converted(workspace *work, buffer *to, const step *by, sn_text text) {
  switch (by->kind) {
  case STEP_NORMAL_FORM: put_normal_form(work, to, text, by->compatible, by->composed); break;
  case STEP_CHARSMAP: put_mapped(work, to, by, text); break;
  case STEP_SPELL_BYTES: put_spelled_bytes(work, to, text); break;
  default: put_each_character(work, to, by, text);
  }
}

/* A replacement counts as coming from the last character that it replaces. */
size_t put_replaced(workspace *work, buffer *to, const step *by, piece in, sn_text content) {
  size_t done = 0, lead = 0;
  for (match_cursor cursor = {0}; next_match(work, by, in.text, &cursor); done = cursor.found.end) {
    piece kept = part_of(in, done, cursor.found.begin);
    put(work, to, kept.text);
    put(work, to, content);
    lead += kept.lead + (in.lead && cursor.found.end <= in.lead ? content.size : 0);
  }
  piece rest = part_of(in, done, in.text.size);
  put(work, to, rest.text);
  return lead + rest.lead;
}

static piece trimmed(const step *by, piece in) {
  size_t end = by->right ? space_begin(in.text, in.text.size) : in.text.size;
  return part_of(in, by->left ? space_end(slice(in.text, 0, end), 0) : 0, end);
}

piece rewrite(workspace *work, const step *by, piece in, buffer *out) {
  size_t lead = 0;
  out->size = 0;
  if (in.text.size == 0) return in;
  if (by->kind == STEP_TRIM) return trimmed(by, in);
  if (by->kind == STEP_ENSURE_START && (starts_with(in.text, by->text) || (by->only_first && !in.lead))) return in;
  if (by->kind == STEP_ENSURE_START || by->kind == STEP_PREPEND) {
    put(work, out, by->text);
    put(work, out, in.text);
    lead = in.lead ? by->text.size + in.lead : 0;
  } else if (by->kind == STEP_REPLACE) {
    lead = put_replaced(work, out, by, in, by->text);
  } else {
    if (in.lead) put_converted(work, out, by, slice(in.text, 0, in.lead));
    /* Where a charsmap drops the first character, `tokenizers` gives its place to the next. */
    lead = out->size == 0 && in.lead && by->kind == STEP_CHARSMAP ? 1 : out->size;
    out->size = 0;
    put_converted(work, out, by, in.text);
  }
  if (work->status != SN_OK) out->size = 0;
  while (lead < out->size && continues_character(out->bytes[lead])) lead++;
  return (piece){text_in(out), lead < out->size ? lead : out->size};
}

piece rewrite_all(workspace *work, const step_list *list, piece in, buffer turns[2]) {
  for (int i = 0, turn = 0; i < list->count; i++) {
    in = rewrite(work, &list->at[i], in, &turns[turn]);
    if (turns[turn].size) turn = !turn;
  }
  return in;
}
