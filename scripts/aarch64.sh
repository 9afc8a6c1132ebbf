# shellcheck shell=bash
# Cross-builds for aarch64, against Debian's packages for it in the cache, and runs the unit tests under QEMU.

AARCH64=aarch64-linux-gnu
AARCH64_PACKAGES=(
	"gcc-$AARCH64"
	libc6-dev-arm64-cross
	mmdebstrap
	python3-pytest
	qemu-user
)

# The packages are only unpacked, so nothing in them has to run.
make_sysroot() {
	local root=$1 suite=$2 link
	shift 2
	[[ $(cat "$root/.complete" 2>/dev/null) != "$*" ]] || return 0
	echo "Unpacking Debian's libraries for arm64 in $root" >&2
	as_root rm -rf --one-file-system "$root"
	as_root mkdir -p "$root"
	quietly as_root mmdebstrap --variant=extract --architectures=arm64 --skip=check/qemu --include="$*" \
		"$suite" "$root" "$(debian_mirror)"
	find "$root/usr/lib/$AARCH64" -lname '/*' | while read -r link; do
		as_root ln -sfn "$root$(readlink "$link")" "$link"
	done
	as_root tee "$root/.complete" <<<"$*" >/dev/null
}

test_aarch64() {
	local root=$GPUPOD_TEST_CACHE/aarch64 build=$GPUPOD_TEST_BUILD/aarch64 libraries path
	need_packages "${BUILD_PACKAGES[@]}" "${AARCH64_PACKAGES[@]}"
	mapfile -t libraries < <(printf '%s\n' "${BUILD_PACKAGES[@]}" | grep -x '.*-dev')
	# shellcheck disable=SC1091
	make_sysroot "$root" "$(. /etc/os-release && echo "$VERSION_CODENAME")" "${libraries[@]}"
	[[ -x configure ]] || quietly autoreconf --install
	mkdir -p "$build"
	echo "Building in $build" >&2
	export PKG_CONFIG_SYSROOT_DIR=$root PKG_CONFIG_LIBDIR=$root/usr/lib/$AARCH64/pkgconfig
	# Of the sanitizers, only UBSan works under QEMU's user mode.
	[[ -f $build/Makefile ]] || quietly env -C "$build" "$PWD/configure" --host="$AARCH64" --enable-werror \
		CC="$AARCH64-gcc --sysroot=$root" CFLAGS="-O2 -fno-sanitize=address,thread"
	quietly make -C "$build" -j"$(nproc)" check TESTS=
	# With its -L option, QEMU would show the tests that folder for /.
	path=$root/lib/$AARCH64:$root/usr/lib/$AARCH64:/usr/$AARCH64/lib
	GPUPOD_TEST_EMULATOR="qemu-aarch64 $root/lib/$AARCH64/ld-linux-aarch64.so.1 --library-path $path" \
		GPUPOD_TEST_BUILD=$build python -m pytest -c tests/pytest.ini --rootdir=. tests/unit "$@"
}
