/* capture.json, in which a capture keeps the answers that no file of the node's gives. */
#ifndef GPUPOD_HEALTH_RECORDING_H
#define GPUPOD_HEALTH_RECORDING_H

#include "common/health/json.h"
#include "common/node/capture/copy.h"
#include "common/node/node.h"

/* A capture that is being written. */
struct gp_capture {
	struct gp_child *child;
	const struct gp_node *node;
	struct gp_folder *folder;
	struct json_object *recording;
};

/* Starts `recording`; and writes and frees it. A failure is left in the folder. */
void gp_recording_start(struct gp_capture *capture);
void gp_recording_finish(struct gp_capture *capture);

/* Gives `value` to `object`, as a member. Either is NULL if memory ran out. */
void gp_record(struct gp_capture *capture, struct json_object *object, const char *name,
	       struct json_object *value);

/* Each returns an object in the recording, which it adds if need be. */
struct json_object *gp_record_object(struct gp_capture *capture, struct json_object *object,
				     const char *name);
struct json_object *gp_record_port(struct gp_capture *capture, const struct gp_port *port);

/* A capture's recording, for json_object_put(). NULL if it has none that can be used. */
struct json_object *gp_recording_load(const struct gp_node *node);

/* The port's object in it, or NULL. */
const struct json_object *gp_recording_port(const struct json_object *recording,
					    const struct gp_port *port);

/* Fails for a capture of a later format, but not for a missing or damaged recording. */
bool gp_recording_is_supported(const struct gp_node *node, struct gpupod_error *error);

#endif
