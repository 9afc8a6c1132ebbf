#include "common/health/device_list.h"

#include <stdlib.h>
#include <string.h>

static const unsigned max_entries[] = {
	[GP_DIALECT_NCCL] = 32,
	[GP_DIALECT_NVSHMEM] = 48,
	[GP_DIALECT_UCX] = GP_FILTER_MAX_ENTRIES,
};

static bool skip_prefix(const char **text, char prefix)
{
	const bool present = **text == prefix;

	*text += present;
	return present;
}

void gp_filter_parse(const char *text, enum gp_dialect dialect, struct gp_filter *filter)
{
	filter->excludes = skip_prefix(&text, '^');
	filter->exact = dialect != GP_DIALECT_NCCL || skip_prefix(&text, '=');
	filter->count = 0;
	if (dialect == GP_DIALECT_UCX && strcmp(text, "all") == 0)
		return;
	while (*text && filter->count < max_entries[dialect]) {
		const struct gp_span name = {text, strcspn(text, ",:")};
		const char *const rest = text + name.length;
		const bool has_port = rest[0] == ':' && !strchr(",:", rest[1]);

		if (name.length > 0)
			filter->entries[filter->count++] = (struct gp_filter_entry){
				name, has_port ? strtol(rest + 1, NULL, 10) : GP_ANY_PORT};
		text += strcspn(text, ",");
		skip_prefix(&text, ',');
	}
}

bool gp_filter_entry_matches(const struct gp_filter *filter, unsigned entry, const char *name,
			     long port)
{
	const struct gp_filter_entry *const wanted = &filter->entries[entry];

	return strncmp(name, wanted->name.start, wanted->name.length) == 0 &&
	       (!filter->exact || name[wanted->name.length] == '\0') &&
	       (wanted->port == GP_ANY_PORT || port == GP_ANY_PORT || wanted->port == port);
}

bool gp_filter_selects(const struct gp_filter *filter, const char *name, long port)
{
	bool listed = filter->count == 0;

	for (unsigned i = 0; i < filter->count && !listed; i++)
		listed = gp_filter_entry_matches(filter, i, name, port);
	return listed != filter->excludes;
}
