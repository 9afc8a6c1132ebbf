/*
 * The part of a capture that is written from the facts,
 * as the originals tell too much or are no files.
 */
#ifndef GPUPOD_CLI_CAPTURE_FACTS_H
#define GPUPOD_CLI_CAPTURE_FACTS_H

#include "common/health/capture/folder.h"
#include "common/health/facts.h"
#include "common/node/node.h"

/*
 * Writes the least that gives the same facts: cpuinfo, cufile.json,
 * configuration space and so on.
 */
void gp_capture_digests(const struct gp_facts *facts, struct gp_folder *folder);

/* Writes the file that common/health/recording.h reads. */
void gp_capture_recording(const struct gp_node *node, const struct gp_facts *facts,
			  struct gp_folder *folder);

#endif
