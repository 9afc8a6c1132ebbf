node_sources += \
	common/profile/env_script.c common/profile/env_script.h \
	common/profile/match.c common/profile/match.h \
	common/profile/nccl_topology.c common/profile/nccl_topology.h \
	common/profile/netdevs.c common/profile/netdevs.h \
	common/profile/pairing.c common/profile/pairing.h \
	common/profile/placeholders.c common/profile/placeholders.h \
	common/profile/profile.c common/profile/profile.h \
	common/profile/reader.c common/profile/reader.h \
	common/profile/variables.c common/profile/variables.h
