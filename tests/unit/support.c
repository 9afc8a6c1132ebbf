#include "tests/unit/support.h"

#include <string.h>

void assert_contains(const char *text, const char *part)
{
	if (!strstr(text, part))
		fail_msg("'%s' is not in '%s'", part, text);
}

unsigned random_below(uint64_t *seed, unsigned bound)
{
	*seed = *seed * 6364136223846793005U + 1442695040888963407U;
	return (unsigned)(*seed >> 33) % bound;
}
