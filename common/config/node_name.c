#include "common/config/node_name.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "common/base/text.h"

struct gp_node_name gp_node_name(void)
{
	const char *const slurms = getenv("SLURMD_NODENAME");
	struct gp_node_name name = {""};

	if (slurms && *slurms)
		gp_copy_string(name.text, sizeof(name.text), slurms);
	else if (gethostname(name.text, sizeof(name.text)) == 0)
		name.text[strcspn(name.text, ".")] = '\0';
	return name;
}
