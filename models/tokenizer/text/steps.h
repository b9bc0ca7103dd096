/* Normalizers, pre-tokenizers and decoders are lists of steps. A file's named stages are made of a few kinds of them:
 * Metaspace, for example, is a replacement, a prefix and a split. */
#ifndef SINTER_MODELS_TOKENIZER_STEPS_H
#define SINTER_MODELS_TOKENIZER_STEPS_H

#include "tokenizer/text/pattern.h"
#include "tokenizer/text/unicode.h"

enum { MAX_STEPS = 32 };

typedef enum {
  /* These rewrite a text: rewrite.c. */
  STEP_NORMAL_FORM,
  STEP_BASE_CHARACTERS, /* keeps the first part of each character's canonical decomposition */
  STEP_LOWERCASE,
  STEP_DROP,         /* the characters of `class` */
  STEP_CLEAN_BERT,   /* drops controls, and makes all white space plain */
  STEP_CLEAN_NMT,    /* the same, by SentencePiece's lists */
  STEP_SPACE_CJK,    /* puts spaces around each ideograph */
  STEP_TRIM,         /* white space, on the sides where `left` or `right` is not zero */
  STEP_REPLACE,      /* each match with `text` */
  STEP_PREPEND,      /* `text` */
  STEP_ENSURE_START, /* prepends `text` if it is not there */
  STEP_CHARSMAP,     /* SentencePiece's table, in `text` */
  STEP_SPELL_BYTES,
  /* This cuts it at each match: split.c. */
  STEP_SPLIT,
  /* These, and STEP_REPLACE, turn a list of tokens into another: decode.c. */
  STEP_UNSPELL_BYTES, /* and joins them */
  STEP_BYTE_TOKENS,   /* such as <0x0A> */
  STEP_FUSE,
  STEP_STRIP,          /* `text`, up to `left` and `right` times */
  STEP_RESTORE_SPACES, /* from each match, which with `only_first` is dropped in the first token */
  STEP_JOIN_TOKENS,    /* a space before each token but the first */
  STEP_JOIN_WORDS,     /* the same, unless it starts with `text`, which is dropped */
  STEP_END_WORDS,      /* each match is a space, but nothing in the last token */
  STEP_TIDY,           /* drops the space before punctuation and English contractions */
  STEP_DROP_REPEATS,
  STEP_DROP_EMPTY
} step_kind;

/* What a split does with each match. */
typedef enum { SPLIT_REMOVED, SPLIT_ISOLATED, SPLIT_WITH_PREVIOUS, SPLIT_WITH_NEXT, SPLIT_CONTIGUOUS } split_behavior;

typedef struct {
  step_kind kind;
  /* A match is of the first of these that is set, or else of `literal`. */
  void *pattern;
  character_class *class; /* one character of it */
  size_t length;          /* so many characters */
  sn_text literal;

  sn_text text;
  size_t left, right;
  split_behavior behavior;
  bool invert;               /* what lies between the matches counts as the matches */
  bool compatible, composed; /* of a normal form */
  bool longest_match;        /* STEP_CHARSMAP works as in SentencePiece, and not as in `tokenizers` */
  bool only_first;           /* STEP_ENSURE_START acts only at the start of the caller's text */
} step;

typedef struct {
  int count;
  step at[MAX_STEPS];
} step_list;

/* A stretch of text on its way through the steps. Its first `lead` bytes come from the first character of the caller's
 * text, which is all that any step needs to know about where it came from. */
typedef struct {
  sn_text text;
  size_t lead;
} piece;

static inline piece part_of(piece whole, size_t begin, size_t end) {
  size_t lead = whole.lead < end ? whole.lead : end;
  return (piece){slice(whole.text, begin, end), lead > begin ? lead - begin : 0};
}

/* steps.c. A list copies a step's texts, and compiles `regex` into its pattern unless that is NULL. */
sn_status add_step(step_list *list, step added, const sn_text *regex);
void free_steps(step_list *list);
/* The stages that are more than one step, or that several formats name. */
typedef enum { PREPEND_NEVER, PREPEND_FIRST, PREPEND_ALWAYS } prepend_scheme;
sn_status add_bert_normalizer(step_list *list, bool cleans, bool spaces_cjk, bool strips_accents, bool lowercases);
sn_status add_class_split(step_list *list, character_class *class, split_behavior behavior);
sn_status add_byte_level(step_list *list, bool adds_space, bool splits_as_gpt2);
sn_status add_metaspace(step_list *list, sn_text replacement, prepend_scheme scheme, bool splits);

/* split.c. The matches of a step, in order. Start with a cursor of zeros. */
typedef struct {
  match found;
  bool has_found;
} match_cursor;
bool next_match(workspace *work, const step *by, sn_text text, match_cursor *cursor);
/* Calls `take` with each part that is kept and not empty. */
void split(workspace *work, const step *by, piece whole, void (*take)(void *context, piece part), void *context);

/* rewrite.c. The result lies in `out`, which is emptied first, or within `in`. It is empty after a failure. */
piece rewrite(workspace *work, const step *by, piece in, buffer *out);
/* All the steps of a list, which take turns with the two buffers. */
piece rewrite_all(workspace *work, const step_list *list, piece in, buffer turns[2]);
/* Appends `in` with `content` for each match. Returns how many of those bytes are its lead. */
size_t put_replaced(workspace *work, buffer *to, const step *by, piece in, sn_text content);

/* charsmap.c */
sn_status check_charsmap(sn_text map);
void put_mapped(workspace *work, buffer *to, const step *by, sn_text text);

#endif
