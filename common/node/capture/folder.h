/*
 * The folder that a capture is written to.
 * All its text passes through here, to be made anonymous.
 */
#ifndef GPUPOD_CAPTURE_FOLDER_H
#define GPUPOD_CAPTURE_FOLDER_H

#include "common/base/text.h"
#include "common/base/vars.h"

/* After the first failure `error` holds its cause, and nothing more is written. */
struct gp_folder {
	int fd;
	struct gp_vars aliases; /* for the addresses within names such as enx0c42a1b2c3d4 */
	bool failed;
	struct gpupod_error error;
};

/* Creates the folder, or takes an empty one. Call gp_folder_close() even if it fails. */
bool gp_folder_create(struct gp_folder *folder, const char *path);
void gp_folder_close(struct gp_folder *folder);

/* Paths are relative to the folder. Each makes any folders that are missing above its path. */
void gp_folder_mkdir(struct gp_folder *folder, const char *path);
void gp_folder_link(struct gp_folder *folder, const char *path, const char *target);
void gp_folder_bytes(struct gp_folder *folder, const char *path, const void *bytes, size_t size);
void gp_folder_print(struct gp_folder *folder, const char *path, const char *format, ...)
	GP_PRINTF(3, 4);

/* Writes `text`, and frees it. */
void gp_folder_text(struct gp_folder *folder, const char *path, struct gp_text *text);

#endif
