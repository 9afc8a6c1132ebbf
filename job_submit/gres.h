/* Slurm's TRES strings, such as "cpu=2,gres/gpu:a100:4", read the way slurmctld reads them. */
#ifndef GPUPOD_GRES_H
#define GPUPOD_GRES_H

#include "common/base/text.h"
#include "common/base/words.h"

struct gp_gres {
	struct gp_span text; /* as the user wrote it, without Slurm's prefix */
	struct gp_span name;
	struct gp_span type; /* empty if none */
	uint32_t count;
	const char *fault; /* why it is malformed, or NULL */
};

/* Steps through the GRES items, advancing `*cursor`. Returns false at the end. NULL is empty. */
bool gp_gres_next(const char **cursor, struct gp_gres *gres);

/* Whether any item has the name of `gres`, which is "name" or "name:type". */
bool gp_gres_mentions(const char *list, const char *gres);

/* Appends the items of `list`, GRES or not, but for the GPUs. */
void gp_gres_copy_without_gpus(const char *list, struct gp_text *copy);

/* Finds the item that counts for the GPUs: the last, as Slurm skips counts of 0. */
bool gp_gres_find_gpus(const char *list, struct gp_gres *gpus);

#endif
