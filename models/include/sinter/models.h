/* Published models on Sinter. This header brings in the whole API of libsinter-models, and Sinter's own. */
#ifndef SINTER_MODELS_H
#define SINTER_MODELS_H

#include <sinter/models/chat.h>
#include <sinter/models/engine.h>
#include <sinter/models/generate.h>
#include <sinter/models/hub.h>
#include <sinter/models/language.h>
#include <sinter/models/predictor.h>
#include <sinter/models/session.h>
#include <sinter/models/speech.h>
#include <sinter/models/text.h>
#include <sinter/models/tokenizer.h>
#include <sinter/models/vision.h>
#include <sinter/sinter.h>

#endif
