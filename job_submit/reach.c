#include "job_submit/reach.h"

#include <stdlib.h>
#include <string.h>

#include "cluster/hostlist.h"

#define BY_FEATURE "feature{"
/* Each takes a pass over all nodes. Any others are taken to exclude nothing. */
#define MOST_EXCLUDED_FEATURES GP_MAX_PODS

struct search {
	const struct gp_site *site;
	const struct gp_constraint *constraint;
	const struct gp_constraint *prefer;
	const char *reservations; /* NULL if it has none, or an unknown one */
	struct gp_reach *reach;
	bool features_are_known;
	gp_mask *required; /* sets of nodes; NULL if the job has no list */
	gp_mask *excluded;
};

static void add_partition(struct gp_reach *reach, const struct gp_snapshot *snapshot,
			  const struct gp_partition *named)
{
	const struct gp_partition *const partition = gp_snapshot_receiver(snapshot, named);

	for (size_t i = 0; i < reach->partition_count; i++) {
		if (reach->partitions[i] == partition)
			return;
	}
	reach->partitions[reach->partition_count++] = partition;
}

static void find_partitions(const job_desc_msg_t *job, const struct gp_snapshot *snapshot,
			    struct gp_reach *reach)
{
	const struct gp_partition *fallback = snapshot->default_partition;
	struct gp_span name;

	for (const char *rest = job->reservation; gp_list_next(&rest, &name);) {
		const struct gp_reservation *const found = gp_snapshot_reservation(snapshot, name);

		reach->names_unknown_place |= !found;
		if (found && *found->partition && gp_span_equals(name, job->reservation))
			fallback = gp_snapshot_partition(snapshot, gp_trimmed(found->partition));
	}
	for (const char *rest = job->partition; gp_list_next(&rest, &name);) {
		const struct gp_partition *const found = gp_snapshot_partition(snapshot, name);

		reach->names_unknown_place |= !found;
		if (found)
			add_partition(reach, snapshot, found);
	}
	if (reach->names_unknown_place) {
		for (size_t i = 0; i < snapshot->partition_count; i++)
			reach->partitions[i] = &snapshot->partitions[i];
		reach->partition_count = snapshot->partition_count;
	} else if (!reach->partition_count && fallback) {
		add_partition(reach, snapshot, fallback);
	}
}

/* What of `count` nodes of the set the job's reservations let it have. */
static struct gp_node_count within_reservations(const struct search *search,
						const struct gp_node_set *set,
						struct gp_node_count count)
{
	const struct gp_snapshot *const snapshot = search->site->snapshot;
	const char *rest = search->reservations;
	bool anywhere = !rest;

	for (struct gp_span name; gp_list_next(&rest, &name);) {
		const struct gp_reservation *const own = gp_snapshot_reservation(snapshot, name);

		if (gp_set_has(set->sample->reservations, (size_t)(own - snapshot->reservations))) {
			count.available = set->up ? count.all : 0;
			return count;
		}
		anywhere |= own->anywhere;
	}
	return anywhere ? count : (struct gp_node_count){0};
}

static void add_count(struct gp_node_count *sum, struct gp_node_count count, uint32_t factor)
{
	sum->all += factor * count.all;
	sum->available += factor * count.available;
	sum->part_reserved += factor * count.part_reserved;
}

/* Any count makes Slurm ignore the rest of a constraint, and brackets can override some of it. */
static bool lets_any_node_in(const struct gp_constraint *constraint)
{
	return constraint->nodes || constraint->overrides_left;
}

enum tally {
	ADD,
	ADD_AS_POSSIBLE, /* the job is to choose among others */
	ADD_AS_CHOICE,
	TAKE_AWAY,
};

/* Counts in or out some nodes that are like those of `set`. */
static void tally(struct search *search, const struct gp_node_set *set, struct gp_node_count count,
		  enum tally how)
{
	const struct gp_constraint *const constraint = search->constraint;
	const struct gp_constraint *const prefer = search->prefer;
	struct gp_kind_reach *const kind = &search->reach->kinds[set->kind];
	const bool meets = gp_constraint_is_met(constraint, set->sample->features);
	const bool preferred =
		prefer->text.length && gp_constraint_is_met(prefer, set->sample->features);
	const uint32_t factor = how == TAKE_AWAY ? UINT32_MAX : 1; /* which wraps round, as -1 */

	search->features_are_known |= meets;
	if (how != ADD_AS_CHOICE &&
	    (meets || preferred || lets_any_node_in(constraint) || lets_any_node_in(prefer)))
		kind->possible += factor * count.all;
	if (how == ADD_AS_POSSIBLE || (how == TAKE_AWAY && search->reach->required_is_choice))
		return;
	count = within_reservations(search, set, count);
	if (meets || constraint->nodes)
		add_count(&kind->allowed, count, factor);
	if (preferred || prefer->nodes)
		add_count(&kind->preferred, count, factor);
	if (prefer->nodes ? preferred : meets)
		kind->counted += factor * count.all;
}

static void tally_node(struct search *search, size_t node, enum tally how)
{
	const struct gp_node_set *const set = search->site->kinds.set_of_node[node];
	const struct gp_node_count one = {1, set->count.available > 0,
					  set->count.part_reserved > 0};

	tally(search, set, one, how);
}

