#include "common/topology/nccl_topology.h"

#include <ctype.h>
#include <expat.h>
#include <string.h>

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
	cpu_set_t affinity; /* of the open <cpu> */

	struct gp_nccl_fit fit;
	uint32_t gpu_trees[GP_MAX_GPUS];
	uint32_t nic_trees[GP_MAX_NICS];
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

static bool read_device(struct parser *parser, const char *busid)
{
	const struct gp_machine *const machine = parser->machine;
	const gp_pci_address function_bits = gp_pci_pack(0, 0, 0, 7);
	gp_pci_address address;

	if (!busid)
		return gp_fail(parser->error, "<pci> has no busid");
	if (parser->pci_depth++ == 0)
		parser->tree++;
	/* A made-up switch may have numbers that no real one could. */
	if (!gp_pci_parse(gp_trimmed(busid), &address))
		return (*busid && !busid[strspn(busid, "0123456789abcdefABCDEF:.")]) ||
		       gp_fail(parser->error, "busid '%.64s' is no PCI address", busid);

	for (unsigned i = 0; i < machine->gpu_count; i++) {
		if (machine->gpus[i].pci.address != address)
			continue;
		parser->gpu_trees[i] = parser->tree;
		parser->fit.listed |= gp_bit(i);
		if (misplaces(parser, &machine->gpus[i].pci))
			parser->fit.misplaced |= gp_bit(i);
	}
	/* Files name only the first function of a dual-port card. */
	for (unsigned i = 0; i < machine->nic_count; i++) {
		if ((machine->nics[i].address | function_bits) == (address | function_bits))
			parser->nic_trees[i] = parser->tree;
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

		parser->has_affinity = mask != NULL;
		return !mask || read_affinity(mask, &parser->affinity, parser->error);
	}
	return strcmp(name, "pci") != 0 || read_device(parser, attribute(attributes, "busid"));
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

bool gp_nccl_topology_apply(const char *name, const char *text, size_t length,
			    struct gp_machine *machine, struct gp_nccl_fit *fit,
			    struct gpupod_error *error)
{
	struct parser parser = {.machine = machine, .error = error, .tree = FIRST_TREE};

	if (length > GP_NCCL_TOPOLOGY_MAX_BYTES)
		return gp_fail(error, "%s: larger than the limit of %d bytes", name,
			       GP_NCCL_TOPOLOGY_MAX_BYTES);
	parser.xml = XML_ParserCreate(NULL);
	if (!parser.xml)
		return gp_fail_memory(error);

	const bool parsed = parse(&parser, name, text, (int)length);

	XML_ParserFree(parser.xml);
	if (!parsed)
		return false;
	gp_for_each_bit (i, parser.fit.listed)
		machine->gpus[i].pci.switch_tree = parser.gpu_trees[i];
	for (unsigned i = 0; i < machine->nic_count && parser.fit.listed; i++) {
		if (parser.nic_trees[i])
			machine->nics[i].switch_tree = parser.nic_trees[i];
	}
	*fit = parser.fit;
	return true;
}
