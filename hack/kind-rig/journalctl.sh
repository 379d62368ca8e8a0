#!/bin/bash
# Stands in for systemd's program, through which `kind export logs` reads a node's logs.
# usage: journalctl --no-pager [-u UNIT.service]
unit=${3:-*}
# shellcheck disable=SC2086 # the pattern is to be expanded
exec cat /var/log/${unit%.service}.log
