#!/usr/bin/env bash
# Makes FOLDER/python, which runs this checkout as 64-bit ARM Linux or as Windows, on x86-64 Linux.
#
#   tools/emulate.sh arm|windows FOLDER
#
# It needs micromamba, and qemu-aarch64 or wine. For ARM, CPU=max,sve256=on tries another CPU.
# Emulation shows neither real speed nor ARM's weaker order of memory.
set -euo pipefail
usage="usage: $0 arm|windows FOLDER"
system=${1:?$usage}
mkdir -p "${2:?$usage}"
folder=$(realpath "$2")
checkout=$(realpath "$(dirname "$0")/..")
sources=("$checkout"/{format,backends,frontend,tools})

need() {
  command -v "$1" >/dev/null || { echo "$1 is missing. $2" >&2; exit 1; }
}

# from_conda PLATFORM NAME PACKAGE
from_conda() {
  need micromamba "See https://mamba.readthedocs.io"
  CONDA_OVERRIDE_GLIBC=2.28 micromamba create --quiet --yes --channel conda-forge \
    --root-prefix "$folder/mamba" --platform "$1" --prefix "$folder/$2" "$3"
}

# graphflow is installed for its entry points and its dependencies. The checkout comes before it.
from_pypi() {
  local pip=("${PYTHON:-python3}" -m pip --quiet)
  rm -rf "$folder/wheel"
  "${pip[@]}" wheel --no-deps --wheel-dir "$folder/wheel" "$checkout"
  "${pip[@]}" install --no-compile --upgrade --python-version 3.12 --only-binary :all: \
    "$(echo "$folder"/wheel/*.whl)[native,conformance]" pytest "$@"
}

case $system in
arm)
  need qemu-aarch64 "On Debian: apt install qemu-user"
  from_conda linux-aarch64 env python=3.12
  from_conda linux-aarch64 root sysroot_linux-aarch64=2.28
  from_pypi --target "$folder/site" --platform=manylinux{2014,_2_27,_2_28}_aarch64
  # The kernel cannot run the ARM binary itself, so subprocesses also start through this script.
  cat >"$folder/python" <<END
#!/bin/sh
export PYTHONPATH="$(printf '%s:' "${sources[@]}")$folder/site" PYTHONPYCACHEPREFIX="$folder/pyc"
export PYTHONEXECUTABLE="$folder/python"
exec qemu-aarch64 -cpu "\${CPU:-neoverse-n1}" -L "$folder/root/aarch64-conda-linux-gnu/sysroot" \\
  "$folder/env/bin/python3.12" "\$@"
END
  ;;
windows)
  need wine "On Debian: apt install wine wine64"
  from_conda win-64 env python=3.12
  # pip judges markers by the system that it runs on, and so would leave colorama out.
  from_pypi --target "$folder/env/Lib/site-packages" --platform=win_amd64 colorama
  # Python's queries of WMI abort in wine 8, and it does without them if this is missing.
  rm -f "$folder/env/DLLs/_wmi.pyd"
  settings="WINEPREFIX='$folder/wine' WINEDEBUG=-all WINEDLLOVERRIDES='ucrtbase=n,b;mscoree=;mshtml='"
  eval "$settings wine winecfg -v win10"
  # Python under wine cannot start with a file for a standard stream, so each is a pipe.
  cat >"$folder/python" <<END
#!/usr/bin/env bash
set -o pipefail
export $settings
export WINEPATH="Z:$folder/env/Library/bin" PYTHONPYCACHEPREFIX="Z:$folder/pyc"
export PYTHONPATH="$(printf 'Z:%s;' "${sources[@]}")"
true | wine "$folder/env/python.exe" "\$@" 2>&1 | cat
END
  ;;
*)
  echo "$usage" >&2
  exit 2
  ;;
esac
chmod +x "$folder/python"
