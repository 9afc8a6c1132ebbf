/* Memory that lasts as long as the command, which ends with a message if there is none. */
#ifndef GPUPOD_HISTORY_MEMORY_H
#define GPUPOD_HISTORY_MEMORY_H

#include <stdlib.h>

#include "common/base/text.h"

/* Returns `pointer`, unless it is NULL. */
void *gp_needed(void *pointer);

/* Zeroed memory for `count` items. */
void *gp_lasting(size_t count, size_t size);

/* The one copy of that text, so equal texts are equal pointers. NULL gives an empty one. */
const char *gp_intern(const char *text);
const char *gp_internf(const char *format, ...) GP_PRINTF(1, 2);

/* The same, and it empties `text`. */
const char *gp_intern_text(struct gp_text *text);

/* A set of interned texts, which starts as {0}. */
struct gp_set {
	struct lh_table *table;
	size_t count;
};

/* Returns whether the text is new to the set. */
bool gp_set_add(struct gp_set *set, const char *text);
bool gp_set_has(const struct gp_set *set, const char *text);
void gp_set_clear(struct gp_set *set);

/* Makes room for one more item in an array, for free(), that only this has allocated. */
void *gp_grown(void *items, size_t count, size_t size);

/* These take a struct of `items` and `count`. The first adds an item, and points to it. */
#define GP_NEXT(list)                                                                              \
	((list)->items = gp_grown((list)->items, (list)->count, sizeof(*(list)->items)),           \
	 &(list)->items[(list)->count++])
#define GP_APPEND(list, ...) (*GP_NEXT(list) = (__typeof__(*(list)->items)){__VA_ARGS__})
#define GP_SORT(list, compare)                                                                     \
	((list)->count ? qsort((list)->items, (list)->count, sizeof(*(list)->items), compare)      \
		       : (void)0)

#define GP_COMPARE(one, other) (((one) > (other)) - ((one) < (other)))

#endif
