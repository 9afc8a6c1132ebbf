/* Whole records over a stream socket, by a deadline. */
#ifndef GPUPOD_VERIFY_WIRE_H
#define GPUPOD_VERIFY_WIRE_H

#include <poll.h>
#include <stdbool.h>
#include <stddef.h>

/* Seconds on the monotonic clock, which is what deadlines are given in. */
double gp_now(void);

/* Waits until one of the descriptors is ready. Past the deadline it still looks once. */
bool gp_wait_ready(struct pollfd watches[], size_t count, double deadline);

/* On failure errno is ETIMEDOUT if the deadline passed, and ECONNRESET if the peer has gone. */
bool gp_wire_send(int fd, const void *record, size_t size, double deadline);
bool gp_wire_receive(int fd, void *record, size_t size, double deadline);

#endif
