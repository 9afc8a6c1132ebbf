/* NVML's answers in capture.json. */
#ifndef GPUPOD_HEALTH_NVML_RECORDING_H
#define GPUPOD_HEALTH_NVML_RECORDING_H

#include "common/health/read/nvml_ask.h"

void gp_nvml_record(const struct gp_nvml_facts *nvml, struct gp_capture *capture);

/* Fills `nvml`, which starts zeroed. What the capture does not hold stays unknown. */
void gp_nvml_replay(const struct gp_node *node, struct gp_nvml_facts *nvml);

#endif
