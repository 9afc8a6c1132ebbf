#include "common/health/read/read.h"

#include <ctype.h>
#include <string.h>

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

bool gp_read_field(const char *text, const char *label, struct gp_span *value)
{
	const size_t length = strlen(label);

	while (strncmp(text, label, length) != 0) {
		text = strchr(text, '\n');
		if (!text)
			return false;
		text++;
	}
	text += length;
	text += strspn(text, " \t");
	*value = (struct gp_span){text, strcspn(text, "\n")};
	while (value->length > 0 && isspace((unsigned char)text[value->length - 1]))
		value->length--;
	return true;
}
