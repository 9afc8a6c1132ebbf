#include "common/health/read/files.h"

#include <ctype.h>
#include <string.h>

#define MIN_MTU 68

bool gp_read_number(struct gp_span text, unsigned least, unsigned most, unsigned *number)
{
	struct gpupod_error ignored;
	uint64_t wide;

	if (!gp_parse_number(text, least, most, &wide, &ignored))
		return false;
	*number = (unsigned)wide;
	return true;
}

enum gp_answer gp_read_version(const struct gp_root *root, const char *path)
{
	char version[256];

	if (!gp_root_read(root, version, sizeof(version), "%s", path))
		return gp_absent_or_unknown();

	const char *const dot = strchr(version, '.');
	return dot && dot > version && isdigit((unsigned char)dot[-1]) ? GP_YES : GP_UNKNOWN;
}

void gp_read_netdev_mtu(const struct gp_root *root, const char *netdev, unsigned *mtu)
{
	char text[16];

	if (gp_root_read(root, text, sizeof(text), "sys/class/net/%s/mtu", netdev))
		gp_read_number(gp_trimmed(text), MIN_MTU, UINT16_MAX + 1, mtu);
}
