#include "cli/history/outliers.h"

#include <sys/param.h>

#include "cli/history/memory.h"

/* Less traffic than either of these says nothing. */
#define LEAST_BYTES 100e6
#define LEAST_BYTES_PER_S 1e6

/* How many times less a rail or node must carry. In a tree or pipeline, some nodes do carry less.
 */
#define RAIL_RATIO 3
#define NODE_RATIO 4

#define TCP_RATIO 10        /* to the rails' own traffic */
#define MOST_ONE_WAY 4      /* times the other direction, on a node */
#define MOST_IMBALANCE 1.25 /* the same, over all nodes */

#define ERROR_RATIO 10
#define LEAST_ERRORS 100
#define LEAST_ERRORS_PER_S (10.0 / 3600)

#define SLOWED_RATIO 4
#define LEAST_SLOWED_MS 1000
#define LEAST_SLOWED_MS_PER_S 10

#define for_each_entry(entry, step)                                                                \
	for (const struct gp_entry *entry = (step)->entries;                                       \
	     (entry) < (step)->entries + (step)->count; (entry)++)

struct comparison {
	const struct gp_job_step *step;
	struct gp_remarks *outliers;
};

/* Samples with the same key are peers. */
struct sample {
	const char *key;
	const struct gp_entry *entry;
	double amount;
	const char *text; /* a device, or a setting's value */
	const char *origin;
};

struct samples {
	struct sample *items;
	size_t count;
};

typedef void judge_fn(const struct comparison *comparison, struct samples peers);

static void remark(const struct comparison *comparison, const struct gp_entry *entry,
		   const char *id, const char *subject, const char *detail)
{
	GP_APPEND(comparison->outliers, comparison->step, entry->node,
		  {"", id, subject, "", detail});
}

static int compare_samples(const void *left, const void *right)
{
	const struct sample *const one = left;
	const struct sample *const other = right;
	int order = strcmp(one->key, other->key);

	order = order ? order : GP_COMPARE(one->amount, other->amount);
	order = order ? order : strcmp(one->text, other->text);
	return order ? order : GP_COMPARE(one->entry, other->entry);
}

/* Gives `judge` each set of peers, in rising order, and frees the samples. */
static void judge_all(const struct comparison *comparison, struct samples *samples, judge_fn *judge)
{
	GP_SORT(samples, compare_samples);
	for (size_t first = 0, end = 0; first < samples->count; first = end) {
		while (end < samples->count && samples->items[end].key == samples->items[first].key)
			end++;
		judge(comparison, (struct samples){&samples->items[first], end - first});
	}
	free(samples->items);
}

/* What more than a quarter of the peers have in common is the job's way, and does not stand out. */
static size_t most_outliers(size_t peers)
{
	return peers < 2 ? 0 : MAX(peers / 4, 1);
}

static double median(struct samples peers)
{
	return peers.items[peers.count / 2].amount;
}

static bool is_much(const struct gp_entry *entry, double bytes)
{
	return bytes >= MAX(LEAST_BYTES, LEAST_BYTES_PER_S * entry->seconds);
}

static struct gp_traffic tcp_of(const struct gp_entry *entry)
{
	return (struct gp_traffic){entry->front_end.sent + entry->netdevs.sent,
				   entry->front_end.received + entry->netdevs.received};
}

static bool is_balanced(struct gp_traffic traffic, double ratio)
{
	return MAX(traffic.sent, traffic.received) <= ratio * MIN(traffic.sent, traffic.received);
}

/* Reading data and writing checkpoints go mostly one way, and collectives go both. */
static bool exchanges_by_tcp(const struct gp_entry *entry)
{
	const struct gp_traffic tcp = tcp_of(entry);

	return entry->counted_rails && entry->counted_rails == entry->rail_count &&
	       is_much(entry, gp_both_ways(tcp)) && is_balanced(tcp, MOST_ONE_WAY) &&
	       gp_both_ways(tcp) > TCP_RATIO * entry->rail_bytes;
}

static void remark_on_tcp(const struct comparison *comparison, const struct gp_entry *entry,
			  struct gp_traffic tcp, double rail_bytes, const char *whose)
{
	const bool on_front_end = entry->front_end.sent >= entry->netdevs.sent;

