#include "cluster/identities.h"

#include <errno.h>
#include <grp.h>
#include <pwd.h>
#include <stdlib.h>
#include <string.h>

#define FIRST_BUFFER (16 << 10)
#define LARGEST_BUFFER (64 << 20)

static int by_name(const void *a, const void *b)
{
	return strcmp(((const struct gp_identity *)a)->name, ((const struct gp_identity *)b)->name);
}

static int compare_to_identity(const void *key, const void *item)
{
	const struct gp_span *const name = key;
	const char *const other = ((const struct gp_identity *)item)->name;
	const int order = strncmp(name->start, other, name->length);

	return order ? order : -(other[name->length] != '\0');
}

/* NULL unless the list has an answer for the name. */
static const struct gp_identity *find(const struct gp_identity_list *list, struct gp_span name)
{
	const struct gp_identity *const found =
		list && list->count ? bsearch(&name, list->sorted, list->count,
					      sizeof(*list->sorted), compare_to_identity)
				    : NULL;

	return found && found->known ? found : NULL;
}

static bool read_number(struct gp_span name, uint32_t *id)
{
	struct gpupod_error not_a_number;
	uint64_t number;

	if (!gp_parse_number(name, 0, UINT32_MAX, &number, &not_a_number))
		return false;
	*id = (uint32_t)number;
	return true;
}

static size_t count_items(const char *list)
{
	size_t count = 0;

	for (struct gp_span item; gp_list_next(&list, &item);)
		count++;
	return count;
}

static struct gp_identity_list list_names(const char *names, struct gp_pool *pool)
{
	struct gp_identity_list list = {
		gp_pool_array(pool, count_items(names), sizeof(*list.sorted)), 0};

	for (struct gp_span name; list.sorted && gp_list_next(&names, &name);) {
		char *const copy = gp_pool_array(pool, name.length + 1, 1);

		if (copy)
			list.sorted[list.count++].name = memcpy(copy, name.start, name.length);
	}
	if (list.count)
		qsort(list.sorted, list.count, sizeof(*list.sorted), by_name);
	return list;
}

static void keep_id(struct gp_identity *identity, const struct gp_identity *last)
{
	identity->known = last != NULL;
	identity->id = last ? last->id : 0;
}

static void look_up_user(struct gp_identity *user, const struct gp_identity *last)
{
	char strings[FIRST_BUFFER];
	struct passwd entry;
	struct passwd *found = NULL;

	getpwnam_r(user->name, &entry, strings, sizeof(strings), &found);
	if (found)
		user->id = found->pw_uid;
	user->known = user->fresh = found || read_number(gp_trimmed(user->name), &user->id);
	if (!user->fresh)
		keep_id(user, last);
}

/* A group may have thousands of members, so only a new one is looked up. */
static void list_members(struct gp_identity *group, char *const *names,
			 const struct gp_identity *last, struct gp_pool *pool)
{
	struct gp_identity_list *const members = &group->members;
	size_t count = 0;

	while (names[count])
		count++;
	members->sorted = gp_pool_array(pool, count, sizeof(*members->sorted));
	if (!members->sorted)
		return;
	for (; members->count < count; members->count++) {
		struct gp_identity *const member = &members->sorted[members->count];

		member->name = gp_pool_string(pool, names[members->count]);
		keep_id(member, find(last ? &last->members : NULL, gp_trimmed(member->name)));
		if (!member->known)
			look_up_user(member, NULL);
	}
	qsort(members->sorted, count, sizeof(*members->sorted), by_name);
}

static void keep_group(struct gp_identity *group, const struct gp_identity *last,
		       struct gp_pool *pool)
{
	struct gp_identity_list *const members = &group->members;

	keep_id(group, last);
	members->sorted = gp_pool_array(pool, last->members.count, sizeof(*members->sorted));
	for (; members->sorted && members->count < last->members.count; members->count++) {
		struct gp_identity *const member = &members->sorted[members->count];

		*member = last->members.sorted[members->count];
		member->name = gp_pool_string(pool, member->name);
	}
}

