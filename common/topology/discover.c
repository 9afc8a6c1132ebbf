#include "common/topology/discover.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "common/base/file.h"
#include "common/os/cache.h"
#include "common/os/cgroup.h"
#include "common/topology/from_hwloc.h"

#define TIME_LIMIT_MS 20000
#define NVML_TIME_LIMIT_MS 10000

/* With no folder and no file, it is the running machine. */
struct source {
	const char *folder;
	const char *xml_path;
	bool with_nvml;
	bool netdevs_as_ports;
	struct gp_text *xml; /* gets the layout as XML; or NULL */
	uint64_t key;        /* changes when the source does */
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

static bool export_xml(hwloc_topology_t topology, struct gp_text *text)
{
	char *xml;
	int size;

	if (hwloc_topology_export_xmlbuffer(topology, &xml, &size, 0) < 0)
		return false;
	gp_text_put(text, xml);
	hwloc_free_xmlbuffer(topology, xml);
	return true;
}

static bool load_xml(hwloc_topology_t topology, const char *path, struct gpupod_error *error)
{
	struct gp_text xml = {0};
	const bool loaded =
		gp_file_read(AT_FDCWD, path, GP_MAX_TOPOLOGY_BYTES, &xml, error) &&
		((hwloc_topology_set_xmlbuffer(topology, gp_text_string(&xml),
					       (int)xml.length + 1) == 0 &&
		  hwloc_topology_load(topology) == 0) ||
		 gp_fail(error,
			 "%s: not a whole hwloc XML file of a format that hwloc " HWLOC_VERSION
			 " reads; write one with 'lstopo --of xml'",
			 path));

	gp_text_free(&xml);
	return loaded;
}

static bool load(hwloc_topology_t topology, const struct source *source, struct gpupod_error *error)
{
	hwloc_topology_set_flags(topology, HWLOC_TOPOLOGY_FLAG_INCLUDE_DISALLOWED);
	hwloc_topology_set_io_types_filter(topology, HWLOC_TYPE_FILTER_KEEP_ALL);
	leave_out_components(topology, source->with_nvml);
	if (source->xml_path)
		return load_xml(topology, source->xml_path, error);
	return hwloc_topology_load(topology) == 0 ||
	       gp_fail(error, "hwloc cannot read the machine in %s",
		       source->folder ? source->folder : "/");
}

static bool convert(hwloc_topology_t topology, const struct source *source, struct layout *layout,
		    struct gpupod_error *error)
{
	if (gp_hwloc_cores(topology, &layout->machine, error) &&
	    gp_hwloc_devices(topology, &layout->machine, error) &&
	    (!source->xml_path || (source->netdevs_as_ports ? gp_hwloc_netdevs : gp_hwloc_ports)(
					  topology, &layout->machine, &layout->ports, error)))
		return true;
	return gp_fail(error, "%s: %s", source->xml_path ? source->xml_path : "this machine",
		       error->message);
}

static bool run_hwloc(struct gp_child *child, const void *input, void *result,
		      struct gpupod_error *error)
{
	const struct source *const source = input;
	hwloc_topology_t topology;

	clearenv();
	if ((source->folder && setenv("HWLOC_FSROOT", source->folder, 1) < 0) ||
	    hwloc_topology_init(&topology) < 0)
		return gp_fail_memory(error);

	const bool good =
		load(topology, source, error) &&
		(source->xml ? export_xml(topology, gp_child_text(child)) || gp_fail_memory(error)
			     : convert(topology, source, result, error));
	hwloc_topology_destroy(topology);
	return good;
}

static bool discover(const struct gp_host *host, const struct source *source, struct layout *layout,
		     struct gpupod_error *error)
{
	char name[sizeof(error->message)];

	gp_format_line(name, sizeof(name), "hwloc, reading %s,",
		       source->xml_path ? source->xml_path : "the machine's layout");

