# shellcheck shell=bash
# Format, lints and types, on the files named or on all that git knows. Layers are judged on the whole tree.

# Every -D and -I that some target is built with, a line each.
preprocessor_flags() {
	# shellcheck disable=SC2016
	local words='$(DEFS) $(foreach name,$(filter %_CPPFLAGS %_CFLAGS CPPFLAGS,$(.VARIABLES)),$($(name)))'
	quietly make -C "$GPUPOD_TEST_BUILD" Makefile check_list.h
	make -s -C "$GPUPOD_TEST_BUILD" top_srcdir="$PWD" srcdir="$PWD" top_builddir="$GPUPOD_TEST_BUILD" flags \
		--eval="flags: ; @printf '%s\n' $words" | grep -E '^-(D|I|isystem.)' | awk -F= '!seen[$1]++'
}

# Usage: on_each FILE... -- COMMAND...   Runs the command with each file for {}, on all CPUs.
on_each() {
	local files=()
	while [[ $1 != -- ]]; do files+=("$1") && shift; done
	shift
	((${#files[@]})) || return 0
	echo "$1: ${#files[@]} files"
	printf '%s\0' "${files[@]}" | xargs -0 -P"$(nproc)" -I{} "$@" 2>&1 | sed '/^[0-9]* warnings\? generated\.$/d'
}

lint() {
	local file files=("$@") c_files=() units=() product=() scripts=() flags status=0
	need_packages "${LINT_PACKAGES[@]}"
	configure
	(($#)) || mapfile -t files < <(git ls-files --cached --others --exclude-standard | grep -vxFf <(git ls-files --deleted))
	for file in "${files[@]}"; do
		[[ -f $file ]] || die "$file is not a file"
		[[ $file != *.[ch] ]] || c_files+=("$file")
		[[ $file != *.c ]] || units+=("$file")
		[[ $file != *.c || $file == ?(./)tests/* ]] || product+=("$file")
		if [[ $file == *.@(sh|bash) ]] || grep -qE '^#(!.*\b(ba)?sh\b| shellcheck )' <(head -n1 "$file"); then
			scripts+=("$file")
		fi
	done
	mapfile -t flags < <(preprocessor_flags)
	if grep -qsF '<nccl.h>' /dev/null "${units[@]}"; then
		mapfile -t -O "${#flags[@]}" flags < <(python -m harness.nccl)
	fi

	((${#c_files[@]} == 0)) || python scripts/layers.py || status=1
	on_each "${c_files[@]}" -- clang-format --dry-run --Werror {} || status=1
	on_each "${scripts[@]}" -- shellcheck --external-sources {} || status=1
	on_each "${product[@]}" -- gcc -std=c11 -Wall -Wextra -Wconversion -Werror -fsyntax-only "${flags[@]}" {} || status=1
	on_each "${units[@]}" -- clang-tidy --quiet {} -- -std=c11 "${flags[@]}" || status=1
	return "$status"
}
