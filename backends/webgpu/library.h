/* The declarations in kernels/, as a library that a shader takes only what it uses from: WGSL has neither includes nor
 * templates, and every line costs time to compile. A declaration starts a line, and its name has an underscore.
 *
 * A name that ends in a dtype, such as exp_f32, and has no declaration of its own is made from a template: exp_F for
 * f32 and f64, exp_W for i64 and u64, or else exp_T. In that, each name with the same ending gets the dtype, as does F.
 */
#ifndef SINTER_WEBGPU_LIBRARY_H
#define SINTER_WEBGPU_LIBRARY_H

#include "emitter/text.h"

/* Appends the declarations that the source needs. */
void library_link(text *source);

#endif
