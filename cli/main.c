#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

#include "cli/commands.h"

struct command {
	const char *name;
	enum gp_exit (*run)(int argc, char *argv[]);
	const char *summary;
};

/* The commands that need libslurm, or more than gpupod.h offers, are programs of their own. */
static enum gp_exit become(const char *program, char *argv[])
{
	execv(program, argv);
	return gp_cli_refuse("cannot run %s: %s", program, strerror(errno));
}

static enum gp_exit inspect(int argc, char *argv[])
{
	(void)argc;
	return become(GP_LIBEXEC_DIR "/gpupod-inspect", argv);
}

static enum gp_exit verify(int argc, char *argv[])
{
	(void)argc;
	return become(GP_LIBEXEC_DIR "/gpupod-verify", argv);
}

static enum gp_exit config(int argc, char *argv[])
{
	(void)argc;
	return become(GP_LIBEXEC_DIR "/gpupod-config", argv);
}

static enum gp_exit report(int argc, char *argv[])
{
	(void)argc;
	return become(GP_LIBEXEC_DIR "/gpupod-report", argv);
}

static const struct command commands[] = {
	{"plan", gp_cli_plan, "show each task's GPUs, CPUs, memory, NICs and variables"},
	{"topo", inspect, "show the node's GPUs, NICs, NUMA nodes and NVLink"},
	{"check", gp_cli_check, "check the node's GPUs, NVLink, rails and GPUDirect RDMA"},
	{"capture", inspect, "save the node, without its identity, for a bug report"},
	{"exec", gp_cli_exec, "place one worker of torchrun or mpirun, and run it"},
	{"verify", verify, "prove the fabric between the nodes of a step, under srun"},
	{"report", report, "show a past job's faults, and the node or rail that stood out"},
	{"config", config, "write gpupod.conf from the live cluster, or compare the two"},
};

static void print_usage(FILE *stream)
{
	fprintf(stream, "Usage: gpupod COMMAND [OPTION]...\n\n");
	for (size_t i = 0; i < GP_LENGTH(commands); i++)
		fprintf(stream, "  %-8s %s\n", commands[i].name, commands[i].summary);
	fprintf(stream, "\n'gpupod COMMAND --help' lists a command's options.\n"
			"Exit status: 0 fine, 1 a check failed, 2 bad usage or input.\n");
}

static enum gp_exit run(int argc, char *argv[])
{
	if (argc < 2) {
		print_usage(stderr);
		return GP_EXIT_BAD_INPUT;
	}

	const char *const name = argv[1];
	if (strcmp(name, "--help") == 0 || strcmp(name, "-h") == 0 || strcmp(name, "help") == 0) {
		print_usage(stdout);
		return GP_EXIT_FINE;
	}
	if (strcmp(name, "--version") == 0) {
		puts(PACKAGE_STRING);
		return GP_EXIT_FINE;
	}
	for (size_t i = 0; i < GP_LENGTH(commands); i++) {
		if (strcasecmp(name, commands[i].name) == 0)
			return commands[i].run(argc - 1, argv + 1);
	}
	return gp_cli_refuse("'%.64s' is not a command; 'gpupod --help' lists them", name);
}

int main(int argc, char *argv[])
{
	return (int)gp_cli_finish(run(argc, argv));
}
