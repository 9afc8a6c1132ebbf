/* The file in which a capture keeps the answers of NVML, libibverbs and DCB netlink. */
#ifndef GPUPOD_HEALTH_RECORDING_H
#define GPUPOD_HEALTH_RECORDING_H

#include "common/health/facts.h"
#include "common/node/node.h"

#define GP_RECORDING_FILE "capture.json"
#define GP_RECORDING_FORMAT 1

/*
 * Fails if the capture is of a later format.
 * One without the file, or with a damaged one, passes.
 */
bool gp_recording_is_supported(const struct gp_node *node, struct gpupod_error *error);

/* Each leaves unknown what the file does not hold. */
void gp_recording_replay_nvml(const struct gp_node *node, struct gp_nvml_facts *nvml);
void gp_recording_replay_ports(const struct gp_node *node, struct gp_port_facts ports[]);
enum gp_answer gp_recording_replay_dmabuf(const struct gp_node *node);

#endif
