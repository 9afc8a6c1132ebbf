#include "common/launch/svg.h"

#include <string.h>
#include <sys/param.h>

/* Lengths, in pixels. */
enum {
	GAP = 8,
	TITLE = 22,
	CELL = 24,
	CELLS_IN_ROW = 8,
	INNER_WIDTH = CELLS_IN_ROW * CELL,
	DOMAIN_WIDTH = INNER_WIDTH + 2 * GAP,
	LINE = 15,
};

#define NO_TASK UINT32_MAX

struct drawing {
	const struct gp_node *node;
	const struct gp_task *tasks;
	unsigned task_count;
	struct gp_text body;
};

struct box {
	unsigned x;
	unsigned y;
	unsigned width;
	unsigned height;
};

static const char *colour_of(unsigned task)
{
	static const char *const colours[] = {"#8ecae6", "#ffc078", "#a9dba0", "#f4a6b7",
					      "#c9b6f2", "#ffe680", "#88dcd0", "#d9b99b"};

	return task == NO_TASK ? "#e9ecef" : colours[task % GP_LENGTH(colours)];
}

static void draw_box(struct gp_text *svg, struct box box, const char *fill)
{
	gp_text_add(
		svg,
		"<rect x='%u' y='%u' width='%u' height='%u' rx='3' fill='%s' stroke='#adb5bd'/>\n",
		box.x, box.y, box.width, box.height, fill);
}

/* Draws `label`, and empties it. Device names come from files, so they are escaped. */
static void draw_label(struct gp_text *svg, unsigned x, unsigned y, const char *attributes,
		       struct gp_text *label)
{
	gp_text_add(svg, "<text x='%u' y='%u'%s>", x, y, attributes);
	for (const char *at = gp_text_string(label); *at; at++) {
		if (strchr("<>&", *at) || (unsigned char)*at > '~')
			gp_text_add(svg, "&#%u;", (unsigned char)*at);
		else
			gp_text_append(svg, (unsigned char)*at < ' ' ? "?" : at, 1);
	}
	gp_text_add(svg, "</text>\n");
	svg->failed |= label->failed;
	gp_text_free(label);
}

static unsigned first_task_on(const struct drawing *drawing, const struct gp_core *core)
{
	for (unsigned task = 0; task < drawing->task_count; task++) {
		for (unsigned i = 0; i < core->cpu_count; i++) {
			if (CPU_ISSET(core->cpus[i], &drawing->tasks[task].cpus))
				return task;
		}
	}
	return NO_TASK;
}

/* Each of these draws from (x, y) down, and returns the y below what it drew. */
static unsigned draw_cores(struct drawing *drawing, unsigned domain, unsigned x, unsigned y)
{
	const struct gp_machine *const machine = &drawing->node->machine;
	unsigned drawn = 0;

	for (unsigned i = 0; i < machine->core_count; i++) {
		if (machine->cores[i].domain != domain)
			continue;

		const unsigned task = first_task_on(drawing, &machine->cores[i]);
		const struct box cell = {x + drawn % CELLS_IN_ROW * CELL + 1,
					 y + drawn / CELLS_IN_ROW * CELL, CELL - 2, CELL - 2};
		struct gp_text label = {0};

		draw_box(&drawing->body, cell, colour_of(task));
		if (task != NO_TASK) {
			gp_text_add(&label, "%u", task);
			draw_label(&drawing->body, cell.x + cell.width / 2, cell.y + LINE,
				   " text-anchor='middle'", &label);
		}
		drawn++;
	}
	return y + howmany(drawn, CELLS_IN_ROW) * CELL + GAP;
}