static void look_up_group(struct gp_identity *group, const struct gp_identity *last,
			  struct gp_pool *pool)
{
	const bool numbered = read_number(gp_trimmed(group->name), &group->id);
	struct group entry;
	struct group *found = NULL;
	int result = ERANGE;

	for (size_t size = FIRST_BUFFER; result == ERANGE && size <= LARGEST_BUFFER; size *= 4) {
		char *const strings = malloc(size);

		pool->failed |= !strings;
		if (!strings)
			return;
		result = numbered ? getgrgid_r(group->id, &entry, strings, size, &found)
				  : getgrnam_r(group->name, &entry, strings, size, &found);
		if (found) {
			group->id = found->gr_gid;
			list_members(group, found->gr_mem, last, pool);
		}
		free(strings);
	}
	group->known = group->fresh = found != NULL;
	if (!found && last)
		keep_group(group, last, pool);
}

struct gp_identities *gp_identities_look_up(const char *users, const char *groups,
					    const struct gp_identities *last)
{
	struct gp_identities *const now = calloc(1, sizeof(*now));

	if (!now)
		return NULL;
	now->users = list_names(users, &now->pool);
	now->groups = list_names(groups, &now->pool);
	for (size_t i = 0; i < now->users.count; i++) {
		struct gp_identity *const user = &now->users.sorted[i];

		look_up_user(user, find(last ? &last->users : NULL, gp_trimmed(user->name)));
	}
	for (size_t i = 0; i < now->groups.count; i++) {
		struct gp_identity *const group = &now->groups.sorted[i];

		look_up_group(group, find(last ? &last->groups : NULL, gp_trimmed(group->name)),
			      &now->pool);
	}
	if (!now->pool.failed)
		return now;
	gp_identities_free(now);
	return NULL;
}

void gp_identities_free(struct gp_identities *identities)
{
	if (identities)
		gp_pool_free(&identities->pool);
	free(identities);
}

static int by_id(const void *a, const void *b)
{
	const uint32_t left = *(const uint32_t *)a;
	const uint32_t right = *(const uint32_t *)b;

	return (left > right) - (left < right);
}

static void add_id(const struct gp_identity *identity, struct gp_span name, uint32_t *ids,
		   size_t *count)
{
	if (identity)
		ids[(*count)++] = identity->id;
	else
		*count += read_number(name, &ids[*count]);
}

struct gp_people gp_people_named(const char *users, const char *groups,
				 const struct gp_identities *identities, struct gp_pool *pool)
{
	const struct gp_identity_list *const known_groups = identities ? &identities->groups : NULL;
	size_t most = count_items(users);
	struct gp_span name;

	for (const char *rest = groups; gp_list_next(&rest, &name);) {
		const struct gp_identity *const group = find(known_groups, name);

		most += group ? group->members.count : 0;
	}

	struct gp_people people = {
		.uids = gp_pool_array(pool, most, sizeof(uint32_t)),
		.gids = gp_pool_array(pool, count_items(groups), sizeof(uint32_t)),
	};
	if (!people.uids || !people.gids)
		return people;
	while (gp_list_next(&users, &name))
		add_id(find(identities ? &identities->users : NULL, name), name, people.uids,
		       &people.uid_count);
	while (gp_list_next(&groups, &name)) {
		const struct gp_identity *const group = find(known_groups, name);

		add_id(group, name, people.gids, &people.gid_count);
		people.incomplete |= !group || group->members.count == 0;
		for (size_t i = 0; group && i < group->members.count; i++) {
			if (group->members.sorted[i].known)
				people.uids[people.uid_count++] = group->members.sorted[i].id;
		}
	}
	qsort(people.uids, people.uid_count, sizeof(uint32_t), by_id);
	qsort(people.gids, people.gid_count, sizeof(uint32_t), by_id);
	return people;
}

static bool has_id(const uint32_t *ids, size_t count, uint32_t id)
{
	return count > 0 && bsearch(&id, ids, count, sizeof(id), by_id);
}

bool gp_people_include(const struct gp_people *people, uint32_t uid, uint32_t gid)
{
	return has_id(people->uids, people->uid_count, uid) ||
	       has_id(people->gids, people->gid_count, gid);
}
