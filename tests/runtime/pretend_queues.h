/* Lets tests reach the runtime's ordering of queues where there is no GPU. */
#ifndef SINTER_TESTS_PRETEND_QUEUES_H
#define SINTER_TESTS_PRETEND_QUEUES_H

#include "support/test.h"

/* If the test device computes on the host, gives it streams and events from now on. Its work is still done when a call
 * returns, but an event says so only at every other asking. */
void pretend_queues(void);

#endif
