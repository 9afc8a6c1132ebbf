/* Prints what a step with all of this node's GPUs would be told at its launch. */
#include <gpupod.h>
#include <stdio.h>

int main(void)
{
	struct gpupod_error error;
	struct gpupod_config *const config = gpupod_config_load(NULL, NULL, 0, &error);
	struct gpupod_node *const node = config ? gpupod_node_open(config, &error) : NULL;
	struct gpupod_step *const step = node ? gpupod_step_new(node, &error) : NULL;
	struct gpupod_findings *const findings =
		step && gpupod_step_prepare(step, GPUPOD_ALL_CHECKS, &error)
			? gpupod_step_check(step, &error)
			: NULL;
	const int status = !findings;
	const struct gpupod_finding *finding;

	if (!findings)
		fprintf(stderr, "%s\n", error.message);
	for (size_t i = 0; findings && (finding = gpupod_findings_get(findings, i)); i++) {
		if (finding->summary)
			puts(finding->summary);
	}
	gpupod_findings_free(findings);
	gpupod_step_free(step);
	gpupod_node_close(node);
	gpupod_config_free(config);
	return status;
}
