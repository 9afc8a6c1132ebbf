#include "cluster/hostlist.h"

/* Slurm takes "pod[1-4" for the name of one node. */
static bool has_paired_brackets(const char *list)
{
	char expected = '[';

	for (; (list = strpbrk(list, "[]")); list++) {
		if (*list != expected)
			return false;
		expected = expected == '[' ? ']' : '[';
	}
	return expected == '[';
}

gp_hostlist gp_hostlist_read(const char *list)
{
	gp_hostlist names = has_paired_brackets(list) ? slurm_hostlist_create(list) : NULL;
	const int count = names ? slurm_hostlist_count(names) : 0;

	if (count >= 1 && count <= GP_MAX_HOSTS)
		return names;
	if (names)
		slurm_hostlist_destroy(names);
	return NULL;
}

void gp_hostlist_finish(gp_hostlist names, struct gp_text *text)
{
	slurm_hostlist_uniq(names);

	char *shortest = slurm_hostlist_ranged_string_xmalloc(names);
	gp_text_put(text, shortest);
	slurm_xfree((void **)&shortest);
	slurm_hostlist_destroy(names);
}
