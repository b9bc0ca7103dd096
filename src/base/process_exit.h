/* Exit destroys the objects of a driver's libraries, so threads that are at work in them must be dealt with first. */
#ifndef SINTER_BASE_PROCESS_EXIT_H
#define SINTER_BASE_PROCESS_EXIT_H

/* Has `settle` run when the process exits, ahead of the libraries' handlers. They add those as they work, so call this
 * after each piece of work; that is cheap. `settle` may run several times, and never in a child of fork. A plug-in has
 * its own copy of this file, and always gives the same function. */
void settle_at_exit(void (*settle)(void));

#endif
