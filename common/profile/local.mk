node_sources += \
	common/profile/env_script.c common/profile/env_script.h \
	common/profile/match.c common/profile/match.h \
	common/topology/nccl_topology.c common/topology/nccl_topology.h \
	common/topology/netdevs.c common/topology/netdevs.h \
	common/node/pairing.c common/node/pairing.h \
	common/profile/placeholders.c common/profile/placeholders.h \
	common/profile/profile.c common/profile/profile.h \
	common/profile/reader.c common/profile/reader.h \
	common/launch/profile_variables.c common/launch/profile_variables.h
