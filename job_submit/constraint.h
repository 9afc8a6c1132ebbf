/* --constraint and --prefer, by Slurm's grammar: left to right, with no precedence. */
#ifndef GPUPOD_CONSTRAINT_H
#define GPUPOD_CONSTRAINT_H

#include "common/base/words.h"
#include "common/config/config.h"

struct gp_constraint {
	struct gp_span text; /* without the blanks around it; empty if there is none */
	bool padded;         /* there were such blanks */
	const char *fault;   /* why it is malformed, or NULL */
	gp_mask named;       /* pods whose feature appears in it */
	gp_mask implied;     /* pods whose feature it demands of every node, counts aside */
	gp_mask counted;     /* pods whose feature is part of a counted term */
	uint32_t nodes;      /* the sum of its counts. Any count makes Slurm ignore the rest */
	bool names_others;   /* it has a feature that is no pod's */
	bool only_ands;      /* it has no '|' */
	bool only_ors;       /* it is plain features with '|' between them */
	/* Slurm 22.05 lets "[a|(b&c)]" override the features to its left. */
	bool overrides_left;
};

/* `text` may be NULL. The result points into it. */
void gp_constraint_read(const char *text, const struct gp_config *config,
			struct gp_constraint *constraint);

/*
 * Whether a node with that list of features meets it, or one of its counted terms. Every node
 * meets one that is empty or malformed.
 */
bool gp_constraint_is_met(const struct gp_constraint *constraint, const char *features);

/* The text without a trailing operator, which Slurm tolerates: "&feature" can follow this. */
struct gp_span gp_constraint_stem(const struct gp_constraint *constraint);

#endif
