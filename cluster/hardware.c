#include "cluster/hardware.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "common/base/array.h"

static const struct gp_span GPU = {"gpu", 3};

struct stock {
	struct gp_span name;
	struct gp_span type;
	uint64_t count;
};

/* Slurm writes 1024 as 1K. */
static bool read_count(struct gp_span word, uint64_t *count)
{
	static const char suffixes[] = "KMGTP";
	char *end;
	const uint64_t number = strtoull(word.start, &end, 10);
	const size_t rest = word.length - (size_t)(end - word.start);
	const char *const suffix =
		rest == 1 ? strchr(suffixes, toupper((unsigned char)*end)) : NULL;

	if (!isdigit((unsigned char)*word.start) || (rest > 0 && !suffix))
		return false;
	*count = suffix ? number << (10 * (suffix - suffixes + 1)) : number;
	return true;
}

/* Steps through "gpu:a100:8(S:1,3),nic:8". */
static bool next_stock(const char **cursor, struct stock *stock)
{
	const char *at = *cursor + strspn(*cursor, ",");

	*stock = (struct stock){.name = {at, strcspn(at, ":,(")}, .type = {"", 0}, .count = 1};
	for (at += stock->name.length; *at == ':';) {
		const struct gp_span word = {at + 1, strcspn(at + 1, ":,(")};

		at = word.start + word.length;
		if ((*at == ':' || !read_count(word, &stock->count)) &&
		    !gp_span_equals(word, "no_consume"))
			stock->type = word;
	}
	if (*at == '(')
		at = strchrnul(at, ')');
	*cursor = at + (*at == ')');
	return stock->name.length > 0;
}

static bool same_span(struct gp_span a, struct gp_span b)
{
	return a.length == b.length && memcmp(a.start, b.start, a.length) == 0;
}

void gp_hardware_set_gres(struct gp_hardware *hardware, const char *gres)
{
	hardware->gres = gres;
	hardware->gpu_type = (struct gp_span){"", 0};
	hardware->gpu_types = 0;
	hardware->gpus = 0;
	for (struct stock stock; next_stock(&gres, &stock);) {
		if (!same_span(stock.name, GPU) || stock.count == 0)
			continue;
		if (hardware->gpu_types == 0)
			hardware->gpu_type = stock.type;
		hardware->gpu_types +=
			hardware->gpu_types == 0 || !same_span(stock.type, hardware->gpu_type);
		hardware->gpus += (uint32_t)MIN(stock.count, UINT16_MAX);
	}
}

uint64_t gp_hardware_count(const struct gp_hardware *hardware, struct gp_span name,
			   struct gp_span type)
{
	const char *cursor = hardware->gres;
	uint64_t count = 0;

	for (struct stock stock; next_stock(&cursor, &stock);) {
		if (same_span(stock.name, name) &&
		    (!type.length || gp_gres_same_type(stock.type, type)))
			count += stock.count;
	}
	return count;
}

uint64_t gp_hardware_count_named(const struct gp_hardware *hardware, const char *gres)
{
	const struct gp_span name = {gres, strcspn(gres, ":")};

	return gp_hardware_count(hardware, name,
				 gp_trimmed(gres + name.length + (gres[name.length] == ':')));
}

uint32_t gp_hardware_gpus(const struct gp_hardware *hardware, struct gp_span type)
{
	if (!type.length)
		return hardware->gpus;
	if (hardware->gpu_types > 1)
		return (uint32_t)MIN(gp_hardware_count(hardware, GPU, type), hardware->gpus);
	return gp_gres_same_type(hardware->gpu_type, type) ? hardware->gpus : 0;
}

bool gp_hardware_same_gpus(const struct gp_hardware *a, const struct gp_hardware *b)
{
	return a->gpus == b->gpus && a->gpu_types == b->gpu_types &&
	       same_span(a->gpu_type, b->gpu_type);
}

bool gp_hardware_is_sliced(const struct gp_hardware *hardware)
{
	return hardware->gpu_types > 1 ||
	       memmem(hardware->gpu_type.start, hardware->gpu_type.length, "g.", 2);
}

int gp_hardware_compare(const struct gp_hardware *a, const struct gp_hardware *b)
{
	const uint32_t pairs[][2] = {
		{a->cpus, b->cpus},
		{a->all_cpus, b->all_cpus},
		{a->sockets, b->sockets},
		{a->cores_per_socket, b->cores_per_socket},
		{a->threads_per_core, b->threads_per_core},
		{a->memory, b->memory},
		{a->tmp_disk, b->tmp_disk},
	};

	for (size_t i = 0; i < GP_LENGTH(pairs); i++) {
		if (pairs[i][0] != pairs[i][1])
			return pairs[i][0] < pairs[i][1] ? -1 : 1;
	}
	return strcmp(a->gres, b->gres);
}

/* Slurm knows a type only by this sum of its letters, so "01001" is granted GPUs of type a100. */
static uint32_t type_id(struct gp_span type)
{
	uint32_t id = 0;

	for (size_t i = 0; i < type.length; i++)
		id += (uint32_t)type.start[i] << (i % 4 * 8);
	return id;
}

bool gp_gres_same_type(struct gp_span a, struct gp_span b)
{
	return type_id(a) == type_id(b);
}
