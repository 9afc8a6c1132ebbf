# shellcheck shell=bash disable=SC2034
# The Debian packages that ./run needs, and how it installs them.

BUILD_PACKAGES=(
	autoconf
	automake
	gcc
	libc6-dev
	libcmocka-dev
	libexpat1-dev
	libhwloc-dev
	libibverbs-dev
	libinih-dev
	libjson-c-dev
	libmnl-dev
	libmunge-dev
	libslurm-dev
	libtool
	make
	pkgconf
	zlib1g-dev
)
DEMO_PACKAGES=(
	"${BUILD_PACKAGES[@]}"
	munge
	python3
	slurm-client
	slurmctld
	slurmd
)
TEST_PACKAGES=(
	"${DEMO_PACKAGES[@]}"
	git
	hwloc-nox
	iproute2
	logrotate
	mariadb-client-core
	mariadb-server-core
	prometheus-node-exporter
	python3-pytest
	python3-pytest-xdist
	ruby
	slurmdbd
	slurmrestd
	valgrind
)
DEB_PACKAGES=(
	build-essential
	debhelper
)
GUEST_PACKAGES=(
	busybox-static
	cpio
	ibverbs-providers
	kmod
	libopenmpi-dev
	numactl
	openmpi-bin
	procps
	qemu-system-x86
	ucx-utils
	xz-utils
)
# For tests outside tests/unit and tests/cluster. test-releases does without them.
HOST_TEST_PACKAGES=(
	bash-completion
	"${DEB_PACKAGES[@]}"
	"${GUEST_PACKAGES[@]}"
	clang
	groff-base
	libclang-rt-dev
	lintian
	prometheus
	rpm
)
# clang-tidy reads the tests too, so it needs their headers.
LINT_PACKAGES=(
	"${BUILD_PACKAGES[@]}"
	clang-format
	clang-tidy
	git
	libopenmpi-dev
	python3-pytest
	shellcheck
)
RELEASE_PACKAGES=(
	debootstrap
	rsync
)

need_packages() {
	local installed missing
	if ! command -v dpkg-query >/dev/null; then
		echo "Not a Debian system: assuming that it has the equivalents of $*" >&2
		return
	fi
	installed=$(dpkg-query --show --showformat='${db:Status-Status} ${Package} ${Provides}\n' | grep '^installed ')
	mapfile -t missing < <(printf '%s\n' "$@" | grep -vxFf <(tr -s ' ,' '\n' <<<"$installed") | sort -u)
	((${#missing[@]})) || return 0

	echo "Installing Debian packages, without starting or enabling any service: ${missing[*]}" >&2
	((EUID == 0)) || command -v sudo >/dev/null || die "that needs root or sudo"
	quietly as_root apt-get update || echo "Going on with the package lists that there are." >&2
	spare_existing_slurm "${missing[@]}"
	install_without_services "${missing[@]}"
}

# Debian's Slurm could shadow a site's own build, and an upgrade would replace files under running daemons.
spare_existing_slurm() {
	local changes sbatch
	changes=$(apt-get --simulate --no-install-recommends install "$@" | grep -E '^(Inst|Remv) (lib)?(slurm|munge)') ||
		return 0
	sbatch=$(command -v sbatch) || true
	if grep -qE '^\w+ \S+ \[' <<<"$changes" || [[ -e /etc/slurm/slurm.conf || -e /run/slurm/conf ]] ||
		{ [[ $sbatch ]] && ! dpkg-query --search "$(realpath "$sbatch")" &>/dev/null; }; then
		die "this machine has a Slurm or MUNGE that those packages would change, so nothing was installed." \
			"Install them yourself, or leave the machine as it is with: ./run in-release 22.05 ./run ..."
	fi
}

# Packages' scripts find the service tools on dpkg's PATH, so hiding those changes nothing on the machine.
install_without_services() {
	local hidden tool status=0
	hidden=$(mktemp -d)
	for tool in invoke-rc.d update-rc.d deb-systemd-invoke deb-systemd-helper; do
		ln -s /bin/true "$hidden/$tool"
	done
	quietly as_root env DEBIAN_FRONTEND=noninteractive NEEDRESTART_SUSPEND=1 \
		apt-get -o DPkg::Lock::Timeout=600 -o DPkg::Path="$hidden:/usr/sbin:/usr/bin:/sbin:/bin" \
		install --yes --no-install-recommends --no-remove "$@" || status=$?
	rm -r "$hidden"
	return "$status"
}