	remark(comparison, entry, "tcp", "",
	       gp_internf("probably fell back to TCP: %s %s carried %s, and RDMA %s", whose,
			  on_front_end ? "front end" : "rails' netdevs",
			  gp_describe_traffic(gp_both_ways(tcp), false),
			  gp_describe_traffic(rail_bytes, entry->counts_packets)));
}

/* How many of the step's nodes carried much more by RDMA than this one. */
static size_t count_busier(const struct gp_job_step *step, const struct gp_entry *entry)
{
	size_t count = 0;

	for_each_entry (other, step)
		count += is_much(other, other->rail_bytes) &&
			 other->rail_bytes > NODE_RATIO * entry->rail_bytes;
	return count;
}

/* Either most nodes did so with each other, or a few did while most used their rails. */
static void find_fall_back(const struct comparison *comparison)
{
	const struct gp_job_step *const step = comparison->step;
	struct gp_traffic sum = {0};
	double rail_bytes = 0;
	size_t by_tcp = 0;

	for_each_entry (entry, step) {
		if (!exchanges_by_tcp(entry))
			continue;
		by_tcp++;
		sum.sent += tcp_of(entry).sent;
		sum.received += tcp_of(entry).received;
		rail_bytes += entry->rail_bytes;
	}

	const bool is_general = 2 * by_tcp > step->count;
	for_each_entry (entry, step) {
		if (!exchanges_by_tcp(entry))
			continue;
		if (is_general && is_balanced(sum, MOST_IMBALANCE))
			remark_on_tcp(comparison, entry, sum, rail_bytes, "together, their");
		else if (!is_general && 2 * count_busier(step, entry) >= step->count)
			remark_on_tcp(comparison, entry, tcp_of(entry), entry->rail_bytes, "its");
	}
}

/* Of the rails with that name, or of all. */
static struct gp_traffic busiest_rail(const struct gp_entry *entry, const char *name)
{
	struct gp_traffic most = {0};

	for (const struct gp_rail_entry *rail = entry->rails;
	     rail < entry->rails + entry->rail_count; rail++) {
		if ((!name || rail->name == name) &&
		    gp_both_ways(rail->traffic) > gp_both_ways(most))
			most = rail->traffic;
	}
	return most;
}

/* Only too little stands out: much is what a rank that reads the data or saves the model has. */
static bool carried_little(struct samples peers, size_t index, double ratio)
{
	const double usual = peers.items[most_outliers(peers.count)].amount;

	return is_much(peers.items[index].entry, usual) &&
	       peers.items[index].amount * ratio < usual;
}

static void judge_rails(const struct comparison *comparison, struct samples peers)
{
	for (size_t i = 0; i < most_outliers(peers.count); i++) {
		const struct sample *const rail = &peers.items[i];
		const bool as_packets = rail->entry->counts_packets;
		const struct gp_traffic busiest = busiest_rail(rail->entry, NULL);
		/* A single peer may have used the rail only to read the data. */
		const bool lacks_peers =
			peers.count == 2 && is_balanced(busiest, MOST_ONE_WAY) &&
			!is_balanced(busiest_rail(peers.items[1].entry, rail->text), MOST_ONE_WAY);

		if (!lacks_peers && carried_little(peers, i, RAIL_RATIO) &&
		    is_much(rail->entry, gp_both_ways(busiest)) &&
		    rail->amount * RAIL_RATIO < gp_both_ways(busiest))
			remark(comparison, rail->entry, "rail-traffic", rail->text,
			       gp_internf("carried %s, against %s on other nodes",
					  gp_describe_traffic(rail->amount, as_packets),
					  gp_describe_traffic(median(peers), as_packets)));
	}
}

