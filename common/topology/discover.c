#include "common/topology/discover.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "common/base/file.h"
#include "common/os/cache.h"
#include "common/os/child.h"
#include "common/topology/from_hwloc.h"

#define TIME_LIMIT_MS 20000
#define NVML_TIME_LIMIT_MS 10000

/* With no folder and no file, it is the running machine. */
struct source {
	const char *folder;
	const char *xml_path;
	bool with_nvml;
	bool netdevs_as_ports;
	const int *export_fd; /* where to write the layout as XML; or NULL */
};

struct layout {
	struct gp_machine machine;
	struct gp_ports ports;
};

static void leave_out_components(hwloc_topology_t topology, bool with_nvml)
{
	/*
	 * These are slow or open the GPUs, and add nothing that we use.
	 * Not every hwloc has them.
	 */
	static const char *const unwanted[] = {"x86", "cuda", "opencl", "gl", "rsmi", "levelzero"};

	for (size_t i = 0; i < GP_LENGTH(unwanted); i++)
		hwloc_topology_set_components(topology, HWLOC_TOPOLOGY_COMPONENTS_FLAG_BLACKLIST,
					      unwanted[i]);
	if (!with_nvml)
		hwloc_topology_set_components(topology, HWLOC_TOPOLOGY_COMPONENTS_FLAG_BLACKLIST,
					      "nvml");
}

static bool export_xml(hwloc_topology_t topology, int fd)
{
	char *xml;
	int size;

	return hwloc_topology_export_xmlbuffer(topology, &xml, &size, 0) == 0 &&
	       write(fd, xml, strlen(xml)) == (ssize_t)strlen(xml);
}

/* Runs in the child, whose end frees everything. */
static bool run_hwloc(const void *input, void *result, struct gpupod_error *error)
{
	const struct source *const source = input;
	struct layout *const layout = result;
	struct gp_text xml = {0};
	hwloc_topology_t topology;

	if (source->xml_path &&
	    !gp_file_read(AT_FDCWD, source->xml_path, GP_MAX_TOPOLOGY_BYTES, &xml, error))
		return false;
	clearenv();
	if ((source->folder && setenv("HWLOC_FSROOT", source->folder, 1) < 0) ||
	    hwloc_topology_init(&topology) < 0)
		return gp_fail_memory(error);
	hwloc_topology_set_flags(topology, HWLOC_TOPOLOGY_FLAG_INCLUDE_DISALLOWED);
	hwloc_topology_set_io_types_filter(topology, HWLOC_TYPE_FILTER_KEEP_ALL);
	leave_out_components(topology, source->with_nvml);

	if (source->xml_path) {
		if (hwloc_topology_set_xmlbuffer(topology, gp_text_string(&xml),
						 (int)xml.length + 1) < 0 ||
		    hwloc_topology_load(topology) < 0)
			return gp_fail(error,
				       "%s: not a whole hwloc XML file of a format that "
				       "hwloc " HWLOC_VERSION
				       " reads; write one with 'lstopo --of xml'",
				       source->xml_path);
	} else if (hwloc_topology_load(topology) < 0) {
		return gp_fail(error, "hwloc cannot read the machine in %s",
			       source->folder ? source->folder : "/");
	}
	if (source->export_fd)
		return export_xml(topology, *source->export_fd) || gp_fail_memory(error);
	if (gp_hwloc_cores(topology, &layout->machine, error) &&
	    gp_hwloc_devices(topology, &layout->machine, error) &&
	    (!source->xml_path || (source->netdevs_as_ports ? gp_hwloc_netdevs : gp_hwloc_ports)(
					  topology, &layout->machine, &layout->ports, error)))
		return true;
	return gp_fail(error, "%s: %s", source->xml_path ? source->xml_path : "this machine",
		       error->message);
}

static bool discover(const struct source *source, struct gp_machine *machine,
		     struct gp_ports *ports, struct gpupod_error *error)
{
	struct layout *const layout = malloc(sizeof(*layout));
	struct gp_text name = {0};

	gp_text_add(&name, "hwloc, reading %s,",
		    source->xml_path ? source->xml_path : "the machine's layout");

	const struct gp_child_work work = {
		.name = gp_text_string(&name),
		.run = run_hwloc,
		.input = source,
		.result_size = sizeof(*layout),
		.time_limit_ms = source->with_nvml ? NVML_TIME_LIMIT_MS : TIME_LIMIT_MS,
	};
	const bool done = layout ? gp_child_run(&work, layout, error) == GP_CHILD_DONE
				 : gp_fail_memory(error);

	if (done && machine)
		memcpy(machine, &layout->machine, sizeof(*machine));
	if (done && ports)
		*ports = layout->ports;
	gp_text_free(&name);
	free(layout);
	return done;
}

/* Changes when a CPU goes off line or a PCI device comes or goes. */
static uint64_t hardware_key(const struct gp_root *root)
{
	struct gp_listing devices;
	char cpus[4096];
	uint64_t key = 0;

	if (gp_root_read(root, cpus, sizeof(cpus), "sys/devices/system/cpu/online"))
		key = gp_hash(key, cpus, strlen(cpus));
	gp_root_list(root, &devices, "sys/bus/pci/devices");
	for (size_t i = 0; i < devices.count; i++)
		key = gp_hash(key, gp_listing_name(&devices, i),
			      strlen(gp_listing_name(&devices, i)));
	gp_listing_free(&devices);
	return key;
}

bool gp_discover_live(const struct gp_root *root, struct gp_machine *machine,
		      struct gpupod_error *error)
{
	const struct gp_cache_entry entry = {
		.name = "machine",
		.size = sizeof(*machine),
		.key = hardware_key(root),
		.readable_by_users = true,
	};

	if (gp_cache_load(root, &entry, machine))
		return true;
	/* NVML adds only the NVLink islands, so a sick driver must not cost the whole layout. */
	if (!discover(&(struct source){.with_nvml = true}, machine, NULL, error) &&
	    !discover(&(struct source){.with_nvml = false}, machine, NULL, error))
		return false;
	gp_cache_store(root, &entry, machine);
	return true;
}

bool gp_discover_tree(const char *folder, struct gp_machine *machine, struct gpupod_error *error)
{
	return discover(&(struct source){.folder = folder}, machine, NULL, error);
}

bool gp_discover_xml(const char *path, struct gp_machine *machine, struct gp_ports *ports,
		     struct gpupod_error *error)
{
	return discover(&(struct source){.xml_path = path}, machine, ports, error);
}

bool gp_discover_xml_netdevs(const char *path, struct gp_ports *ports, struct gpupod_error *error)
{
	return discover(&(struct source){.xml_path = path, .netdevs_as_ports = true}, NULL, ports,
			error);
}

bool gp_discover_export(const char *folder, const char *xml_path, struct gp_text *xml,
			struct gpupod_error *error)
{
	const int fd = memfd_create("layout", MFD_CLOEXEC);
	struct source source = {.folder = folder, .xml_path = xml_path, .export_fd = &fd};
	char path[32];

	if (fd < 0)
		return gp_fail_memory(error);
	snprintf(path, sizeof(path), "/proc/self/fd/%d", fd);
	source.with_nvml = !folder && !xml_path;

	bool good = discover(&source, NULL, NULL, error);
	if (!good && source.with_nvml) {
		source.with_nvml = false;
		good = discover(&source, NULL, NULL, error);
	}
	good = good && gp_file_read(AT_FDCWD, path, GP_MAX_TOPOLOGY_BYTES, xml, error);
	close(fd);
	return good;
}
