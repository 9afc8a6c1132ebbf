# `make tests/fuzz/fuzz_NAME` builds that libFuzzer target. Only clang can, whatever CC is.
FUZZ_CC = clang
fuzz_flags = -std=c11 -g -O1 -fsanitize=fuzzer,address,undefined -fno-sanitize-recover=all
fuzzed_sources = $(base_sources) $(node_sources) $(submit_sources) $(cluster_sources) $(verdict_sources) \
	cli/command.c cli/report.c cli/verify/print_json.c cli/verify/print_table.c tests/unit/jobs.c \
	tests/unit/standin_slurm.c
fuzzed_objects = $(patsubst %.c,tests/fuzz/objects/%.fuzz,$(filter %.c,$(fuzzed_sources)))

tests/fuzz/objects/%.fuzz: %.c $(filter %.h,$(fuzzed_sources)) $(BUILT_SOURCES)
	$(AM_V_CC)$(MKDIR_P) $(@D) && $(FUZZ_CC) $(DEFS) $(AM_CPPFLAGS) $(fuzz_flags) -c -o $@ $<

tests/fuzz/objects/libfuzzed.a: $(fuzzed_objects)
	$(AM_V_GEN)rm -f $@ && $(AR) rcs $@ $^

tests/fuzz/fuzz_%: tests/fuzz/objects/tests/fuzz/fuzz_%.fuzz tests/fuzz/objects/libfuzzed.a
	$(AM_V_CCLD)$(FUZZ_CC) $(fuzz_flags) -o $@ $^ $(INIH_LIBS) $(node_libs) $(SLURM_LIBS)

.PRECIOUS: tests/fuzz/objects/%.fuzz

clean-local: clean-fuzz
clean-fuzz:
	rm -rf tests/fuzz/objects $(basename $(subst $(srcdir)/,,$(wildcard $(srcdir)/tests/fuzz/*.c)))
.PHONY: clean-fuzz