static unsigned draw_gpu(struct drawing *drawing, unsigned gpu, unsigned x, unsigned y)
{
	const struct gp_ports *const ports = &drawing->node->ports;
	struct box box = {x, y, INNER_WIDTH, LINE + GAP};
	struct gp_text label = {0};
	unsigned first = NO_TASK;

	for (unsigned task = drawing->task_count; task-- > 0;)
		first = drawing->tasks[task].gpus & gp_bit(gpu) ? task : first;
	for (unsigned i = 0; i < ports->count; i++)
		box.height += ports->items[i].gpus & gp_bit(gpu) ? LINE : 0;
	draw_box(&drawing->body, box, colour_of(first));

	gp_text_add(&label, "GPU %u  %s", gpu,
		    gp_pci_name(drawing->node->machine.gpus[gpu].pci.address).text);
	draw_label(&drawing->body, x + GAP, y += LINE, " font-weight='bold'", &label);
	for (unsigned i = 0; i < ports->count; i++) {
		if (!(ports->items[i].gpus & gp_bit(gpu)))
			continue;
		gp_text_add(&label, "NIC ");
		gp_port_describe(&ports->items[i], &label);
		draw_label(&drawing->body, x + GAP, y += LINE, "", &label);
	}
	return box.y + box.height + GAP;
}

static unsigned draw_domain(struct drawing *drawing, unsigned domain, unsigned x, unsigned y)
{
	const struct gp_machine *const machine = &drawing->node->machine;
	struct gp_text label = {0};

	gp_text_add(&label, "Socket %u, NUMA node %u", machine->domains[domain].socket,
		    machine->domains[domain].numa);
	draw_label(&drawing->body, x + GAP, y + LINE, "", &label);
	y = draw_cores(drawing, domain, x + GAP, y + TITLE);
	for (unsigned gpu = 0; gpu < machine->gpu_count; gpu++) {
		if (gp_mask_first(machine->gpus[gpu].pci.domains) == domain)
			y = draw_gpu(drawing, gpu, x + GAP, y);
	}
	return y;
}

/* Returns the box that the socket fills. Sockets of one NUMA node stand side by side. */
static struct box draw_socket(struct drawing *drawing, unsigned *domain, struct box box)
{
	const struct gp_machine *const machine = &drawing->node->machine;
	const unsigned socket = machine->domains[*domain].socket;

	for (; *domain < machine->domain_count && machine->domains[*domain].socket == socket;
	     ++*domain) {
		const unsigned bottom = draw_domain(drawing, *domain, box.x + box.width, box.y);

		box.height = MAX(box.height, bottom - box.y);
		box.width += DOMAIN_WIDTH;
	}
	draw_box(&drawing->body, box, "none");
	return box;
}

void gp_svg_draw(const struct gp_node *node, const struct gp_task tasks[], unsigned count,
		 struct gp_text *svg)
{
	struct drawing drawing = {.node = node, .tasks = tasks, .task_count = count};
	struct box next = {.x = GAP, .y = TITLE + GAP};
	struct gp_text title = {0};
	unsigned width = 2 * DOMAIN_WIDTH;
	unsigned height = 0;

	gp_text_add(&title, "%s, %u task%s. A square is a core, numbered by its task.",
		    node->profile.name, count, count == 1 ? "" : "s");
	draw_label(&drawing.body, GAP, TITLE - 2, "", &title);
	for (unsigned domain = 0; domain < node->machine.domain_count;) {
		const struct box socket = draw_socket(&drawing, &domain, next);

		width = MAX(width, socket.x + socket.width + GAP);
		height = MAX(height, socket.y + socket.height + GAP);
		if (socket.width == DOMAIN_WIDTH)
			next.x += socket.width + GAP;
		else
			next = (struct box){.x = GAP, .y = height};
	}

	gp_text_add(svg,
		    "<svg xmlns='http://www.w3.org/2000/svg' width='%u' height='%u' "
		    "font-family='sans-serif' font-size='12'>\n"
		    "<rect width='100%%' height='100%%' fill='white'/>\n%s</svg>\n",
		    width, height, gp_text_string(&drawing.body));
	svg->failed |= drawing.body.failed;
	gp_text_free(&drawing.body);
}
