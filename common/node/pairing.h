/* Pairs GPUs with NICs by an NCCL topology file, where the machine does not show its switches. */
#ifndef GPUPOD_PAIRING_H
#define GPUPOD_PAIRING_H

#include "common/node/node.h"

/*
 * Takes the first of: the site's file, `named`; the one in the node's /etc/nccl.conf; the
 * profile's; NCCL's default. The last three are read only if no GPU shares a switch with a NIC.
 */
bool gp_pairing_start(struct gp_node *node, const char *named, struct gpupod_error *error);

/* Whether the user's NCCL_TOPO_FILE, `path`, would replace the file that was taken. */
bool gp_pairing_yields_to(const struct gp_node *node, const char *path);

/* A user's file, as a child process read it. The pointers lead into the packed text. */
struct gp_pairing_file {
	const char *path;  /* NULL if there is none */
	const char *error; /* why it could not be read; else empty */
	bool missing;
	struct gp_span xml;
};

/* Reads the file, so call it only with the user's privileges. */
void gp_pairing_file_pack(const char *path, struct gp_text *packed);
struct gp_pairing_file gp_pairing_file_unpack(const char *cursor, const char *end);

/* Pairs by the user's file instead. The rails must then be chosen anew. */
bool gp_pairing_replace(struct gp_node *node, const struct gp_pairing_file *file,
			struct gpupod_error *error);

#endif
