/* These name what to keep, not what to drop, so that a new driver's additions cannot leak. */
#include "common/health/capture/filters.h"

#include <arpa/inet.h>
#include <fnmatch.h>
#include <string.h>

#include "common/base/words.h"

#define GID_LENGTH 39
#define MOST_DIGITS 9

static bool matches_any(const char *line, const char *const patterns[])
{
	while (*patterns && fnmatch(*patterns, line, 0) != 0)
		patterns++;
	return *patterns;
}

#define MATCHES(line, ...) matches_any(line, (const char *const[]){__VA_ARGS__, NULL})

void gp_keep_all(const char *line, struct gp_text *kept)
{
	gp_text_add(kept, "%s", line);
}

void gp_keep_nothing(const char *line, struct gp_text *kept)
{
	(void)line, (void)kept;
}

/* Only the prefix that tells its kind is left of an address. */
void gp_keep_kind_of_gid(const char *line, struct gp_text *kept)
{
	struct in6_addr gid;

	if (strlen(line) != GID_LENGTH || inet_pton(AF_INET6, line, &gid) != 1)
		gp_keep_all("unreadable", kept);
	else if (IN6_IS_ADDR_V4MAPPED(&gid))
		gp_keep_all("0000:0000:0000:0000:0000:ffff:0000:0000", kept);
	else if (!IN6_IS_ADDR_UNSPECIFIED(&gid))
		gp_text_add(kept, "%s:0000:0000:0000:0000:0000:0000:0000",
			    IN6_IS_ADDR_LINKLOCAL(&gid) ? "fe80" : "2000");
	else
		gp_keep_all(line, kept);
}

void gp_keep_gpu_information(const char *line, struct gp_text *kept)
{
	if (MATCHES(line, "Model:*", "Bus Location:*", "Device Minor:*", "GPU Excluded:*"))
		gp_keep_all(line, kept);
}

/* The line may end with the builder's name and host, in parentheses. */
void gp_keep_driver_version(const char *line, struct gp_text *kept)
{
	if (MATCHES(line, "NVRM version:*"))
		gp_text_append(kept, line, strcspn(line, "("));
}

void gp_keep_iommu_options(const char *line, struct gp_text *kept)
{
	gp_keep_all("...", kept);
	for (struct gp_span word; gp_list_next(&line, &word);) {
		if (memmem(word.start, strcspn(word.start, "= "), "iommu", strlen("iommu")))
			gp_text_add(kept, " %.*s", GP_SPAN(word));
	}
}

/* Its other lines are rules by IP address. */
void gp_keep_forced_class(const char *line, struct gp_text *kept)
{
	if (MATCHES(line, "Global tclass=*"))
		gp_keep_all(line, kept);
}

/* A value of a few digits identifies nothing, whatever the variable. */
void gp_keep_nccl_settings(const char *line, struct gp_text *kept)
{
	const char *const value = strchr(line, '=');
	const size_t digits = value ? strspn(value + 1, "0123456789") : 0;

	if ((value && MATCHES(line, "NCCL_*") && digits <= MOST_DIGITS && !value[1 + digits]) ||
	    MATCHES(line, "NCCL_TOPO_FILE=*", "NCCL_IB_HCA=*", "NCCL_IB_ADDR_FAMILY=*",
		    "NCCL_NET=*", "NCCL_NET_GDR_LEVEL=*", "NCCL_SOCKET_IFNAME=*"))
		gp_keep_all(line, kept);
}

/* A vendor's file identifies nothing, but one that NCCL has dumped does. */
void gp_keep_nccl_topology(const char *line, struct gp_text *kept)
{
	for (const char *quote; (quote = strstr(line, "=\""));) {
		const size_t length = (size_t)(quote - line) + 2;

		gp_text_append(kept, line, length);
		line += length;
		if (MATCHES(gp_text_string(kept), "*uid=\"", "*host_hash=\"")) {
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

	if (!name || MATCHES(name, "DMISysVendor\"*", "DMIProductName\"*", "CPU*", "GPUVendor\"*",
			     "GPUModel\"*", "PCIVendor\"*", "PCIDevice\"*", "Port*State\"*",
			     "Architecture\"*", "Backend\"*", "OSName\"*", "OSRelease\"*",
			     "hwlocVersion\"*", "Port*LID\" value=\"0x0\"*",
			     /* These two are the same on all of a cloud's machines. */
			     "DMIChassisAssetTag\" value=\"OracleCloud.com\"*",
			     "DMIChassisAssetTag\" value=\"7783-7084-3265-9085-8269-3286-77\"*"))
		gp_keep_all(line, kept);
	else if (MATCHES(name, "Port*LID\"*")) /* that it has one tells InfiniBand from RoCE */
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
