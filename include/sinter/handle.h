/* Handles. The pointers that Sinter gives out are not addresses: each names an entry of a table, and the entry's age.
 * So a call that gets a released handle, or one of the wrong kind, fails and says so, however often the entry has been
 * used since. A call that returns nothing then only sets sn_last_error(). Do not release a handle while another thread
 * uses it.
 *
 * Code that extends the library can give its own objects the same protection:
 *
 *   static const char TREE[] = "tree";
 *   tree_handle *handle = sn_handle_new(TREE, object);
 *   tree *object = sn_handle_object(TREE, handle, "tree_size");
 *   free(sn_handle_end(TREE, handle, "tree_release"));
 *
 * A kind is a string that lives for good. Its address tells it from other kinds, and its text appears in errors, after
 * the name of the `call`. */
#ifndef SINTER_HANDLE_H
#define SINTER_HANDLE_H

#include <sinter/types.h>

SN_BEGIN_DECLARATIONS

/* A new handle for `object`. NULL on failure, and with no new error if `object` is NULL. */
void *sn_handle_new(const char *kind, void *object);
/* The object. NULL and SN_ERROR_ARGUMENT if `handle` is NULL, has been released or is of another kind. */
void *sn_handle_object(const char *kind, const void *handle, const char *call);
/* The same, and releases the handle; the object is the caller's to free. A NULL handle gives NULL and no error. */
void *sn_handle_end(const char *kind, const void *handle, const char *call);
/* Fails as those do, but goes by the text of `kind`, so it serves for others' kinds too: "dict", "module", "group"...
 */
sn_status sn_handle_check(const char *kind, const void *handle, const char *call);
/* Whether a handle other than a device's is live. It sets no error, so a handle can serve as a weak reference. */
bool sn_handle_is_live(const void *handle);

/* The live handles of the process, devices apart. It finds leaks, which a leak checker cannot, since the table refers
 * to every object. It takes time in proportion to the most handles that ever were live at once. */
size_t sn_handle_count(void);

SN_END_DECLARATIONS

#endif
