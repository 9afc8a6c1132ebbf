/* The ${names} in a profile's values, which stand for what differs between nodes or jobs. */
#ifndef GPUPOD_PROFILE_PLACEHOLDERS_H
#define GPUPOD_PROFILE_PLACEHOLDERS_H

#include "common/topology/ports.h"

/* What they stand for. A NULL pointer gives its placeholders no value. */
struct gp_placeholders {
	const struct gp_ports *ports; /* ${rails}, ${rail1} and so on, ${front_end} */
	const char *library_dir;
	const char *nccl_topology;
	const char *job_id;
};

/* Fails, naming it, on a placeholder that is unknown or not closed. */
bool gp_placeholders_check(const char *pattern, struct gpupod_error *error);

/* Adds `pattern` with its placeholders filled in. Returns false if one has no value here. */
bool gp_placeholders_fill(const char *pattern, const struct gp_placeholders *values,
			  struct gp_text *result);

#endif
