#!/usr/bin/env bash
# Installs misstep as a user would, from a wheel and from a git URL, and runs the demo and a tutorial with each.
# The python on PATH needs `build`. The git URL installs what is committed; the wheel is of the working tree.
set -euo pipefail

root=$(cd "$(dirname "$0")/.." && pwd)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
unset PYTHONPATH
cd "$scratch"

fail() {
    echo "check_install: $*" >&2
    exit 1
}

check_wheel() {
    python -m zipfile --extract "$1" unpacked
    git -C "$root/src" ls-files misstep | while read -r file; do
        [ -f "unpacked/$file" ] || fail "the wheel lacks $file"
    done
    for pattern in py.typed 'runs/studies/*.yaml' envs/grid/generation/suites.py 'reporting/assets/page.html' \
        'reporting/assets/*.js'; do
        [ -n "$(find unpacked -path "unpacked/misstep/$pattern")" ] || fail "the wheel has no $pattern"
    done
}

# Each extra is absent here, so each must say how to install it.
check_missing_extras() {
    for extra in gym mcp inspect; do
        if "$1" -c "import misstep.integrations.$extra" 2>error.txt; then
            fail "the $extra extra was installed without being asked for"
        fi
        grep -qF "pip install '.[$extra]'" error.txt || fail "no advice on the $extra extra: $(cat error.txt)"
    done
}

# Runs the commands of the tutorial on logs. A comment there marks the one that is meant to exit with 1.
follow_tutorial() {
    sed -n '/^```sh/,/^```$/p' "$root/docs/diagnose.md" | grep -E '^misstep (score|compare|report|show) ' >commands.txt
    while read -r command; do
        code=0
        (cd "$1-demo" && PATH="$scratch/$1/bin:$PATH" bash -c "$command") >output.txt 2>&1 </dev/null || code=$?
        [[ $command == *"# exits 1" ]] && expected=1 || expected=0
        [ "$code" = "$expected" ] || fail "the tutorial's '$command' exited with $code: $(cat output.txt)"
    done <commands.txt
}

install_and_run() {
    local name=$1 requirement=$2
    echo "== from $name"
    python -m venv --without-pip "$name"
    python -m pip --python "$name/bin/python" install --quiet --no-compile --disable-pip-version-check "$requirement"
    "$name/bin/misstep" demo --out "$name-demo" >"$name.txt"
    grep -qi '<html' "$name-demo"/*.html || fail "the demo wrote no report"
    "$name/bin/misstep" studies | grep paper >/dev/null || fail "the built-in studies are missing"
    follow_tutorial "$name"
    check_missing_extras "$name/bin/python"
}

# This builds the wheel from the source distribution, and so checks that too.
python -m build --outdir dist "$root" >build.txt 2>&1 || fail "the build failed: $(cat build.txt)"
check_wheel dist/*.whl
install_and_run wheel dist/*.whl
# A bare URL, since the pip that comes with Python 3.11 refuses "NAME @ URL" for a URL with no host.
install_and_run git "git+file://$root@$(git -C "$root" rev-parse HEAD)"
echo "Both installs work."
