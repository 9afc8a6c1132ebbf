# shellcheck shell=bash
# Other Slurm releases, each in a Debian root of its own in the cache.

declare -A DEBIAN_WITH_SLURM=([22.05]=bookworm [24.11]=trixie [26.05]=forky)

debian_mirror() {
	# shellcheck disable=SC2016
	apt-get indextargets --format '$(REPO_URI)' 'Label: Debian' | sed -n 1p
}

make_root() {
	local suite=$1 root=$2
	[[ ! -e $root/.complete ]] || return 0
	echo "Installing Debian $suite in $root" >&2
	as_root rm -rf --one-file-system "$root"
	as_root mkdir -p "$root"
	# Every suite's script is a link to sid's, and an older debootstrap lacks the newer links.
	quietly as_root unshare --mount debootstrap --variant=minbase "$suite" "$root" "$(debian_mirror)" sid
	# In Slurm 26.05 a job with --export=NONE fails unless its user can log in.
	as_root chroot "$root" usermod --shell /bin/bash nobody
	as_root touch "$root/.complete"
}

in_release() {
	local release=${1:-none} suite root tree conda=$GPUPOD_TEST_CACHE/conda
	suite=${DEBIAN_WITH_SLURM[$release]-}
	[[ $suite && $# -ge 2 ]] || die "in-release takes 22.05, 24.11 or 26.05, and a command"
	shift
	need_packages "${RELEASE_PACKAGES[@]}"
	root=$GPUPOD_TEST_CACHE/releases/$suite
	tree=/src/$(checkout_id)/gpupod
	mkdir -p "${root%/*}" "$conda"
	make_root "$suite" "$root"
	# A copy, since each release has its own Autotools.
	as_root rsync --recursive --links --checksum --executability --mkpath --delete-after \
		--exclude=/.git --exclude=/build --filter=':- .gitignore' ./ "$root$tree"
	as_root scripts/enter-root "$root" "$conda" \
		env -C "$tree" GPUPOD_TEST_RELEASE="$release" GPUPOD_TEST_CONDA="$conda" "$@"
}

# Inside a root: a Debian suite that is still in development may have moved on.
check_release() {
	local found
	[[ ${GPUPOD_TEST_RELEASE-} ]] || return 0
	found=$(dpkg-query --show --showformat='${Version}' slurmctld)
	[[ $found == "$GPUPOD_TEST_RELEASE".* ]] || die "this Debian has Slurm $found, not $GPUPOD_TEST_RELEASE"
}

test_releases() {
	local release failed=()
	(($#)) || set -- --numprocesses=3 --dist=loadgroup tests/unit tests/cluster
	for release in $(printf '%s\n' "${!DEBIAN_WITH_SLURM[@]}" | sort); do
		echo "Slurm $release"
		./run in-release "$release" ./run test "$@" || failed+=("$release")
	done
	((${#failed[@]} == 0)) && return
	echo "Failed on Slurm ${failed[*]}" >&2
	return 1
}