/* Of two nodes, the other may be the one that reads the data. */
static void judge_nodes(const struct comparison *comparison, struct samples peers)
{
	for (size_t i = 0; peers.count > 2 && i < most_outliers(peers.count); i++) {
		const struct sample *const node = &peers.items[i];
		const bool as_packets = node->entry->counts_packets;

		if (carried_little(peers, i, NODE_RATIO) && !exchanges_by_tcp(node->entry))
			remark(comparison, node->entry, "node-traffic", "",
			       gp_internf("its rails carried %s, against %s on other nodes",
					  gp_describe_traffic(node->amount, as_packets),
					  gp_describe_traffic(median(peers), as_packets)));
	}
}

/* Nodes are peers in traffic if they have as many tasks and rails. */
static void compare_traffic(const struct comparison *comparison)
{
	struct samples rails = {0};
	struct samples nodes = {0};

	for_each_entry (entry, comparison->step) {
		if (entry->counted_rails)
			GP_APPEND(&nodes,
				  gp_internf("%zu %zu", entry->task_count, entry->counted_rails),
				  entry, entry->rail_bytes, "", NULL);
		for (const struct gp_rail_entry *rail = entry->rails;
		     rail < entry->rails + entry->rail_count; rail++) {
			if (rail->is_counted)
				GP_APPEND(&rails,
					  gp_internf("%zu %s", entry->task_count, rail->name),
					  entry, gp_both_ways(rail->traffic), rail->name, NULL);
		}
	}
	judge_all(comparison, &rails, judge_rails);
	judge_all(comparison, &nodes, judge_nodes);
}

/* The amount with `rank` above it, where the peers that have no sample count as 0. */
static double from_top(struct samples risen, size_t rank)
{
	return rank < risen.count ? risen.items[risen.count - 1 - rank].amount : 0;
}

static void judge_errors(const struct comparison *comparison, struct samples risen)
{
	size_t rails = 0;

	for_each_entry (entry, comparison->step)
		rails += entry->rail_count;

	const double usual = from_top(risen, most_outliers(rails));
	for (const struct sample *rail = risen.items; rail < risen.items + risen.count; rail++) {
		if (rail->amount > ERROR_RATIO * usual &&
		    rail->amount >= MAX(LEAST_ERRORS, LEAST_ERRORS_PER_S * rail->entry->seconds))
			remark(comparison, rail->entry, "errors", rail->text,
			       gp_internf("%s rose by %.0f, against %.0f on other rails", rail->key,
					  rail->amount, from_top(risen, rails / 2)));
	}
}

static void judge_slowdowns(const struct comparison *comparison, struct samples slowed)
{
	const size_t nodes = comparison->step->count;
	const double usual = from_top(slowed, most_outliers(nodes));

	for (const struct sample *gpu = slowed.items; gpu < slowed.items + slowed.count; gpu++) {
		if (gpu->amount > SLOWED_RATIO * usual &&
		    gpu->amount >=
			    MAX(LEAST_SLOWED_MS, LEAST_SLOWED_MS_PER_S * gpu->entry->seconds))
			remark(comparison, gpu->entry, "slowed", gpu->text,
			       gp_internf(
				       "was slowed by %s for %.1f s, against %.1f s on other nodes",
				       gpu->key, gpu->amount / 1000,
				       from_top(slowed, nodes / 2) / 1000));
	}
}

/* A node is as slow as its slowest GPU. */
static void add_slowest(const struct gp_entry *entry, const char *counter, const char *cause,
			struct samples *samples)
{
	const struct gp_rise *slowest = NULL;

	for (size_t i = 0; i < entry->gpu_rises.count; i++) {
		const struct gp_rise *const rise = &entry->gpu_rises.items[i];

		if (strcmp(rise->counter, counter) == 0 &&
		    (!slowest || rise->amount > slowest->amount))
			slowest = rise;
	}
	if (slowest)
		GP_APPEND(samples, gp_intern(cause), entry, slowest->amount, slowest->device, NULL);
}

static void compare_counters(const struct comparison *comparison)
{
	struct samples errors = {0};
	struct samples slowdowns = {0};

	for_each_entry (entry, comparison->step) {
		for (size_t i = 0; i < entry->rail_rises.count; i++) {
			const struct gp_rise *const rise = &entry->rail_rises.items[i];

			GP_APPEND(&errors, rise->counter, entry, rise->amount, rise->device, NULL);
		}
		add_slowest(entry, "thermal_slowdown_ms", "heat", &slowdowns);
		add_slowest(entry, "power_brake_ms", "the power brake", &slowdowns);
	}
	judge_all(comparison, &errors, judge_errors);
	judge_all(comparison, &slowdowns, judge_slowdowns);
}

