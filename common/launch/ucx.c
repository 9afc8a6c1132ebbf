#include "common/launch/ucx.h"

#include <string.h>

#include "common/base/words.h"

enum transport {
	RC = 1,
	UD = 2,
	DC = 4,
	TCP = 8,
	RDMA = RC | UD | DC,
};

static unsigned named_by(struct gp_span name)
{
	static const char *const prefixes[] = {"rc", "ud", "dc", "tcp", NULL};

	if (gp_span_equals_ignoring_case(name, "all"))
		return RDMA | TCP;
	if (gp_span_equals_ignoring_case(name, "ib"))
		return RDMA;
	for (unsigned i = 0; prefixes[i]; i++) {
		if (strncmp(name.start + (*name.start == '\\'), prefixes[i], strlen(prefixes[i])) ==
		    0)
			return 1U << i;
	}
	return 0;
}

static unsigned allowed_by(const char *transports)
{
	if (!transports)
		return RDMA | TCP;

	const bool excludes = *transports == '^';
	struct gp_span name;
	unsigned named = 0;

	for (const char *rest = transports + excludes; gp_list_next(&rest, &name);)
		named |= named_by(name);
	return excludes ? ~named : named;
}

bool gp_ucx_uses_rdma(const char *transports)
{
	return allowed_by(transports) & RDMA;
}

bool gp_ucx_uses_tcp(const char *transports)
{
	return allowed_by(transports) & TCP;
}
