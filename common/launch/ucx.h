/* Which transports a value of UCX_TLS leaves to UCX. NULL stands for no value. */
#ifndef GPUPOD_LAUNCH_UCX_H
#define GPUPOD_LAUNCH_UCX_H

#include <stdbool.h>

bool gp_ucx_uses_rdma(const char *transports);
bool gp_ucx_uses_tcp(const char *transports);

#endif