/* The longest run of samples with one value. */
static struct samples commonest(struct samples peers)
{
	struct samples longest = {0};

	for (size_t first = 0, end = 0; first < peers.count; first = end) {
		while (end < peers.count && peers.items[end].text == peers.items[first].text)
			end++;
		if (end - first > longest.count)
			longest = (struct samples){&peers.items[first], end - first};
	}
	return longest;
}

/* NULL is a variable that is not set. */
static const char *describe_value(const struct sample *sample)
{
	return !sample          ? "not set"
	       : sample->origin ? gp_internf("'%s' (%s)", sample->text, sample->origin)
				: gp_internf("'%s'", sample->text);
}

static void remark_on_value(const struct comparison *comparison, const struct gp_entry *entry,
			    const char *name, const struct sample *own, const struct sample *usual)
{
	const struct gp_job_step *const step = comparison->step;
	const char *const others =
		step->count == 2 ? step->entries[entry == step->entries].node : "other nodes";

	remark(comparison, entry, *name ? "variable" : "profile", name,
	       gp_internf("%s %s, against %s on %s", *name ? "is" : "its profile is",
			  describe_value(own), describe_value(usual), others));
}

/* A node whose tasks never started has no variables. The profile has an empty key. */
static bool has_setting(const struct gp_entry *entry, const char *key)
{
	return *key ? entry->variable_count > 0 : *entry->profile != '\0';
}

static void judge_values(const struct comparison *comparison, struct samples set)
{
	const char *const name = set.items->key;
	const struct samples common = commonest(set);
	struct gp_set set_on = {0};
	size_t nodes = 0;

	for_each_entry (entry, comparison->step)
		nodes += has_setting(entry, name);

	const size_t unset = nodes - set.count;
	const struct sample *const usual = common.count > unset ? common.items : NULL;
	if (nodes - MAX(common.count, unset) > most_outliers(nodes))
		return;
	for (const struct sample *own = set.items; own < set.items + set.count; own++) {
		if (!usual || own->text != usual->text)
			remark_on_value(comparison, own->entry, name, own, usual);
		gp_set_add(&set_on, own->entry->node);
	}
	for_each_entry (entry, comparison->step) {
		if (usual && has_setting(entry, name) && !gp_set_has(&set_on, entry->node))
			remark_on_value(comparison, entry, name, NULL, usual);
	}
	gp_set_clear(&set_on);
}

static void compare_settings(const struct comparison *comparison)
{
	struct samples settings = {0};

	for_each_entry (entry, comparison->step) {
		if (*entry->profile)
			GP_APPEND(&settings, gp_intern(""), entry, 0, entry->profile, NULL);
		for (size_t i = 0; i < entry->variable_count; i++) {
			const struct gp_variable_entry *const variable = &entry->variables[i];
			/* gpupod fits these to the GPUs that a node's first task happens to have.
			 */
			const bool follows_task =
				strcmp(variable->origin, "profile") == 0 &&
				gp_list_contains("UCX_NET_DEVICES,NVSHMEM_HCA_LIST",
						 variable->name);

			if (*variable->name)
				GP_APPEND(&settings, variable->name, entry, 0,
					  follows_task ? gp_intern("the task's own rails")
						       : variable->value,
					  variable->origin);
		}
	}
	judge_all(comparison, &settings, judge_values);
}

struct gp_remarks gp_find_outliers(const struct gp_job *job)
{
	struct gp_remarks outliers = {0};

	for (size_t i = 0; i < job->count; i++) {
		const struct comparison comparison = {&job->items[i], &outliers};

		if (comparison.step->spans_steps)
			continue;
		compare_counters(&comparison);
		if (comparison.step->count < 2)
			continue;
		find_fall_back(&comparison);
		compare_traffic(&comparison);
		compare_settings(&comparison);
	}
	gp_remarks_sort(&outliers);
	return outliers;
}