	const struct gp_child_work work = {
		.first = {name, gp_hash_string(source->key + source->with_nvml, source->folder),
			  source->with_nvml ? NVML_TIME_LIMIT_MS : TIME_LIMIT_MS},
		.run = run_hwloc,
		.input = source,
		.result_size = layout ? sizeof(*layout) : 0,
	};
	return gp_child_run(host, &work, layout, source->xml, error) == GP_CHILD_DONE;
}

/* NVML adds only the NVLink islands, so a sick or slow driver must not cost the whole layout. */
static bool discover_live(const struct gp_host *host, struct gp_text *xml, struct layout *layout,
			  bool *with_nvml, struct gpupod_error *error)
{
	*with_nvml = discover(host, &(struct source){.with_nvml = true, .xml = xml}, layout, error);
	return *with_nvml || discover(host, &(struct source){.xml = xml}, layout, error);
}

/* Copies the parts of `layout` that are asked for, if it was `found`, and frees it. */
static bool take(struct layout *layout, bool found, struct gp_machine *machine,
		 struct gp_ports *ports)
{
	if (found && machine)
		memcpy(machine, &layout->machine, sizeof(*machine));
	if (found && ports)
		*ports = layout->ports;
	free(layout);
	return found;
}

/* Changes when a CPU goes off line or a PCI device comes or goes. */
static uint64_t hardware_key(const struct gp_root *root)
{
	struct gp_listing devices;
	char cpus[4096];
	uint64_t key = 0;

	if (gp_root_read(root, cpus, sizeof(cpus), "sys/devices/system/cpu/online"))
		key = gp_hash_string(key, cpus);
	gp_root_list(root, &devices, "sys/bus/pci/devices");
	for (size_t i = 0; i < devices.count; i++)
		key = gp_hash_string(key, gp_listing_name(&devices, i));
	gp_listing_free(&devices);
	return key;
}

bool gp_discover_live(const struct gp_host *host, struct gp_machine *machine,
		      struct gpupod_error *error)
{
	const struct gp_cache_entry entry = {
		.name = "machine",
		.size = sizeof(*machine),
		.key = hardware_key(&host->root),
		.readable_by_users = true,
	};

	if (gp_cache_load(&host->root, &entry, machine))
		return true;

	struct layout *const layout = malloc(sizeof(*layout));
	bool with_nvml;

	if (!layout)
		return gp_fail_memory(error);
	if (!take(layout, discover_live(host, NULL, layout, &with_nvml, error), machine, NULL))
		return false;
	/* Within a job's device cgroup, NVML shows only the links of that job's GPUs. */
	if (!with_nvml || !gp_cgroup_is_a_jobs(&host->root))
		gp_cache_store(&host->root, &entry, machine);
	return true;
}

bool gp_discover_tree(const struct gp_host *host, const char *folder, struct gp_machine *machine,
		      struct gpupod_error *error)
{
	const struct source source = {.folder = folder};
	struct layout *const layout = malloc(sizeof(*layout));

	return layout ? take(layout, discover(host, &source, layout, error), machine, NULL)
		      : gp_fail_memory(error);
}

/* Returns false if the file cannot be cached. */
static bool describe_file(const char *path, struct gp_cache_entry *entry)
{
	struct stat file;

	if (stat(path, &file) < 0)
		return false;

	const uint64_t identity[] = {file.st_dev, file.st_ino, (uint64_t)file.st_size,
				     (uint64_t)file.st_ctim.tv_sec, (uint64_t)file.st_ctim.tv_nsec};
	entry->key = gp_hash(0, identity, sizeof(identity));
	entry->readable_by_users = file.st_mode & S_IROTH;
	return true;
}

static bool read_xml(const struct gp_host *host, struct source source, struct gp_machine *machine,
		     struct gp_ports *ports, struct gpupod_error *error)
{
	struct layout *const layout = malloc(sizeof(*layout));
	struct gp_cache_entry entry = {.name = source.netdevs_as_ports ? "xml-netdevs" : "xml",
				       .size = sizeof(*layout)};
	const bool cached = host && describe_file(source.xml_path, &entry);

	if (!layout)
		return gp_fail_memory(error);
	if (cached && gp_cache_load(&host->root, &entry, layout))
		return take(layout, true, machine, ports);
	source.key = entry.key;

	const bool found = discover(host, &source, layout, error);
	if (found && cached)
		gp_cache_store(&host->root, &entry, layout);
	return take(layout, found, machine, ports);
}

bool gp_discover_xml(const struct gp_host *host, const char *path, struct gp_machine *machine,
		     struct gp_ports *ports, struct gpupod_error *error)
{
	return read_xml(host, (struct source){.xml_path = path}, machine, ports, error);
}

bool gp_discover_xml_netdevs(const struct gp_host *host, const char *path, struct gp_ports *ports,
			     struct gpupod_error *error)
{
	return read_xml(host, (struct source){.xml_path = path, .netdevs_as_ports = true}, NULL,
			ports, error);
}

bool gp_discover_export(const struct gp_host *host, const char *folder, const char *xml_path,
			struct gp_text *xml, struct gpupod_error *error)
{
	const struct source source = {.folder = folder, .xml_path = xml_path, .xml = xml};

	return folder || xml_path ? discover(host, &source, NULL, error)
				  : discover_live(host, xml, NULL, &(bool){false}, error);
}
