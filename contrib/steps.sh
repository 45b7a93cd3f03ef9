# shellcheck shell=bash
# What contrib/check and .ci/run share: builds, test runs, and a running total of results.
# Source it from the top of the tree.

top=$PWD
work=$top/_build-check
# Lines of "PASSED FAILED SKIPPED NAME".
results=$work/results

heading() {
    printf '\n== %s (at %d s)\n' "$1" "$SECONDS"
}

# Runs a command that counts as one test.
step() {
    local name=$1
    shift
    "$@"
    local status=$?
    record "$name" $status $((status == 0)) 0 0
    return $status
}

# build FOLDER CONFIGURE_OPTION...: configures, builds and installs into FOLDER/prefix.
build() {
    local folder=$1 source
    shift
    if [ -e "$top/config.status" ]; then
        echo "The tests build in a folder of their own: run 'make distclean' first." >&2
        return 1
    fi
    source=${SLURM_SOURCE:-$("$top/contrib/slurm-source")} && mkdir -p "$folder" &&
        (cd "$folder" &&
            "$top/configure" --quiet --with-slurm-source="$source" --prefix="$folder/prefix" "$@") &&
        make -s --no-print-directory -C "$folder" -j"$(nproc)" install >"$folder/make.log"
}

# unit_tests FOLDER
unit_tests() {
    local status=0 lines passed failed skipped
    find "$1" -name 'unit.log' -delete
    CRITERION_ENABLE_TAP=1 make -s --no-print-directory -C "$1" -j"$(nproc)" check 2>&1 |
        grep -E '^(PASS|FAIL|SKIP|ERROR):|error|undefined'
    [ "${PIPESTATUS[0]}" -eq 0 ] || status=1
    lines=$(find "$1" -name unit.log -exec cat {} +)
    skipped=$(grep -c '^ok .*# SKIP' <<<"$lines")
    passed=$(($(grep -c '^ok ' <<<"$lines") - skipped))
    failed=$(grep -c '^not ok ' <<<"$lines")
    grep -A 8 '^not ok ' <<<"$lines"
    grep '^ok .*# SKIP' <<<"$lines"
    record "unit tests" "$status" "$passed" "$failed" "$skipped"
}

# unpack_promtool FOLDER. Debian ships it with the Prometheus server, which is not wanted.
unpack_promtool() (
    command -v promtool >/dev/null || [ -x "$1/promtool" ] && exit 0
    mkdir -p "$1" && cd "$1" && apt-get -qq -o APT::Sandbox::User="$(id -un)" download prometheus || exit
    dpkg-deb --fsys-tarfile prometheus_*.deb | tar -x --strip-components=3 ./usr/bin/promtool
    rm prometheus_*.deb
    [ -x promtool ]
)

# cluster_tests NAME FOLDER PYTEST_ARGUMENT...
cluster_tests() {
    local name=$1 folder=$2 status=0 sudo=()
    shift 2
    if [ "$(id -u)" -ne 0 ]; then
        echo "These make network namespaces and switch users, so they run under sudo."
        sudo=(sudo)
    fi
    # Some tests open a thousand connections, and sudo allows 1024 files.
    "${sudo[@]}" env PATH="$PATH:/usr/sbin:/sbin:$work/tools" prlimit --nofile=4096: \
        /usr/bin/python3 -B -m pytest -p no:cacheprovider -q -ra \
        --prefix="$folder/prefix" "$@" | tee "$folder/pytest.log"
    [ "${PIPESTATUS[0]}" -eq 0 ] || status=1
    record "$name" "$status" "$(pytest_count "$folder" passed)" \
        "$(($(pytest_count "$folder" failed) + $(pytest_count "$folder" error)))" \
        "$(pytest_count "$folder" skipped)"
}

pytest_count() {
    tail -n 1 "$1/pytest.log" | grep -oP "\d+(?= $2)" || echo 0
}

# record NAME STATUS PASSED FAILED SKIPPED. A runner that broke down, or ran nothing, has failed.
record() {
    local failed=$4
    if [ "$failed" -eq 0 ] && { [ "$2" -ne 0 ] || [ "$3" -eq 0 ]; }; then failed=1; fi
    echo "$3 $failed $5 $1" >>"$results"
}

# Prints the total, and fails if anything did.
summarize() {
    heading Results
    awk '{
        name = $0; sub(/^[0-9]+ [0-9]+ [0-9]+ /, "", name)
        printf "%-6s %s (%d of %d)\n", $2 ? "FAILED" : "ok", name, $1, $1 + $2 + $3
        passed += $1; failed += $2; skipped += $3
    } END {
        printf "%d passed, %d failed, %d skipped\n", passed, failed, skipped
        exit failed > 0
    }' "$results"
}
