#!/usr/bin/env bash
# Gradescope runs this once, as root, when it builds the image.
set -euo pipefail
cd "${AUTOGRADER_ROOT:-/autograder}"

usable_python() {
  for name in python3 python3.13 python3.12 python3.11; do
    if "$name" -c 'import ensurepip, sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null; then
      echo "$name"
      return
    fi
  done
  return 1
}

if ! usable_python >/dev/null; then
  export DEBIAN_FRONTEND=noninteractive
  apt-get update
  apt-get install -y python3-venv
  usable_python >/dev/null || apt-get install -y python3.11 python3.11-venv # Ubuntu 22.04
fi

"$(usable_python)" -m venv venv
venv/bin/python -m pip install --disable-pip-version-check -r source/requirements.txt
# A broken install should stop the build, not the first student.
(cd source && ../venv/bin/python -c 'import ordersupport_classroom.autograder')
