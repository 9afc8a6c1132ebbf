#include "common/base/cpulist.h"

#include <hwloc/bitmap.h>
#include <stdlib.h>
#include <string.h>

#include "common/base/words.h"

#define WORDS (sizeof(cpu_set_t) / sizeof(unsigned long))

/* hwloc's own parser takes octal, endless and reversed ranges, and allocates for any number. */
static bool parse_range(struct gp_span item, cpu_set_t *set, struct gpupod_error *error)
{
	const char *const dash = memchr(item.start, '-', item.length);
	struct gp_span from = item;
	struct gp_span to = item;
	uint64_t first;
	uint64_t last;

	if (dash) {
		from.length = (size_t)(dash - item.start);
		to = (struct gp_span){.start = dash + 1, .length = item.length - from.length - 1};
	}
	if (!gp_parse_number(from, 0, CPU_SETSIZE - 1, &first, error) ||
	    !gp_parse_number(to, first, CPU_SETSIZE - 1, &last, error))
		return false;
	while (first <= last)
		CPU_SET(first++, set);
	return true;
}

bool gp_cpulist_parse(const char *list, cpu_set_t *set, struct gpupod_error *error)
{
	struct gp_span item;

	CPU_ZERO(set);
	for (const char *rest = list; gp_list_next(&rest, &item);) {
		if (!parse_range(item, set, error))
			return gp_fail(error, "'%.64s' is not a list such as 0-3,8: %s", list,
				       error->message);
	}
	return CPU_COUNT(set) > 0 || gp_fail(error, "the list is empty");
}

void gp_cpulist_describe(const cpu_set_t *set, struct gp_text *text)
{
	hwloc_bitmap_t bitmap = hwloc_bitmap_alloc();
	unsigned long words[WORDS];
	char *list = NULL;

	memcpy(words, set, sizeof(words));
	if (!bitmap || hwloc_bitmap_from_ulongs(bitmap, WORDS, words) < 0 ||
	    hwloc_bitmap_list_asprintf(&list, bitmap) < 0)
		text->failed = true;
	else
		gp_text_append(text, list, strlen(list));
	free(list);
	hwloc_bitmap_free(bitmap);
}
