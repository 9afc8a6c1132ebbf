/* Reads a profile's files, keeping the parts that apply to one machine. */
#ifndef GPUPOD_PROFILE_READER_H
#define GPUPOD_PROFILE_READER_H

#include "common/profile/profile.h"

#define GP_PROFILE_MAX_BYTES (256 << 10)
#define GP_PROFILE_MAX_SHAPES 64

/* Set `machine`, and `profile` to the generic one, then read each file in turn. */
struct gp_profile_reader {
	const struct gp_machine *machine;
	struct gp_profile profile; /* the caller's to free, after a failure too */
	bool detected;             /* a [match] without a shape's name holds */

	/* Kept between files, so that a site's can amend an installed shape. */
	char shapes[GP_PROFILE_MAX_SHAPES][64];
	unsigned shape_count;
	gp_mask matching_shapes;
};

/*
 * Lays a file over what was read before. Its variables get `origin`. Sections for other shapes
 * are checked too, so a mistake shows on any machine. The error names `name` and the line.
 */
bool gp_profile_read(struct gp_profile_reader *reader, const char *name, const char *text,
		     size_t length, enum gp_origin origin, struct gpupod_error *error);

#endif
