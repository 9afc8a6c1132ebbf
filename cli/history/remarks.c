#include "cli/history/remarks.h"

#include "cli/history/memory.h"
#include "common/base/array.h"
#include "common/base/status.h"

bool gp_remark_is_failure(const struct gp_remark *remark)
{
	return strcmp(remark->finding.status, gp_status_name(GPUPOD_FAIL)) == 0;
}

static int compare_kinds(const struct gp_remark *one, const struct gp_remark *other)
{
	int order = GP_COMPARE(gp_remark_is_failure(other), gp_remark_is_failure(one));

	order = order ? order : strcmp(other->finding.status, one->finding.status);
	order = order ? order : strcmp(one->finding.when, other->finding.when);
	return order ? order : strcmp(one->finding.id, other->finding.id);
}

static int compare_words(const struct gp_remark *one, const struct gp_remark *other)
{
	int order = compare_kinds(one, other);

	order = order ? order : strverscmp(one->finding.subject, other->finding.subject);
	return order ? order : strverscmp(one->finding.detail, other->finding.detail);
}

static int compare(const void *left, const void *right)
{
	const struct gp_remark *const one = left;
	const struct gp_remark *const other = right;
	int order = compare_words(one, other);

	order = order ? order : strverscmp(one->node, other->node);
	return order ? order : GP_COMPARE(one->step, other->step);
}

void gp_remarks_sort(struct gp_remarks *remarks)
{
	GP_SORT(remarks, compare);
}

bool gp_remarks_are_of_a_kind(const struct gp_remark *one, const struct gp_remark *other)
{
	return compare_kinds(one, other) == 0;
}

bool gp_remarks_say_the_same(const struct gp_remark *one, const struct gp_remark *other)
{
	return compare_words(one, other) == 0;
}

const char *gp_describe_traffic(double bytes, bool as_packets)
{
	static const char *const prefixes[] = {"", "k", "M", "G", "T", "P"};
	double amount = as_packets ? bytes / GP_PACKET_BYTES : bytes;
	size_t power = 0;

	for (; amount >= 999.95 && power + 1 < GP_LENGTH(prefixes); power++)
		amount /= 1000;
	return gp_internf(as_packets ? "%.*f%s packets" : "%.*f %sB", power > 0, amount,
			  prefixes[power]);
}
