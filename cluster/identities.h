/* The name service's answers about users and groups. */
#ifndef GPUPOD_IDENTITIES_H
#define GPUPOD_IDENTITIES_H

#include "common/base/pool.h"
#include "common/base/words.h"

/* A user, or a group with its members. */
struct gp_identity {
	const char *name;
	bool known; /* there has been an answer, now or before */
	bool fresh; /* it is from the latest look-up */
	uint32_t id;
	struct gp_identity_list {
		struct gp_identity *sorted; /* by name */
		size_t count;
	} members;
};

struct gp_identities {
	struct gp_identity_list users;
	struct gp_identity_list groups;
	struct gp_pool pool;
};

/*
 * Looks up two lists of names, which can take any time. A name that gets no answer keeps the one
 * in `last`, which may be NULL. Returns them for gp_identities_free(), or NULL if memory ran out.
 */
struct gp_identities *gp_identities_look_up(const char *users, const char *groups,
					    const struct gp_identities *last);

/* Accepts NULL. */
void gp_identities_free(struct gp_identities *identities);

/* Some users: by their ids, and by the primary groups that no list of members shows. */
struct gp_people {
	uint32_t *uids;
	size_t uid_count;
	uint32_t *gids;
	size_t gid_count;
	bool incomplete; /* a group is unknown, or the name service keeps its members to itself */
};

/* Those whom two lists name. A number stands for itself. `identities` may be NULL. */
struct gp_people gp_people_named(const char *users, const char *groups,
				 const struct gp_identities *identities, struct gp_pool *pool);

bool gp_people_include(const struct gp_people *people, uint32_t uid, uint32_t gid);

#endif