/* Unless the job names a reservation, or a feature that is no pod's, a kind's sets are all one. */
static void tally_all(struct search *search, enum tally how)
{
	const struct gp_kinds *const kinds = &search->site->kinds;
	const bool by_set = search->constraint->names_others || search->prefer->names_others ||
			    search->reservations;

	for (const struct gp_kind *kind = kinds->all; kind < kinds->all + kinds->count; kind++) {
		for (size_t i = 0; i < (by_set ? kind->set_count : 1); i++)
			tally(search, &kind->sets[i], by_set ? kind->sets[i].count : kind->count,
			      how);
	}
}

static void mark_by_feature(const struct gp_snapshot *snapshot, const char *name, gp_mask *nodes)
{
	const struct gp_span feature = {name + strlen(BY_FEATURE),
					strcspn(name + strlen(BY_FEATURE), "}")};

	for (size_t i = 0; i < snapshot->node_count; i++) {
		if (gp_list_holds(snapshot->nodes[i].features, feature))
			gp_set_add(nodes, i);
	}
}

/* Names are counted by the nodes that they stand for: Slurm does not merge "p1[1-2]" with "p11". */
static struct gp_node_list read_list(const char *text, const struct gp_snapshot *snapshot,
				     bool knows_features, gp_mask *nodes)
{
	struct gp_node_list list = {0};
	unsigned features = 0;

	if (!text || !*text)
		return list;

	gp_hostlist names = gp_hostlist_read(text);
	list.opaque = !names || strchr(text, '{');
	for (char *name; names && (name = slurm_hostlist_shift(names)); free(name)) {
		const struct gp_cluster_node *const node = gp_snapshot_node(snapshot, name);
		const size_t index = node ? (size_t)(node - snapshot->nodes) : 0;

		if (knows_features && !strncmp(name, BY_FEATURE, strlen(BY_FEATURE))) {
			if (features++ < MOST_EXCLUDED_FEATURES)
				mark_by_feature(snapshot, name, nodes);
			continue;
		}
		list.written++;
		list.count += !node || !gp_set_has(nodes, index);
		list.has_unknown |= !node;
		if (node)
			gp_set_add(nodes, index);
	}
	if (names)
		slurm_hostlist_destroy(names);
	return list;
}

static void tally_lists(struct search *search)
{
	const struct gp_site *const site = search->site;

	for (size_t word = 0; word < gp_set_words(site->snapshot->node_count); word++) {
		if (!(search->required[word] | search->excluded[word]))
			continue;
		gp_for_each_bit (bit, search->excluded[word])
			tally_node(search, word * 64 + bit, TAKE_AWAY);
		gp_for_each_bit (bit, search->required[word] & ~search->excluded[word]) {
			const size_t node = word * 64 + bit;

			search->reach->kinds[site->kinds.set_of_node[node]->kind].listed++;
			if (search->reach->required_is_choice)
				tally_node(search, node, ADD_AS_CHOICE);
		}
	}
}

static bool read_lists(const job_desc_msg_t *job, struct search *search)
{
	const struct gp_snapshot *const snapshot = search->site->snapshot;
	const size_t words = gp_set_words(snapshot->node_count);
	struct gp_reach *const reach = search->reach;

	search->required = calloc(2 * words + 1, sizeof(gp_mask));
	if (!search->required)
		return false;
	search->excluded = search->required + words;
	reach->required = read_list(job->req_nodes, snapshot, false, search->required);
	reach->excluded =
		read_list(job->exc_nodes, snapshot, GP_SLURM_EXCLUDES_BY_FEATURE, search->excluded);
	/* Slurm adds the nodes that lie between those listed. */
	reach->required.opaque |=
		reach->required.count > 1 && job->contiguous && job->contiguous != NO_VAL16;
	reach->required_is_choice = GP_SLURM_SINCE(23, 2) && !reach->required.opaque &&
				    !reach->required.has_unknown &&
				    job->min_nodes < reach->required.count;
	return true;
}

struct gp_reach *gp_reach_find(const job_desc_msg_t *job, const struct gp_site *site,
			       const struct gp_constraint *constraint,
			       const struct gp_constraint *prefer)
{
	const size_t kinds = site->kinds.count;
	const size_t size = sizeof(struct gp_reach) + kinds * sizeof(struct gp_kind_reach);
	const size_t aligned = (size + sizeof(void *) - 1) / sizeof(void *) * sizeof(void *);
	struct gp_reach *const reach =
		calloc(1, aligned + site->snapshot->partition_count * sizeof(void *));
	struct search search = {
		.site = site, .constraint = constraint, .prefer = prefer, .reach = reach};

	if (!reach)
		return NULL;
	reach->partitions = (void *)((char *)reach + aligned);
	find_partitions(job, site->snapshot, reach);
	if (!reach->names_unknown_place && !gp_list_is_empty(job->reservation))
		search.reservations = job->reservation;
	if ((job->req_nodes || job->exc_nodes) && !read_lists(job, &search)) {
		free(reach);
		return NULL;
	}
	tally_all(&search, reach->required_is_choice ? ADD_AS_POSSIBLE : ADD);
	if (search.required)
		tally_lists(&search);
	free(search.required);

	/* Slurm refuses features that no node has, unless they are newer than the snapshot. */
	for (size_t i = 0; i < kinds && !search.features_are_known && constraint->names_others; i++)
		reach->kinds[i].possible = site->kinds.all[i].count.all;
	return reach;
}
