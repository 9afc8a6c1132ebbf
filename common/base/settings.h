/* Fills a struct from `key = value` pairs, as a table of its keys directs. */
#ifndef GPUPOD_SETTINGS_H
#define GPUPOD_SETTINGS_H

#include <stddef.h>
#include <stdint.h>

#include "common/base/array.h"
#include "common/base/error.h"
#include "common/base/text.h"

/* Typed as "25%". */
struct gp_share {
	bool is_set;
	uint32_t percent;
};

/* Each type names the C type of its field. Strings are allocated, and NULL when unset. */
enum gp_setting_type {
	GP_SETTING_TEXT,    /* char *, as typed */
	GP_SETTING_PATH,    /* char *, a file's absolute path, which may hold %n and %% */
	GP_SETTING_NAME,    /* char *, one word */
	GP_SETTING_LIST,    /* char *, words joined by single commas */
	GP_SETTING_NUMBER,  /* uint32_t, from 1 to `most` */
	GP_SETTING_SHARE,   /* struct gp_share */
	GP_SETTING_YES_NO,  /* bool */
	GP_SETTING_KEYWORD, /* an enum, in the order of `keywords` */
};

/* A table has at most 64 rows, and ends with one whose key is NULL. */
struct gp_setting {
	const char *key;
	enum gp_setting_type type;
	uint32_t most;
	size_t offset;
	const char *const *keywords;
};

/*
 * Stores one value. Keys and keywords ignore letter case, quotes around a value or a list's item
 * are dropped, and an empty value changes nothing. `given` holds the rows set so far: a key given
 * twice is an error. So is an unknown one, and the message then names the nearest known key.
 */
bool gp_settings_set(const struct gp_setting table[], void *target, gp_mask *given, const char *key,
		     const char *value, struct gpupod_error *error);

/* The key's row, or NULL. */
const struct gp_setting *gp_settings_find(const struct gp_setting table[], const char *key);

/* The row's value as it is typed. NULL if it is unset, or a number. */
const char *gp_settings_get(const struct gp_setting *row, const void *source);

/*
 * These carry a struct's strings to another process. Unpacking replaces the pointers of `target`
 * without freeing them, and returns false if memory ran out.
 */
void gp_settings_pack(const struct gp_setting table[], const void *source, struct gp_text *packed);
bool gp_settings_unpack(const struct gp_setting table[], void *target, const char **cursor);

/* Frees the strings of `target`. */
void gp_settings_free(const struct gp_setting table[], void *target);

#endif
