# sbatch, salloc, srun and slurmd load the first, which needs no library but libc.
# It loads the second, with libgpupod, in slurmstepd alone.
slurmplugin_LTLIBRARIES += spank/spank_gpupod.la spank/gpupod_step.la

spank_spank_gpupod_la_SOURCES = \
	spank/command.c spank/command.h spank/plugin.c spank/step.h \
	common/base/error.c common/base/file.c common/base/strings.c common/base/text.c \
	common/base/vars.c common/base/words.c common/config/launchers.c common/config/options.c
spank_spank_gpupod_la_LDFLAGS = $(PLUGIN_LDFLAGS) \
	-export-symbols-regex '^(plugin_|spank_plugin_version|slurm_spank_)'
spank_spank_gpupod_la_LIBADD = -ldl

spank_gpupod_step_la_SOURCES = \
	spank/advice.c spank/advice.h \
	spank/cpuset.c spank/cpuset.h \
	spank/ending.c spank/ending.h \
	spank/health.c spank/health.h \
	spank/cores.c spank/cores.h \
	spank/job.c spank/job.h \
	spank/monitor.c spank/monitor.h \
	spank/peers.c spank/peers.h \
	spank/pyxis.c spank/pyxis.h \
	spank/step.c spank/step.h \
	spank/task.c spank/task.h \
	spank/told.c spank/told.h
spank_gpupod_step_la_LDFLAGS = $(PLUGIN_LDFLAGS) $(LIBRARY_RPATH) \
	-export-symbols-regex '^gpupod_step_hooks$$'
spank_gpupod_step_la_LIBADD = common/libbase.la common/libcpulist.la common/libgpupod.la

# libtool links it anew as it installs it, against the installed library.
install_plugins = install-slurmpluginLTLIBRARIES
$(install_plugins): install-libLTLIBRARIES
