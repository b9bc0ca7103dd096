#!/usr/bin/env bash
# Runs compare.py with $PYTHON, else with python3 if it has PyTorch, else with a PyTorch installed in the build folder.
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)

if [ -z "${PYTHON:-}" ]; then
  PYTHON=python3
  if ! python3 -c 'import importlib.util as u; exit(not all(map(u.find_spec, ["torch", "safetensors"])))' 2>/dev/null; then
    "$here/../scripts/setup.sh" peer
    PYTHON=${DEPS:-$here/../build/deps}/peer/bin/python
  fi
fi
# These force OpenBLAS onto slow kernels, which would flatter Sinter.
unset OPENBLAS_CORETYPE OPENBLAS_L2_SIZE
exec "$PYTHON" "$here/compare.py" "$@"
