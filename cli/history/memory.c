#include "cli/history/memory.h"

#include <linkhash.h>
#include <stdlib.h>

#include "cli/command.h"
#include "common/base/pool.h"

static struct gp_pool pool;
static struct lh_table *texts;

void *gp_needed(void *pointer)
{
	if (!pointer)
		exit((int)gp_cli_refuse("out of memory"));
	return pointer;
}

void *gp_lasting(size_t count, size_t size)
{
	return gp_needed(gp_pool_array(&pool, count, size));
}

const char *gp_intern(const char *text)
{
	void *copy;

	if (!text)
		text = "";
	if (!texts)
		texts = gp_needed(lh_kchar_table_new(1024, NULL));
	if (lh_table_lookup_ex(texts, text, &copy))
		return copy;

	const size_t size = strlen(text) + 1;
	copy = memcpy(gp_lasting(size, 1), text, size);
	return gp_needed(lh_table_insert(texts, copy, copy) == 0 ? copy : NULL);
}

const char *gp_intern_text(struct gp_text *text)
{
	gp_needed(text->failed ? NULL : text);

	const char *const copy = gp_intern(text->data);
	gp_text_free(text);
	return copy;
}

const char *gp_internf(const char *format, ...)
{
	struct gp_text text = {0};
	va_list arguments;

	va_start(arguments, format);
	gp_text_vadd(&text, format, arguments);
	va_end(arguments);
	return gp_intern_text(&text);
}

bool gp_set_has(const struct gp_set *set, const char *text)
{
	return set->table && lh_table_lookup_entry(set->table, text);
}

bool gp_set_add(struct gp_set *set, const char *text)
{
	if (gp_set_has(set, text))
		return false;
	if (!set->table)
		set->table = gp_needed(lh_kchar_table_new(16, NULL));
	set->count++;
	return gp_needed(lh_table_insert(set->table, text, NULL) == 0 ? set : NULL);
}

void gp_set_clear(struct gp_set *set)
{
	if (set->table)
		lh_table_free(set->table);
	*set = (struct gp_set){0};
}

void *gp_grown(void *items, size_t count, size_t size)
{
	const bool is_full = (count & (count - 1)) == 0;

	return is_full ? gp_needed(reallocarray(items, count ? 2 * count : 1, size)) : items;
}
