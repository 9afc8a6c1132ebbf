/* pcie-link: whether each link from a GPU or rail to its root port has its full width and speed. */
#include "common/health/check.h"
#include "common/health/read/pcie.h"

#define RESEAT "reseat the card or its riser, and look for PCIe errors in dmesg"
#define RESEAT_SWITCH "reseat the switch's board, riser or cable, and look for PCIe errors in dmesg"
#define UNDER_LOAD "look again under load, as an idle GPU may slow its link; then "

struct causes {
	struct gp_cause narrow;
	struct gp_cause slow;
	struct gp_cause slow_or_idle;
};

static const struct causes of_device = {GP_TOLD(FAIL, RESEAT), GP_TOLD(WARN, RESEAT),
					GP_QUIET(WARN, UNDER_LOAD RESEAT)};
static const struct causes of_switch = {GP_TOLD(FAIL, RESEAT_SWITCH), GP_TOLD(WARN, RESEAT_SWITCH),
					GP_QUIET(WARN, UNDER_LOAD RESEAT_SWITCH)};
static const struct gp_cause all_alike = GP_QUIET(
	WARN,
	"all such links are alike; unless that is by design, look at the BIOS's PCIe settings");

enum lower_end {
	GPU,
	RAIL,
	SWITCH,
};

struct link {
	enum lower_end end;
	unsigned index; /* of the GPU, port or uplink */
	unsigned depth; /* of an uplink */
	bool only_for_gpus;
	bool for_control; /* see is_for_control() */
	bool in_scope;
	struct gp_pcie_link now;
	struct gp_pcie_link best;
};

struct links {
	unsigned count;
	struct link items[GP_MAX_GPUS + GP_MAX_PORTS + GP_MAX_UPLINKS];
};

/* The links that are built like one, itself included. */
struct peers {
	unsigned count;
	unsigned as_wide;
	unsigned as_fast;
	unsigned at_full_speed;
};

static gp_mask gpus_below_switches(const struct gp_pcie_layout *layout)
{
	gp_mask gpus = 0;

	for (unsigned i = 0; i < layout->uplink_count; i++)
		gpus |= layout->uplinks[i].gpus;
	return gpus;
}

/*
 * Grace's GPUs have one lane to it, for control: their data takes NVLink C2C. Where that lane ends
 * at a ConnectX-8's switch, the GPU's own link carries Data Direct's traffic.
 */
static bool is_for_control(const struct gp_machine *machine, const struct gp_pcie_layout *layout,
			   const struct link *link)
{
	const bool has_c2c = gp_has_c2c(machine);

	if ((!has_c2c && layout->platform != GP_PLATFORM_OTHER) || link->now.width != 1 ||
	    link->end == RAIL)
		return false;
	if (link->end == SWITCH)
		return layout->uplinks[link->index].gpus && link->depth <= 1;
	return !has_c2c || !(gpus_below_switches(layout) & gp_bit(link->index));
}

static void list_links(const struct gp_scope *scope, const struct gp_pcie_facts *pcie,
		       struct links *links)
{
	const struct gp_scope whole = gp_scope_whole_node(scope->config, scope->node, NULL);
	const struct gp_pcie_layout *const layout = &pcie->layout;

	links->count = 0;
	gp_for_each_bit (i, whole.gpus)
		links->items[links->count++] = (struct link){.end = GPU,
							     .index = i,
							     .only_for_gpus = true,
							     .in_scope = scope->gpus & gp_bit(i),
							     .now = pcie->gpu_links[i],
							     .best = layout->gpu_links[i]};
	gp_for_each_rail (i, &whole) {
		const struct gp_port *const port = &scope->node->ports.items[i];

		/* A cloud's TCP rails are emulated, and so are their links. */
		if (port->link_layer != GP_LINK_TCP)
			links->items[links->count++] =
				(struct link){.end = RAIL,
					      .index = i,
					      .in_scope = gp_scope_has_rail(scope, port),
					      .now = pcie->port_links[i],
					      .best = layout->port_links[i]};
	}
	for (unsigned i = 0; i < layout->uplink_count; i++) {
		const struct gp_uplink *const uplink = &layout->uplinks[i];
		const gp_mask users = uplink->rail_count ? gp_scope_rail_users(scope) : scope->gpus;

		links->items[links->count++] =
			(struct link){.end = SWITCH,
				      .index = i,
				      .depth = uplink->depth,
				      .only_for_gpus = uplink->rail_count == 0,
				      .in_scope = !uplink->users || uplink->users & users,
				      .now = pcie->uplinks[i],
				      .best = uplink->best};
	}
	for (struct link *link = links->items; link < links->items + links->count; link++)
		link->for_control = is_for_control(&scope->node->machine, layout, link);
}

/* A card's ports have one link. */
static bool is_same_link(const struct gp_ports *ports, const struct link *a, const struct link *b)
{
	return a->end == RAIL && b->end == RAIL && a->now.width == b->now.width &&
	       a->now.speed == b->now.speed &&
	       gp_ports_share_card(&ports->items[a->index], &ports->items[b->index]);
}

static struct peers find_peers(const struct gp_ports *ports, const struct links *links,
			       const struct link *link)
{
	struct peers peers = {0};

	for (const struct link *other = links->items; other < links->items + links->count;
	     other++) {
		if (other->end != link->end || other->depth != link->depth || other->for_control ||
		    (other != link && is_same_link(ports, other, link)))
			continue;
		peers.count++;
		peers.as_wide += other->now.width == link->now.width;
		peers.as_fast += other->now.speed == link->now.speed;
		peers.at_full_speed += other->now.speed && other->now.speed >= other->best.speed;
	}
	return peers;
}

