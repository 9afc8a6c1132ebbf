/* These name what to keep, not what to drop, so that a new driver's additions cannot leak. */
#include "common/node/capture/filters.h"

#include <fnmatch.h>
#include <string.h>

#include "common/base/array.h"
#include "common/base/words.h"

#define MOST_DIGITS 9

bool gp_matches_any(const char *line, const char *const patterns[])
{
	while (*patterns && fnmatch(*patterns, line, 0) != 0)
		patterns++;
	return *patterns;
}

void gp_keep_all(const char *line, struct gp_text *kept)
{
	gp_text_add(kept, "%s", line);
}

void gp_keep_nothing(const char *line, struct gp_text *kept)
{
	(void)line, (void)kept;
}

void gp_keep_gpu_information(const char *line, struct gp_text *kept)
{
	if (GP_MATCHES(line, "Model:*", "Bus Location:*", "Device Minor:*", "GPU Excluded:*"))
		gp_keep_all(line, kept);
}

static bool is_number_or_truth(struct gp_span word)
{
	static const char *const truths[] = {"true", "false", "yes", "no", "on", "off"};

	for (size_t i = 0; i < GP_LENGTH(truths); i++) {
		if (gp_span_equals_ignoring_case(word, truths[i]))
			return true;
	}
	return word.length <= MOST_DIGITS && strspn(word.start, "-0123456789x") >= word.length;
}

/* A value of a few digits identifies nothing, whatever the variable. A comment after it might. */
void gp_keep_nccl_settings(const char *line, struct gp_text *kept)
{
	const char *value = strchr(line, '=');

	if (!value || !GP_MATCHES(line, "NCCL_*"))
		return;
	value += 1 + strspn(value + 1, " \t");

	const struct gp_span word = {value, strcspn(value, " \t\r#")};
	if (GP_MATCHES(line, "NCCL_TOPO_FILE=*", "NCCL_IB_HCA=*", "NCCL_IB_ADDR_FAMILY=*",
		       "NCCL_NET=*", "NCCL_NET_PLUGIN=[Nn]one", "NCCL_P2P_LEVEL=*",
		       "NCCL_NET_MERGE_LEVEL=*", "NCCL_NETDEVS_POLICY=*", "NCCL_NET_GDR_LEVEL=*",
		       "NCCL_SOCKET_IFNAME=*"))
		gp_keep_all(line, kept);
	else if (is_number_or_truth(word))
		gp_text_append(kept, line, (size_t)(value - line) + word.length);
}

/* A vendor's file identifies nothing, but one that NCCL has dumped does. */
void gp_keep_nccl_topology(const char *line, struct gp_text *kept)
{
	for (const char *quote; (quote = strstr(line, "=\""));) {
		const size_t length = (size_t)(quote - line) + 2;

		gp_text_append(kept, line, length);
		line += length;
		if (GP_MATCHES(gp_text_string(kept), "*uid=\"", "*host_hash=\"")) {
			gp_keep_all("0x0", kept);
			line += strcspn(line, "\"");
		}
	}
	gp_keep_all(line, kept);
}

/* hwloc writes an element on each line, and keeps all that identifies a machine in <info>. */
void gp_keep_hwloc_xml(const char *line, struct gp_text *kept)
{
	static const char start[] = "<info name=\"";
	const char *const info = strstr(line, start);
	const char *const name = info ? info + strlen(start) : NULL;

	if (!name || GP_MATCHES(name, "DMISysVendor\"*", "DMIProductName\"*", "CPU*",
				"GPUVendor\"*", "GPUModel\"*", "PCIVendor\"*", "PCIDevice\"*",
				"Port*State\"*", "Architecture\"*", "Backend\"*", "OSName\"*",
				"OSRelease\"*", "hwlocVersion\"*", "Port*LID\" value=\"0x0\"*",
				/* These two are the same on all of a cloud's machines. */
				"DMIChassisAssetTag\" value=\"OracleCloud.com\"*",
				"DMIChassisAssetTag\" value=\"7783-7084-3265-9085-8269-3286-77\"*"))
		gp_keep_all(line, kept);
	else if (GP_MATCHES(name, "Port*LID\"*")) /* that it has one tells InfiniBand from RoCE */
		gp_text_add(kept, "%.*s\" value=\"0xffff\"/>",
			    (int)((size_t)(name - line) + strcspn(name, "\"")), line);
}

void gp_filter_lines(struct gp_text *text, gp_line_filter *filter)
{
	struct gp_text result = {.failed = text->failed};
	char *rest = text->data;

	for (const char *line; (line = strsep(&rest, "\n"));) {
		struct gp_text kept = {0};

		if (*line)
			filter(line, &kept);
		if (kept.length > 0)
			gp_text_add(&result, "%s\n", kept.data);
		result.failed |= kept.failed;
		gp_text_free(&kept);
	}
	gp_text_free(text);
	*text = result;
}
