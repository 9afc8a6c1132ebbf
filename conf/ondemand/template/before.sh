# shellcheck shell=bash disable=SC2034,SC2154
# OnDemand sources this first. It has set $host, and passes $port and $password to view.html.erb.

port=$(find_port "$host")
password=$(create_passwd 32)

# In the environment, since every user of the node can read a command line.
export JUPYTER_TOKEN=$password