static struct gp_subject subject_of(const struct gp_scope *scope, const struct gp_pcie_facts *pcie,
				    const struct link *link)
{
	struct gp_subject subject;

	if (link->end == GPU)
		return gp_gpu_subject(scope, link->index);
	if (link->end == RAIL)
		return gp_port_subject(&scope->node->ports.items[link->index]);
	gp_copy_string(subject.text, sizeof(subject.text),
		       gp_pci_name(pcie->layout.uplinks[link->index].address).text);
	return subject;
}

static void describe_uplink(const struct gp_node *node, const struct gp_uplink *uplink,
			    struct gp_text *text)
{
	gp_text_add(text, "; it joins this switch to port %s, and serves ",
		    gp_pci_name(uplink->above).text);
	if (uplink->gpus) {
		gp_text_put(text, "GPU ");
		gp_machine_describe_gpus(&node->machine, uplink->gpus, text);
	}
	if (uplink->rail_count)
		gp_text_add(text, "%s%s", uplink->gpus ? " and " : "",
			    gp_port_subject(&node->ports.items[uplink->first_rail]).text);
	if (uplink->rail_count > 1)
		gp_text_add(text, " +%d", uplink->rail_count - 1);
}

static bool is_narrow(const struct link *link)
{
	return link->now.width && link->now.width < link->best.width;
}

static bool is_slow(const struct link *link)
{
	return link->now.speed && link->now.speed < link->best.speed;
}

/* Why the link is below its best, or NULL if that is no fault. */
static const struct gp_cause *find_cause(const struct link *link, struct peers peers)
{
	const struct causes *const causes = link->end == SWITCH ? &of_switch : &of_device;

	if (is_narrow(link) && peers.as_wide < peers.count)
		return &causes->narrow;
	if (is_narrow(link))
		return peers.count > 1 ? &all_alike : &causes->narrow;
	if (link->only_for_gpus)
		return 2 * peers.at_full_speed > peers.count ? &causes->slow_or_idle : NULL;
	return peers.count > 1 && peers.as_fast == peers.count ? &all_alike : &causes->slow;
}

static void report(const struct gp_scope *scope, const struct gp_pcie_facts *pcie,
		   const struct link *link, const struct gp_cause *cause,
		   struct gp_findings *findings)
{
	struct gp_text text = {0};

	if (is_narrow(link))
		gp_text_add(&text, "has width x%u, not x%u", link->now.width, link->best.width);
	else
		gp_text_add(&text, "runs at %g GT/s, not %g", link->now.speed / 10.0,
			    link->best.speed / 10.0);
	if (link->end == SWITCH)
		describe_uplink(scope->node, &pcie->layout.uplinks[link->index], &text);
	gp_found(findings, cause, subject_of(scope, pcie, link).text, "its PCIe link %s",
		 gp_text_string(&text));
	gp_text_free(&text);
}

static bool is_reported(const struct gp_ports *ports, const struct links *links,
			const struct link *link)
{
	for (const struct link *earlier = links->items; earlier < link; earlier++) {
		if (earlier->in_scope && is_same_link(ports, earlier, link))
			return true;
	}
	return false;
}

static void judge_link(const struct gp_scope *scope, const struct gp_pcie_facts *pcie,
		       const struct links *links, const struct link *link,
		       struct gp_findings *findings)
{
	const struct gp_ports *const ports = &scope->node->ports;
	const struct gp_pcie_link now = link->now;
	const struct gp_cause *const cause =
		!link->for_control && (is_narrow(link) || is_slow(link))
			? find_cause(link, find_peers(ports, links, link))
			: NULL;

	if (cause && is_reported(ports, links, link))
		gp_found(findings, &gp_not_applicable, subject_of(scope, pcie, link).text,
			 "it shares the link of its card's first port");
	else if (cause)
		report(scope, pcie, link, cause, findings);
	else if (!now.width || !link->best.width || !now.speed || !link->best.speed)
		gp_found(findings, &gp_unreadable, subject_of(scope, pcie, link).text,
			 "its link's %s cannot be read",
			 now.width && link->best.width ? "speed" : "width");
	else if (link->end != SWITCH)
		gp_found(findings, &gp_fine, subject_of(scope, pcie, link).text,
			 "x%u at %u.%u GT/s", now.width, now.speed / 10U, now.speed % 10U);
}

static void judge(const struct gp_scope *scope, const struct gp_facts *facts,
		  struct gp_findings *findings)
{
	struct links links;

	if (!scope->gpus && !gp_scope_first_rail(scope))
		gp_found(findings, &gp_not_applicable, GP_WHOLE_NODE, "no GPUs or rails");
	list_links(scope, gp_pcie_facts(facts), &links);
	for (unsigned i = 0; i < links.count; i++) {
		if (links.items[i].in_scope)
			judge_link(scope, gp_pcie_facts(facts), &links, &links.items[i], findings);
	}
}

const struct gp_check gp_pcie_link_check = {
	.id = "pcie-link",
	.concern = GP_MULTI_NODE,
	.readings = {&gp_pcie_reading},
	.judge = judge,
};
