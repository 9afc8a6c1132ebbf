/* The kernel's word that a process, anywhere on the node, has started a program. */
#ifndef GPUPOD_EXEC_EVENTS_H
#define GPUPOD_EXEC_EVENTS_H

#include <sys/types.h>

#include "common/base/error.h"

#define GP_EXEC_EVENTS_AT_ONCE 64

/*
 * Returns a socket to poll, or -1. The kernel needs CONFIG_PROC_EVENTS, and serves only its first
 * user, PID and network namespaces. Before Linux 6.6 it also serves only root.
 */
int gp_exec_events_open(struct gpupod_error *error);

/* Stores the ids of waiting events and returns their number, or -1 if some have been lost. */
int gp_exec_events_read(int events, pid_t pids[GP_EXEC_EVENTS_AT_ONCE]);

/* Call it as the opener. Without it, a kernel before 6.6 would go on making events for nobody. */
void gp_exec_events_stop(int events);

#endif
