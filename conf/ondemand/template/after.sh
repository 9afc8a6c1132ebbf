# shellcheck shell=bash disable=SC2154
# OnDemand sources this once script.sh has started, and offers the link when it returns.

if ! wait_until_port_used "$host:$port" 120; then
	echo "Jupyter did not start within two minutes."
	clean_up 1
fi
