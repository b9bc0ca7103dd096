/* What the tokenizer needs to know about characters, from utf8proc. */
#ifndef SINTER_MODELS_TOKENIZER_UNICODE_H
#define SINTER_MODELS_TOKENIZER_UNICODE_H

#include "tokenizer/text/text.h"

/* Fails, naming `what`, in a build without utf8proc. There only the functions on white space give true answers. */
sn_status require_unicode(const char *what);

bool is_space(int32_t code);
/* Where the white space that begins at `at` ends, and where that which ends at `at` begins. */
size_t space_end(sn_text text, size_t at);
size_t space_begin(sn_text text, size_t at);

typedef bool character_class(int32_t code);
bool is_word(int32_t code); /* \w */
bool is_number(int32_t code);
bool is_punctuation(int32_t code); /* with every ASCII symbol */
bool is_control(int32_t code);     /* with formats and private use */
bool is_mark(int32_t code);
bool is_nonspacing_mark(int32_t code);
bool is_printable(int32_t code); /* as Python's repr has it */

/* One character for another. These and is_printable know ASCII also without utf8proc. */
int32_t simple_lower(int32_t code);
int32_t simple_upper(int32_t code);
/* The first part of its canonical decomposition. */
int32_t base_character(int32_t code);
/* Of one character, whatever stands around it. */
void put_lowercase(workspace *work, buffer *to, int32_t code);
/* NFD, or with the flags NFKD, NFC or NFKC. */
void put_normal_form(workspace *work, buffer *to, sn_text text, bool compatible, bool composed);
/* The end of the grapheme cluster that begins at `at`. */
size_t grapheme_end(sn_text text, size_t at);

#endif
