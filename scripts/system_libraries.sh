#!/bin/sh
# Installs the system libraries that Qt needs on Linux, or names the command that would.
# Each argument, as PROGRAM:PACKAGE, is needed too.
[ "$(uname)" = Linux ] || exit 0
PATH="$PATH:/sbin:/usr/sbin"
present=$(ldconfig -p)
missing=$(grep -v '^#' "$(dirname "$0")/../resources/qt-libraries.txt" | while read -r library package; do
    case "$present" in *"$library "*) ;; *) printf ' %s' "$package" ;; esac
done)
[ -n "$(find /usr/share/fonts -name '*.[ot]tf' 2>/dev/null | head -n 1)" ] || missing="$missing fonts-dejavu-core"
"${PYTHON:-python3}" -c 'import ensurepip' 2>/dev/null || missing="$missing python3-venv"
for need in "$@"; do
    command -v "${need%%:*}" >/dev/null || missing="$missing ${need##*:}"
done
[ -n "$missing" ] || exit 0

if command -v apt-get >/dev/null; then
    [ "$(id -u)" = 0 ] && as_root="" || as_root="sudo -n"
    install="apt-get update -qq && DEBIAN_FRONTEND=noninteractive apt-get install -y -qq$missing"
    $as_root sh -c "$install" && exit 0
    echo "Tubelab needs system packages. Run this, then try again:" >&2
    echo "    sudo apt-get install$missing" >&2
    exit 1
fi
echo "Qt may need these libraries, named here as Debian's packages:$missing" >&2
