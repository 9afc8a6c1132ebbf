#include "common/topology/nccl_topology.h"

#include <ctype.h>
#include <expat.h>
#include <stdlib.h>
#include <string.h>

#include "common/base/hash.h"

/* Discovery numbers its trees from 1, so these cannot be taken for one of them. */
#define FIRST_TREE 0x80000000U

struct parser {
	XML_Parser xml;
	const struct gp_machine *machine;
	struct gpupod_error *error;
	bool refused;

	unsigned depth;
	unsigned pci_depth;
	uint32_t tree; /* of the outermost open <pci> */
	bool has_affinity;
	cpu_set_t affinity;                                          /* of the open <cpu> */
	struct gp_nccl_place inside[GP_NCCL_TOPOLOGY_MAX_DEPTH + 1]; /* by `pci_depth` */

	struct gp_nccl_topology topology;
};

static const char *attribute(const char **attributes, const char *name)
{
	for (; *attributes; attributes += 2) {
		if (strcmp(attributes[0], name) == 0)
			return attributes[1];
	}
	return NULL;
}

/* A mask as sysfs writes it. NCCL pays no heed to where the commas stand. */
static bool read_affinity(const char *text, cpu_set_t *cpus, struct gpupod_error *error)
{
	static const char digits[] = "0123456789abcdef";
	size_t first_cpu = 0;

	CPU_ZERO(cpus);
	for (size_t i = strlen(text); i-- > 0;) {
		const char *const digit = strchr(digits, tolower((unsigned char)text[i]));

		if (text[i] == ',')
			continue;
		if (!digit)
			return gp_fail(error, "affinity '%.64s' is no hexadecimal CPU mask", text);
		for (size_t bit = 0; bit < 4 && first_cpu < GP_MAX_CPUS; bit++) {
			if ((size_t)(digit - digits) >> bit & 1)
				CPU_SET(first_cpu + bit, cpus);
		}
		first_cpu += 4;
	}
	return true;
}

/* CPUs that the machine lacks do not count, so a file still fits with SMT off. */
static bool misplaces(const struct parser *parser, const struct gp_pci_device *gpu)
{
	const gp_mask everywhere = gp_mask_below(parser->machine->domain_count);
	cpu_set_t claimed;
	cpu_set_t local;

	if (!parser->has_affinity || gpu->domains == everywhere)
		return false;
	gp_machine_cpus(parser->machine, everywhere, &claimed);
	CPU_AND(&claimed, &claimed, &parser->affinity);
	gp_machine_cpus(parser->machine, gpu->domains, &local);
	return !CPU_EQUAL(&claimed, &local);
}

static long read_number(const char **attributes, const char *name, long otherwise)
{
	const char *const text = attribute(attributes, name);

	return text ? strtol(text, NULL, 0) : otherwise;
}

/* Any <pci> may turn out to hold others. */
static void enter_device(struct parser *parser, uint64_t address, const char **attributes)
{
	struct gp_nccl_place *const inside = &parser->inside[parser->pci_depth];

	*inside = parser->inside[parser->pci_depth - 1];
	gp_nccl_place_enter(inside, address,
			    (struct gp_switch_model){
				    (uint16_t)read_number(attributes, "vendor", 0),
				    (uint16_t)read_number(attributes, "device", 0),
				    (uint16_t)read_number(attributes, "subsystem_vendor", 0),
				    (uint16_t)read_number(attributes, "subsystem_device", 0),
			    });
}

