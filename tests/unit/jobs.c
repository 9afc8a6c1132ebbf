#include "tests/unit/jobs.h"

#include <assert.h>
#include <inttypes.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "common/base/array.h"
#include "tests/unit/standin_slurm.h"

#define MOST_VARIABLES 8

char *slurm_xstrdup(const char *string);

#define STRING(name)                                                                               \
	{                                                                                          \
#name, offsetof(job_desc_msg_t, name), 0                                           \
	}
#define NUMBER(name)                                                                               \
	{                                                                                          \
#name, offsetof(job_desc_msg_t, name), sizeof(((job_desc_msg_t *)0)->name)         \
	}

static const struct field {
	const char *name;
	size_t offset;
	size_t width; /* 0 for a string */
} fields[] = {
	STRING(partition),
	STRING(features),
	STRING(prefer),
	STRING(reservation),
	STRING(req_nodes),
	STRING(exc_nodes),
	NUMBER(min_nodes),
	NUMBER(max_nodes),
	NUMBER(num_tasks),
	NUMBER(ntasks_per_node),
	NUMBER(ntasks_per_socket),
	NUMBER(ntasks_per_core),
	NUMBER(ntasks_per_tres),
	NUMBER(sockets_per_node),
	NUMBER(threads_per_core),
	NUMBER(cpus_per_task),
	NUMBER(min_cpus),
	NUMBER(pn_min_cpus),
	STRING(tres_per_job),
	STRING(tres_per_node),
	STRING(tres_per_socket),
	STRING(tres_per_task),
	STRING(cpus_per_tres),
	STRING(mem_per_tres),
	NUMBER(pn_min_memory),
	NUMBER(shared),
	NUMBER(overcommit),
	NUMBER(contiguous),
	NUMBER(het_job_offset),
	NUMBER(time_limit),
	NUMBER(max_cpus),
	NUMBER(bitflags),
	STRING(script),
};

static _Thread_local char logged[2048];
static pthread_mutex_t log_lock = PTHREAD_MUTEX_INITIALIZER;
static char news[1 << 16];
static size_t news_length;
static char folder[64];
static char conf_path[96];

void slurm_info(const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(logged, sizeof(logged), format, arguments);
	va_end(arguments);
	pthread_mutex_lock(&log_lock);
	if (!strstr(logged, "action=") && news_length + sizeof(logged) < sizeof(news))
		news_length = (size_t)(stpcpy(news + news_length, logged) - news);
	pthread_mutex_unlock(&log_lock);
}

/* Forgets what was logged up to those words, and returns whether they were there. */
static bool take_news(const char *words)
{
	pthread_mutex_lock(&log_lock);
	const char *const found = strstr(news, words);
	if (found) {
		const char *const rest = *words ? found + strlen(words) : news + news_length;

		news_length = strlen(rest);
		memmove(news, rest, news_length + 1);
	}
	pthread_mutex_unlock(&log_lock);
	return found;
}

void await_log(const char *words)
{
	for (unsigned waited_ms = 0; !take_news(words); waited_ms += 2) {
		assert(waited_ms < 120000);
		usleep(2000);
	}
}

void slurm_error(const char *format, ...) __attribute__((alias("slurm_info")));

const char *last_logged(void)
{
	return logged;
}

int slurm_get_log_level(void)
{
	return GP_LOG_LEVEL_INFO;
}

void write_conf(const char *conf)
{
	FILE *const file = fopen(conf_path, "w");

	assert(file);
	fputs(conf, file);
	fclose(file);
}

void start_plugin(const char *conf)
{
	snprintf(folder, sizeof(folder), "/tmp/gpupod-XXXXXX");
	if (!mkdtemp(folder))
		abort();
	snprintf(conf_path, sizeof(conf_path), "%s/slurm.conf", folder);
	setenv("SLURM_CONF", conf_path, 1);
	snprintf(conf_path, sizeof(conf_path), "%s/gpupod.conf", folder);
	if (conf)
		write_conf(conf);
	take_news("");
	init();
	if (!slurm_is_silent)
		await_log("gpupod: pod ");
}

void stop_plugin(void)
{
	fini();
	unlink(conf_path);
	rmdir(folder);
}

static void *slurm_array(size_t count, size_t size)
{
	/* As in Slurm's own code, this aborts if it fails; so tests of failures spare it. */
	return slurm_xcalloc(count, size, true, false, __FILE__, __LINE__, __func__);
}

static char *with_prefixes(const char *value)
{
	char *const string = slurm_array(strlen(value) + 1, sizeof(GP_GRES_PREFIX));

	for (char *end = string; *value; value++) {
		if (*value == '@')
			end = stpcpy(end, GP_GRES_PREFIX);
		else
			*end++ = *value;
	}
	return string;
}

