/* A line of the history: one step on one node. Its texts are interned, and never NULL. */
#ifndef GPUPOD_HISTORY_ENTRY_H
#define GPUPOD_HISTORY_ENTRY_H

#include "cli/history/query.h"

/* What a packet is taken to hold, where a rail counts only those. */
#define GP_PACKET_BYTES 1000

/* In bytes. */
struct gp_traffic {
	double sent;
	double received;
};

static inline double gp_both_ways(struct gp_traffic traffic)
{
	return traffic.sent + traffic.received;
}

struct gp_rail_entry {
	const char *name;
	bool is_counted;
	struct gp_traffic traffic; /* without that of its netdev */
};

/* A counter of a rail or a GPU that rose. */
struct gp_rise {
	const char *device;
	const char *counter;
	double amount;
};

struct gp_rises {
	struct gp_rise *items;
	size_t count;
};

struct gp_variable_entry {
	const char *name;
	const char *value;
	const char *origin;
};

struct gp_finding_entry {
	const char *when;
	const char *id;
	const char *subject;
	const char *status;
	const char *detail;
};

struct gp_entry {
	uint32_t job;
	uint32_t uid;
	const char *array;
	const char *step;
	const char *node;
	const char *user;
	const char *profile;
	double start; /* in seconds since 1970 */
	double seconds;
	bool has_started;
	unsigned exit_code;
	unsigned signal;
	size_t task_count;

	struct gp_finding_entry *findings;
	size_t finding_count;
	struct gp_variable_entry *variables;
	size_t variable_count;
	struct gp_rail_entry *rails;
	size_t rail_count;
	struct gp_rises rail_rises;
	struct gp_rises gpu_rises;

	size_t counted_rails;
	double rail_bytes;
	bool counts_packets;
	bool counts_tcp;
	struct gp_traffic front_end;
	struct gp_traffic netdevs; /* of the rails */

	const char *json; /* the whole line, if that was asked for */
};

enum gp_line_kind {
	GP_LINE_WANTED,
	GP_LINE_OTHER,
	GP_LINE_TORN,
	GP_LINE_LATER, /* of a later format */
};

/* Fills `entry` if the query wants the line. */
enum gp_line_kind gp_entry_parse(struct gp_span line, const struct gp_query *query, bool keeps_json,
				 struct gp_entry *entry);

/* Whether it is a job's script or shell, which spans the job's other steps. */
bool gp_entry_is_shell(const struct gp_entry *entry);

#endif
