/* Slurm's entry points: the options, and the calls to gpupod_step.so in slurmstepd. */
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "common/base/text.h"
#include "spank/command.h"
#include "spank/step.h"

#include <slurm/slurm.h>

SPANK_PLUGIN(gpupod, 1)

/* Before 25.05, Slurm heeds only a negative result. */
#define REFUSE (-1)

static struct gp_step_request request;
static const struct gp_step_hooks *hooks;
static struct gpupod_error load_failure;

/*
 * A job can forge its options, and a failure in slurmstepd would drain the node:
 * keep it for later.
 */
static int accept_option(int id, const char *value, int remote)
{
	const struct gp_option *const option = &gp_option_table[id];
	struct gpupod_error error;

	if (gp_options_set(&request.options, (enum gp_option_id)id, option->argument ? value : NULL,
			   &error))
		return ESPANK_SUCCESS;
	gp_fail(&request.refusal, "--%s: %s", option->name, error.message);
	if (remote)
		return ESPANK_SUCCESS;
	slurm_error("%s", request.refusal.message);
	return REFUSE;
}

int slurm_spank_init(spank_t spank, int argc, char **argv)
{
	request.argc = argc;
	request.argv = argv;
	for (int id = 0; id < GP_OPTION_COUNT; id++) {
		const struct gp_option *const option = &gp_option_table[id];
		struct spank_option registered = {
			.name = (char *)option->name,
			.arginfo = (char *)option->argument,
			.usage = (char *)option->help,
			.has_arg = option->argument != NULL,
			.val = id,
			.cb = accept_option,
		};

		spank_option_register(spank, &registered);
	}
	return ESPANK_SUCCESS;
}

/* Refuses a bad GPUPOD_* variable before the job waits in the queue, and sends the others along. */
static int forward_choices(void)
{
	struct gp_options all = request.options;
	struct gpupod_error error;

	for (size_t id = 0; id < GP_OPTION_COUNT; id++) {
		const struct gp_option *const option = &gp_option_table[id];
		const char *const given = request.options.given[id];

		/* An option beats its variable, for `gpupod exec` too. */
		if (given && getenv(option->variable))
			setenv(option->variable, given, 1);

		const char *const value = given ? given : getenv(option->variable);
		if (value)
			setenv(option->forwarded, value, 1);
		else
			unsetenv(option->forwarded);
	}
	if (gp_options_read(&all, environ, &error))
		return ESPANK_SUCCESS;
	slurm_error("%s", error.message);
	return REFUSE;
}

static void load_step_library(void)
{
	struct gp_text path = {0};
	Dl_info self;

	if (dladdr(&request, &self) && strrchr(self.dli_fname, '/'))
		gp_text_add(&path, "%.*s/" GP_STEP_LIBRARY,
			    (int)(strrchr(self.dli_fname, '/') - self.dli_fname), self.dli_fname);

	void *const library = path.data ? dlopen(path.data, RTLD_LAZY | RTLD_LOCAL) : NULL;
	hooks = library ? dlsym(library, GP_STEP_HOOKS) : NULL;
	if (!hooks) {
		const char *const cause = dlerror();

		gp_fail(&load_failure, "%s", cause ? cause : "cannot find " GP_STEP_LIBRARY);
	}
	gp_text_free(&path);
}

int slurm_spank_init_post_opt(spank_t spank, int argc, char **argv)
{
	const spank_context_t context = spank_context();
	uint32_t step_id = 0;

	(void)argc;
	(void)argv;
	if (context == S_CTX_LOCAL || context == S_CTX_ALLOCATOR) {
		gp_command_describe(context == S_CTX_LOCAL);
		return forward_choices();
	}
	if (context != S_CTX_REMOTE)
		return ESPANK_SUCCESS;

	/* The extern step runs no task. */
	spank_get_item(spank, S_JOB_STEPID, &step_id);
	if (step_id != SLURM_EXTERN_CONT)
		load_step_library();
	if (hooks)
		hooks->prepare(spank, &request);
	return ESPANK_SUCCESS;
}

int slurm_spank_task_post_fork(spank_t spank, int argc, char **argv)
{
	(void)argc;
	(void)argv;
	if (hooks)
		hooks->admit_task(spank);
	return ESPANK_SUCCESS;
}

int slurm_spank_task_init(spank_t spank, int argc, char **argv)
{
	int rank = 0;

	(void)argc;
	(void)argv;
	if (hooks)
		return hooks->start_task(spank) ? ESPANK_SUCCESS : REFUSE;
	spank_get_item(spank, S_TASK_ID, &rank);
	if (rank == 0 && load_failure.message[0])
		slurm_spank_log("gpupod: tasks run as Slurm placed them: %s", load_failure.message);
	return ESPANK_SUCCESS;
}

int slurm_spank_task_exit(spank_t spank, int argc, char **argv)
{
	(void)argc;
	(void)argv;
	if (hooks)
		hooks->end_task(spank);
	return ESPANK_SUCCESS;
}

int slurm_spank_exit(spank_t spank, int argc, char **argv)
{
	(void)argc;
	(void)argv;
	if (hooks)
		hooks->finish(spank);
	return ESPANK_SUCCESS;
}