static void set_field(job_desc_msg_t *job, const char *name, const char *value)
{
	if (strcmp(name, "env") == 0 && job->env_size < MOST_VARIABLES) {
		if (!job->environment)
			job->environment = slurm_array(MOST_VARIABLES + 1, sizeof(char *));
		job->environment[job->env_size++] = slurm_xstrdup(value);
	}
	for (const struct field *field = fields; field < fields + GP_LENGTH(fields); field++) {
		void *const target = (char *)job + field->offset;

		if (*name != *field->name || strcmp(name, field->name) != 0)
			continue;
		if (field->width) {
			const uint64_t number = htole64(strtoull(value, NULL, 0));

			memcpy(target, &number, field->width);
		} else {
			slurm_xfree(target);
			*(char **)target = with_prefixes(value);
		}
	}
}

static job_desc_msg_t *parse_job(const char *text)
{
	job_desc_msg_t *const job = slurm_array(1, sizeof(*job));
	char *copy = slurm_xstrdup(text);

	slurm_init_job_desc_msg(job);
	job->het_job_offset = NO_VAL;
	job->user_id = job->group_id = SOME_USER;
	for (char *rest = copy, *value; (value = strsep(&rest, ";"));) {
		const char *const name = strsep(&value, "=");

		if (value)
			set_field(job, name, value);
	}
	slurm_xfree((void **)&copy);
	return job;
}

static void print_string(FILE *out, const char *value)
{
	for (const char *prefix; (prefix = strstr(value, GP_GRES_PREFIX));) {
		fprintf(out, "%.*s@", (int)(prefix - value), value);
		value = prefix + strlen(GP_GRES_PREFIX);
	}
	fputs(value, out);
}

static void print_job(FILE *out, const job_desc_msg_t *job)
{
	job_desc_msg_t blank;

	slurm_init_job_desc_msg(&blank);
	blank.het_job_offset = NO_VAL;
	for (const struct field *field = fields; field < fields + GP_LENGTH(fields); field++) {
		const void *const value = (const char *)job + field->offset;
		const size_t width = field->width ? field->width : sizeof(char *);
		uint64_t number = 0;

		if (memcmp(value, (const char *)&blank + field->offset, width) == 0)
			continue;
		fprintf(out, "%s%s=", ftell(out) ? ";" : "", field->name);
		memcpy(&number, value, field->width);
		if (field->width)
			fprintf(out, "%" PRIu64, le64toh(number));
		else
			print_string(out, *(char *const *)value);
	}
	for (uint32_t i = 0; i < job->env_size; i++)
		fprintf(out, "%senv=%s", ftell(out) ? ";" : "", job->environment[i]);
}

static void free_job(job_desc_msg_t *job)
{
	for (const struct field *field = fields; field < fields + GP_LENGTH(fields); field++) {
		if (!field->width)
			slurm_xfree((void *)((char *)job + field->offset));
	}
	for (uint32_t i = 0; job->environment && job->environment[i]; i++)
		slurm_xfree((void **)&job->environment[i]);
	slurm_xfree((void **)&job->environment);
	for (uint32_t i = 0; i < job->spank_job_env_size; i++)
		slurm_xfree((void **)&job->spank_job_env[i]);
	slurm_xfree((void **)&job->spank_job_env);
	slurm_xfree((void **)&job);
}

static struct outcome conclude(int result, job_desc_msg_t *job, char *message)
{
	struct outcome outcome = {.result = result};
	FILE *const out = fmemopen(outcome.job, sizeof(outcome.job) - 1, "w");

	assert(out);
	print_job(out, job);
	fclose(out);
	snprintf(outcome.message, sizeof(outcome.message), "%s", message ? message : "");
	slurm_xfree((void **)&message);
	free_job(job);
	return outcome;
}

struct outcome submit(const char *job)
{
	job_desc_msg_t *const desc = parse_job(job);
	char *message = NULL;
	const int result = job_submit(desc, SOME_USER, &message);

	return conclude(result, desc, message);
}

struct outcome update(const char *change)
{
	job_desc_msg_t *const desc = parse_job(change);
	char *message = NULL;
#if GP_SLURM_SINCE(23, 2)
	const int result = job_modify(desc, NULL, SOME_USER, &message);
#else
	const int result = job_modify(desc, NULL, SOME_USER);
#endif

	return conclude(result, desc, message);
}

void submit_unseen(const char *job)
{
	job_desc_msg_t *const desc = parse_job(job);
	char *message = NULL;

	job_submit(desc, SOME_USER, &message);
	slurm_xfree((void **)&message);
	free_job(desc);
}
