/*
 * What a batch script's text shows of its steps. It cannot show all, so this only ever holds
 * gpupod back from a change that older scripts rely on and that such steps would pay for.
 */
#ifndef GPUPOD_SCRIPT_H
#define GPUPOD_SCRIPT_H

enum gp_steps {
	GP_STEPS_WHOLE,        /* none is seen to take only some of the job's CPUs */
	GP_STEPS_EXACT,        /* one does, by --exact, --exclusive or -c */
	GP_STEPS_SIDE_BY_SIDE, /* and it is sent to the background */
};

/* `script` may be NULL. */
enum gp_steps gp_script_steps(const char *script);

#endif
