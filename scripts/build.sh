# shellcheck shell=bash
# Builds in build/ and installs in build/prefix.

export GPUPOD_TEST_BUILD=${GPUPOD_TEST_BUILD:-$PWD/build}
if ((EUID == 0)); then
	export GPUPOD_TEST_CACHE=${GPUPOD_TEST_CACHE:-/var/cache/gpupod-tests}
else
	export GPUPOD_TEST_CACHE=${GPUPOD_TEST_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/gpupod-tests}
fi

# Tells this checkout's files in the cache from another's.
checkout_id() {
	sha256sum <<<"$GPUPOD_TEST_BUILD" | cut -c1-12
}

# Under root, jobs run as nobody. Where nobody cannot reach the checkout, as in /root, the prefix is a link.
readable_prefix() {
	local prefix=$GPUPOD_TEST_BUILD/prefix elsewhere
	elsewhere=$GPUPOD_TEST_CACHE/prefixes/$(checkout_id)
	if ((EUID == 0)) && [[ ! -e $prefix ]] &&
		! setpriv --reuid=nobody --regid="$(id -g nobody)" --clear-groups test -x "$GPUPOD_TEST_BUILD"; then
		rm -rf "$elsewhere"
		mkdir -p "$elsewhere"
		ln -sfn "$elsewhere" "$prefix"
	fi
	realpath "$prefix"
}

configure() {
	local prefix
	mkdir -p "$GPUPOD_TEST_BUILD"
	prefix=$(readable_prefix)
	[[ -x configure ]] || quietly autoreconf --install
	grep -qsxF "prefix = $prefix" "$GPUPOD_TEST_BUILD/Makefile" ||
		quietly env -C "$GPUPOD_TEST_BUILD" "$(realpath --relative-to="$GPUPOD_TEST_BUILD" .)/configure" --prefix="$prefix"
}

tarball() {
	echo "$GPUPOD_TEST_BUILD/gpupod-$(sed -n 's/^VERSION = //p' "$GPUPOD_TEST_BUILD/Makefile").tar.gz"
}

build_with() {
	need_packages "$@"
	echo "Building in $GPUPOD_TEST_BUILD" >&2
	configure
	quietly make -C "$GPUPOD_TEST_BUILD" -j"$(nproc)"
	quietly make -C "$GPUPOD_TEST_BUILD" install
}
