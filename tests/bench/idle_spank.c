/* The least that any SPANK plugin costs: it is loaded, and does nothing. */
#include <stddef.h>
#include <stdint.h>

#include <slurm/spank.h>

SPANK_PLUGIN(idle, 1)

int slurm_spank_init(spank_t spank, int argc, char **argv)
{
	(void)spank;
	(void)argc;
	(void)argv;
	return ESPANK_SUCCESS;
}
