#include "common/nccl/device_list.h"

#include <stdlib.h>
#include <string.h>

static const unsigned max_entries[] = {
	[GP_DIALECT_NCCL] = 32,
	[GP_DIALECT_NVSHMEM] = 48,
	[GP_DIALECT_UCX] = GP_DEVICE_LIST_MAX_ENTRIES,
};

static bool skip_prefix(const char **text, char prefix)
{
	const bool present = **text == prefix;

	*text += present;
	return present;
}

void gp_device_list_parse(const char *text, enum gp_dialect dialect, struct gp_device_list *devices)
{
	devices->excludes = skip_prefix(&text, '^');
	devices->exact = dialect != GP_DIALECT_NCCL || skip_prefix(&text, '=');
	devices->count = 0;
	if (dialect == GP_DIALECT_UCX && strcmp(text, "all") == 0)
		return;
	while (*text && devices->count < max_entries[dialect]) {
		const struct gp_span name = {text, strcspn(text, ",:")};
		const char *const rest = text + name.length;
		const bool has_port = rest[0] == ':' && !strchr(",:", rest[1]);

		if (name.length > 0)
			devices->entries[devices->count++] = (struct gp_device_list_entry){
				name, has_port ? strtol(rest + 1, NULL, 10) : GP_ANY_PORT};
		text += strcspn(text, ",");
		skip_prefix(&text, ',');
	}
}

bool gp_device_list_entry_matches(const struct gp_device_list *devices, unsigned entry,
				  const char *name, long port)
{
	const struct gp_device_list_entry *const wanted = &devices->entries[entry];

	return strncmp(name, wanted->name.start, wanted->name.length) == 0 &&
	       (!devices->exact || name[wanted->name.length] == '\0') &&
	       (wanted->port == GP_ANY_PORT || port == GP_ANY_PORT || wanted->port == port);
}

bool gp_device_list_selects(const struct gp_device_list *devices, const char *name, long port)
{
	bool listed = devices->count == 0;

	for (unsigned i = 0; i < devices->count && !listed; i++)
		listed = gp_device_list_entry_matches(devices, i, name, port);
	return listed != devices->excludes;
}