static bool read_device(struct parser *parser, const char **attributes)
{
	const struct gp_machine *const machine = parser->machine;
	const char *const busid = attribute(attributes, "busid");
	gp_pci_address address;

	if (!busid)
		return gp_fail(parser->error, "<pci> has no busid");
	parser->tree += parser->pci_depth == 0;

	const struct gp_nccl_entry entry = {parser->tree, parser->inside[parser->pci_depth++]};
	/* A made-up switch may have numbers that no real one could. */
	if (!gp_pci_parse(gp_trimmed(busid), &address)) {
		enter_device(parser, gp_hash_string(0, busid), attributes);
		return (*busid && !busid[strspn(busid, "0123456789abcdefABCDEF:.")]) ||
		       gp_fail(parser->error, "busid '%.64s' is no PCI address", busid);
	}
	enter_device(parser, address, attributes);
	for (unsigned i = 0; i < machine->gpu_count; i++) {
		if (machine->gpus[i].pci.address != address)
			continue;
		parser->topology.gpus[i] = entry;
		parser->topology.listed |= gp_bit(i);
		if (misplaces(parser, &machine->gpus[i].pci))
			parser->topology.misplaced |= gp_bit(i);
	}
	/* Files name only the first function of a dual-port card. */
	for (unsigned i = 0; i < machine->nic_count; i++) {
		if ((machine->nics[i].address | GP_PCI_FUNCTION) == (address | GP_PCI_FUNCTION))
			parser->topology.nics[i] = entry;
	}
	return true;
}

static bool read_element(struct parser *parser, const char *name, const char **attributes)
{
	if (++parser->depth > GP_NCCL_TOPOLOGY_MAX_DEPTH)
		return gp_fail(parser->error, "nested more than %d deep",
			       GP_NCCL_TOPOLOGY_MAX_DEPTH);
	if (parser->depth == 1 && strcmp(name, "system") != 0)
		return gp_fail(parser->error, "an NCCL topology begins with <system>, not <%.32s>",
			       name);
	if (strcmp(name, "cpu") == 0) {
		const char *const mask = attribute(attributes, "affinity");

		parser->inside[0].numa = (int32_t)read_number(attributes, "numaid", -1);
		parser->has_affinity = mask != NULL;
		return !mask || read_affinity(mask, &parser->affinity, parser->error);
	}
	return strcmp(name, "pci") != 0 || read_device(parser, attributes);
}

static void refuse(struct parser *parser)
{
	parser->refused = true;
	XML_StopParser(parser->xml, XML_FALSE);
}

static void on_start(void *context, const char *name, const char **attributes)
{
	if (!read_element(context, name, attributes))
		refuse(context);
}

static void on_end(void *context, const char *name)
{
	struct parser *const parser = context;

	parser->depth--;
	parser->pci_depth -= strcmp(name, "pci") == 0;
	parser->has_affinity &= strcmp(name, "cpu") != 0;
}

/* NCCL's own reader knows no DOCTYPE, and without one no entity can be defined. */
static void on_doctype(void *context, const char *name, const char *system_id,
		       const char *public_id, int has_subset)
{
	struct parser *const parser = context;

	(void)system_id, (void)public_id, (void)has_subset;
	gp_fail(parser->error, "an NCCL topology has no DOCTYPE, but this one's is '%.32s'", name);
	refuse(parser);
}

static bool parse(struct parser *parser, const char *name, const char *text, int length)
{
	XML_SetUserData(parser->xml, parser);
	XML_SetElementHandler(parser->xml, on_start, on_end);
	XML_SetStartDoctypeDeclHandler(parser->xml, on_doctype);
	if (XML_Parse(parser->xml, text, length, XML_TRUE) == XML_STATUS_OK)
		return true;
	return gp_fail(parser->error, "%s:%lu: %s", name, XML_GetCurrentLineNumber(parser->xml),
		       parser->refused ? parser->error->message
				       : XML_ErrorString(XML_GetErrorCode(parser->xml)));
}

bool gp_nccl_topology_parse(const char *name, struct gp_span text, const struct gp_machine *machine,
			    struct gp_nccl_topology *topology, struct gpupod_error *error)
{
	struct parser parser = {.machine = machine,
				.error = error,
				.tree = FIRST_TREE,
				.inside = {{.known = true}}};

	if (text.length > GP_NCCL_TOPOLOGY_MAX_BYTES)
		return gp_fail(error, "%s: larger than the limit of %d bytes", name,
			       GP_NCCL_TOPOLOGY_MAX_BYTES);
	parser.xml = XML_ParserCreate(NULL);
	if (!parser.xml)
		return gp_fail_memory(error);

	const bool parsed = parse(&parser, name, text.start, (int)text.length);

	XML_ParserFree(parser.xml);
	if (parsed)
		*topology = parser.topology;
	return parsed;
}
