/* A time limit for calls that take none, as into a driver or the resolver. */
#ifndef GPUPOD_VERIFY_WATCHDOG_H
#define GPUPOD_VERIFY_WATCHDOG_H

/* Unless it is disarmed or armed anew in time, the process says that `what` is stuck and ends. */
void gp_watchdog_arm(double seconds, const char *what);
void gp_watchdog_disarm(void);

#endif
