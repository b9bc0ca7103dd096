/* Finding a model's files. */
#ifndef SINTER_MODELS_HUB_H
#define SINTER_MODELS_HUB_H

#include <sinter/types.h>

SN_BEGIN_DECLARATIONS

/* The folder of `model`, which is a folder or a name such as "openai-community/gpt2" in the cache of Hugging Face's
 * client (HF_HUB_CACHE, HF_HOME, or ~/.cache/huggingface). For a GGUF model it is the file: `model` itself, or one in
 * the cache, which a tag may choose, as in "owner/name:Q8_0". The caller frees it with free(). Nothing is downloaded:
 * for a model that is not there it gives NULL, and the error holds the command that fetches it. */
char *sn_model_folder(const char *model);

/* Where that cache keeps the blobs, snapshots and refs of the model `name`, whether or not it has been fetched:
 * CACHE/models--OWNER--NAME. The caller frees it with free(). NULL, with SN_ERROR_ARGUMENT, if `name` is not spelled as
 * the hub's names are. */
char *sn_model_cache_folder(const char *name);

SN_END_DECLARATIONS

#endif
