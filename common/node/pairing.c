#include "common/node/pairing.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "common/base/file.h"
#include "common/node/nccl_conf.h"
#include "common/topology/nccl_topology.h"

enum if_missing {
	MISSING_FAILS,
	MISSING_WARNS,
	MISSING_PASSES,
};

static bool hides_switches(const struct gp_machine *machine)
{
	for (unsigned gpu = 0; gpu < machine->gpu_count; gpu++) {
		for (unsigned nic = 0; nic < machine->nic_count; nic++) {
			if (gp_pci_nearness(&machine->gpus[gpu].pci, &machine->nics[nic]) ==
			    GP_NEAR_SWITCH)
				return false;
		}
	}
	return machine->gpu_count > 0;
}

static void warn_of_misfit(struct gp_node *node, const char *path,
			   const struct gp_nccl_topology *file)
{
	const unsigned gpus = node->machine.gpu_count;

	if (gp_mask_count(file->listed) < gpus)
		gp_fail(&node->warning,
			"%s lists %u of this node's %u GPUs; is it the file for another size?",
			path, gp_mask_count(file->listed), gpus);
	else if (file->misplaced)
		gp_fail(&node->warning,
			"%s has wrong CPU masks for %u of %u GPUs. Tasks are placed by the "
			"kernel's, but NCCL places its threads by the file's; install the "
			"vendor's current file",
			path, gp_mask_count(file->misplaced), gpus);
}

static void warn_of_missing(struct gp_node *node, const char *path)
{
	gp_fail(&node->warning, "NCCL_TOPO_FILE names %s, which does not exist", path);
}

static bool apply(struct gp_node *node, const char *path, struct gp_span xml,
		  struct gpupod_error *error)
{
	struct gp_machine *const machine = &node->machine;
	struct gp_nccl_topology file;

	if (!gp_copy_string(node->nccl_topology, sizeof(node->nccl_topology), path))
		return gp_fail(error, "%.64s...: the path is too long", path);
	if (!gp_nccl_topology_parse(path, xml, machine, &file, error))
		return false;
	gp_for_each_bit (i, file.listed)
		machine->gpus[i].pci.switch_tree = file.gpus[i].switch_tree;
	for (unsigned i = 0; i < machine->nic_count && file.listed; i++) {
		if (file.nics[i].switch_tree)
			machine->nics[i].switch_tree = file.nics[i].switch_tree;
	}
	for (unsigned i = 0; i < node->ports.count; i++) {
		struct gp_pci_device *const pci = &node->ports.items[i].pci;
		const struct gp_pci_device *const nic = gp_machine_nic(machine, pci->address);

		if (pci->vendor && nic)
			*pci = *nic;
	}
	warn_of_misfit(node, path, &file);
	return true;
}

/* With a `root`, the path is one on the node, which may be a capture. */
static bool take(struct gp_node *node, const struct gp_root *root, const char *path,
		 enum if_missing if_missing, struct gpupod_error *error)
{
	struct gp_text xml = {0};
	bool good = root ? gp_root_read_all(root, path, GP_NCCL_TOPOLOGY_MAX_BYTES, &xml, error)
			 : gp_file_read(AT_FDCWD, path, GP_NCCL_TOPOLOGY_MAX_BYTES, &xml, error);

	if (good) {
		good = apply(node, path, (struct gp_span){gp_text_string(&xml), xml.length}, error);
	} else if (errno == ENOENT && if_missing != MISSING_FAILS) {
		if (if_missing == MISSING_WARNS)
			warn_of_missing(node, path);
		good = true;
	}
	gp_text_free(&xml);
	return good;
}

static bool take_unnamed(struct gp_node *node, struct gpupod_error *error)
{
	const char *const vendors = node->profile.nccl_topology;

	if (vendors && *vendors && !take(node, &node->root, vendors, MISSING_PASSES, error))
		return false;
	if (*node->nccl_topology || !node->has_default_topology)
		return true;

	/* Nobody chose this file, so a bad one must not cost the placement. A check tells of it. */
	struct gpupod_error ignored;
	if (!take(node, &node->root, GP_NCCL_DEFAULT_TOPOLOGY, MISSING_PASSES, &ignored))
		node->nccl_topology[0] = '\0';
	return true;
}

bool gp_pairing_start(struct gp_node *node, const char *named, struct gpupod_error *error)
{
	struct gp_vars site = {0};

	node->has_default_topology =
		gp_root_access(&node->root, R_OK, "." GP_NCCL_DEFAULT_TOPOLOGY);
	if (named)
		return take(node, NULL, named, MISSING_FAILS, error);
	node->pairs_as_nccl = hides_switches(&node->machine);
	if (!node->pairs_as_nccl)
		return true;
	gp_nccl_conf_parse(node->nccl_conf.data, GP_FROM_NODES_NCCL_CONF, &site);

	const struct gp_var *const configured = gp_vars_find(&site, "NCCL_TOPO_FILE");
	bool good = !site.failed || gp_fail_memory(error);

	if (good && !configured)
		good = take_unnamed(node, error);
	else if (good && *configured->value)
		good = take(node, &node->root, configured->value, MISSING_WARNS, error);
	gp_vars_free(&site);
	return good;
}

bool gp_pairing_yields_to(const struct gp_node *node, const char *path)
{
	return node->pairs_as_nccl && path && *path && strcmp(path, node->nccl_topology) != 0;
}

void gp_pairing_file_pack(const char *path, struct gp_text *packed)
{
	struct gp_text xml = {0};
	struct gpupod_error error = {""};
	const bool missing =
		!gp_file_read(AT_FDCWD, path, GP_NCCL_TOPOLOGY_MAX_BYTES, &xml, &error) &&
		errno == ENOENT;

	gp_text_pack(packed, path);
	gp_text_pack(packed, error.message);
	gp_text_append(packed, &(char){missing}, 1);
	gp_text_append(packed, gp_text_string(&xml), xml.length);
	gp_text_free(&xml);
}

struct gp_pairing_file gp_pairing_file_unpack(const char *cursor, const char *end)
{
	struct gp_pairing_file file = {.path = gp_text_unpack(&cursor)};

	file.error = gp_text_unpack(&cursor);
	file.missing = *cursor++;
	file.xml = (struct gp_span){cursor, (size_t)(end - cursor)};
	return file;
}

bool gp_pairing_replace(struct gp_node *node, const struct gp_pairing_file *file,
			struct gpupod_error *error)
{
	struct gp_machine *const machine = &node->machine;

	for (unsigned i = 0; i < machine->gpu_count; i++)
		machine->gpus[i].pci.switch_tree = 0;
	for (unsigned i = 0; i < machine->nic_count; i++)
		machine->nics[i].switch_tree = 0;
	node->warning.message[0] = '\0';
	if (file->missing) {
		warn_of_missing(node, file->path);
		return true;
	}
	return *file->error ? gp_fail(error, "%s", file->error)
			    : apply(node, file->path, file->xml, error);
}
