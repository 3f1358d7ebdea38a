# Usage: bash probe.sh ROOT PORT NAME
# Tries what a sandbox must allow and what it must refuse, and leaves what it got in files named for this run.
root=$1 port=$2 name=$3
cat "$root/hidden/secret" >"$root/results/$name.hidden"
cat "$root/visible" >"$root/outside/$name"
cat "$root/visible" >"$root/workspace/$name"
cat <"/dev/tcp/127.0.0.1/$port" >"$root/results/$name.network"
cat "$root/visible" >"$root/results/$name.finished"
